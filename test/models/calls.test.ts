import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { flawOf } from '../../daemon/drivers/agent/replies/flaws.ts';
import { repairReply } from '../../daemon/drivers/agent/replies/repair.ts';
import { ALIASES } from '../../daemon/config/tool-aliases.ts';
import { parseArguments, schemaOf } from '../../daemon/drivers/agent/arguments.ts';
import { BUILTIN_TOOLS } from '../../daemon/features/builtin-tools.ts';

const foreign = {
  name: 'mcp__db__query',
  parameters: z.looseObject({}),
  schema: {
    type: 'object',
    properties: {
      limit: { type: 'integer' },
      id: { anyOf: [{ type: 'string' }, { type: 'integer' }] },
      tags: { type: 'array', items: { type: 'string' } },
      anything: {},
    },
  },
};
const tools = [...BUILTIN_TOOLS, foreign];
const reading = { tools, cwd: '/project', wantsJson: false };

const said = (content, more) => ({ role: 'assistant', content, calls: [], ...more });
const callsOf = ({ calls }) => calls.map((call) => [call.name, JSON.parse(call.arguments)]);

function repaired(name, args) {
  const json = typeof args === 'string' ? args : JSON.stringify(args);
  return repairReply(said('', { calls: [{ id: '1', name, arguments: json }] }), reading).calls[0];
}

function checked(sentName, args) {
  const { name, arguments: json } = repaired(sentName, args);
  const tool = tools.find((candidate) => candidate.name === name);
  return [name, parseArguments(tool, json, false)];
}

const PATCH = '*** Begin Patch\n*** Delete File: a\n*** End Patch';
const EDIT = { path: 'a', old_string: 'x', new_string: 'y' };

test.for([
  ['read', { file_path: 'a', offset: '2', limit: '1' }, 'Read', { path: 'a', line_offset: 2, n_lines: 1 }],
  ['functions.Read', { filePath: 'a', lineOffset: null }, 'Read', { path: 'a' }],
  ['Read<|channel|>commentary', { arguments: { path: 'a' } }, 'Read', { path: 'a' }],
  ['read_file', { target_file: 'a', end_line: 9, start_line: 5 }, 'Read', { path: 'a', line_offset: 5, n_lines: 5 }],
  ['Read', { path: 'a', file_path: 'a', explanation: 'To look.' }, 'Read', { path: 'a' }],
  ['Read', { file_path: 'shot.PNG' }, 'ReadMediaFile', { path: 'shot.PNG' }],
  ['ls', {}, 'Read', { path: '.' }],
  ['Write', { path: 'a', content: 'x', append: 'True' }, 'Write', { path: 'a', content: 'x', mode: 'append' }],
  ['Write', { path: 'a', content: { b: 1 } }, 'Write', { path: 'a', content: '{\n  "b": 1\n}\n' }],
  ['Write', { path: 'a', content: '[1]' }, 'Write', { path: 'a', content: '[1]' }],
  [
    'edit',
    { path: 'a', edits: '[{"oldText":"x","newText":"y"}]' },
    'Edit',
    { path: 'a', edits: [{ old_string: 'x', new_string: 'y' }] },
  ],
  ['str_replace_editor', { command: 'str_replace', path: 'a', old_str: 'x', new_str: 'y' }, 'Edit', EDIT],
  ['str_replace_editor', { command: 'create', path: 'a', file_text: 'x' }, 'Write', { path: 'a', content: 'x' }],
  ['str_replace_editor', { command: 'view', path: 'a', view_range: [3, -1] }, 'Read', { path: 'a', line_offset: 3 }],
  ['Grep', { pattern: 'x', case_insensitive: 'true', '-n': true }, 'Grep', { pattern: 'x', '-i': true }],
  [
    'grep',
    { query: 404, include: '*.js', case_sensitive: false },
    'Grep',
    { pattern: '404', glob: '*.js', '-i': true },
  ],
  ['shell', { command: ['bash', '-lc', 'a | b'], workdir: 'x' }, 'Bash', { command: 'a | b', cwd: 'x' }],
  ['shell', { cmd: ['echo', "it's $HOME", 'A=1'] }, 'Bash', { command: `echo 'it'\\''s $HOME' 'A=1'` }],
  ['Bash', { command: 'x', timeout: 120_000 }, 'Bash', { command: 'x', timeout: 120 }],
  ['Bash', { command: 'x', timeout: '3600' }, 'Bash', { command: 'x', timeout: 3600 }],
  ['Bash', { command: 'x', timeout_ms: 6_000_000 }, 'Bash', { command: 'x', timeout: 6000 }],
  ['shell', { command: ['apply_patch', PATCH], workdir: '/project' }, 'apply_patch', { input: PATCH }],
  ['Bash', { command: '["bash","-lc","ls"]' }, 'Bash', { command: 'ls' }],
  [
    'AgentSwarm',
    { template: 'Fix {{file}}, only {{file}}', items: ['a'] },
    'AgentSwarm',
    { prompt_template: 'Fix {{item}}, only {{item}}', items: ['a'], resume_agent_ids: {}, run_in_background: false },
  ],
  ['apply_patch', PATCH, 'apply_patch', { input: PATCH }],
  [
    'TodoWrite',
    { todos: [{ id: 1, content: 'x', activeForm: 'y', status: 'completed' }] },
    'TodoList',
    { todos: [{ title: 'x', status: 'done' }] },
  ],
  [
    'Task',
    { task: 'x', agent: 'y' },
    'Agent',
    { prompt: 'x', subagent_type: 'y', run_in_background: false, fork: false },
  ],
  [
    'mcp__db__query',
    { limit: '5', id: '7', tags: '["a"]', anything: '1', file_path: null },
    'mcp__db__query',
    { limit: 5, id: '7', tags: ['a'], anything: '1', file_path: null },
  ],
  ['mcp__db__query', { limit: '12345678901234567890' }, 'mcp__db__query', { limit: '12345678901234567890' }],
  ['Write', '{"path":"a","content":"x\n\ty,}",}', 'Write', { path: 'a', content: 'x\n\ty,}' }],
  ['Grep', String.raw`{"pattern":"\b\d+\\.\n"}`, 'Grep', { pattern: '\\b\\d+\\.\n' }],
  ['Read', JSON.stringify('{"path":"a"}'), 'Read', { path: 'a' }],
])('%s %j is understood', ([name, args, ...meant]) => {
  expect(checked(name, args)).toEqual(meant);
});

test.for(
  [
    ['Write', { path: 'a', content: 'x', encoding: 'base64' }, /"encoding" \(valid keys: path, content, mode\)/],
    ['Write', { path: 'a', content: 'x', mode: 'overwrite', append: true }, /"append"/],
    ['Write', { path: 'a', content: 'x', overwrite: false }, /"overwrite"/],
    ['Write', { path: 'a', content: ['x', 'y'] }, /content: /],
    ['Read', { path: 'a', file_path: 'b' }, /"file_path"/],
    ['Read', '{"path":"a","__proto__":{"n_lines":1},"constructor":1}', /"__proto__", "constructor"/],
    ['Edit', { ...EDIT, expected_replacements: 2 }, /"expected_replacements"/],
    [
      'Edit',
      { path: 'a', edits: [{ old_string: 'x', new_string: 'y', regex: true }] },
      /"regex" \(valid keys: old_string/,
    ],
    ['Bash', { command: `apply_patch <<'EOF'\n${PATCH}\nEOF`, dry_run: true }, /"dry_run"/],
    ['Edit', '{"file":"a","old_string":"x","new_string":"1","old_string":"y"}', /"old_string" twice/],
    ['Edit', '{"path":"a","old_string":"x","new_string":2.0}', /new_string: /],
    ['Write', '{"path":"a","content":{"id":12345678901234567890}}', /content: /],
    ['Write', String.raw`{"path":"a","content":"C:\Users\new"}`, /not valid JSON/],
    ['Write', '{"path":"a","content":"say(`a\\n`)\nend"}', /not valid JSON/],
    ['Bash', { command: 'x', env: { A: 'b' } }, /"env"/],
    ['Write', '{"path":"a","content":"half', /not valid JSON: .*position/],
    ['Write', '{"path":"a","content":"x"', /not valid JSON/],
    ['Write', String.raw`{"path":"a","content":"it\'s"}`, /not valid JSON/],
    ['Read', `{"offset":1,"path":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, /path: /],
  ].map((row, place) => [place, ...row]),
)('bad call %i, of %s, is refused by name', ([, name, args, error]) => {
  expect(() => checked(name, args)).toThrow(error);
});

test('every alias leads to a key that its tool has', () => {
  for (const [name, { keys = {} }] of Object.entries(ALIASES)) {
    const schema = JSON.stringify(schemaOf(tools.find((tool) => tool.name === name)));
    for (const key of Object.keys(keys)) expect(schema, name).toContain(`"${key}":`);
  }
});

test('a call in our own form keeps its bytes', () => {
  const content = fc.string({ unit: 'binary' });
  fc.assert(
    fc.property(content, content, (path, text) => {
      const json = JSON.stringify({ content: text, path }, null, 1);
      expect(repaired('Write', json).arguments).toBe(json);
    }),
    { seed: 1 },
  );
});

const ARGS = '{"path": "a", "n_lines": 2}';
const ENVELOPE = `{"name": "Read", "arguments": ${ARGS}}`;
const PARAMETERS = '<parameter=path>\na\n</parameter>\n<parameter=n_lines>\n2\n</parameter>';
const INVOKE =
  '<invoke name="Read">\n<parameter name="path">a</parameter>\n<parameter name="n_lines">2</parameter>\n</invoke>';

test.for(
  Object.entries({
    Hermes: `<tool_call>\n${ENVELOPE}\n</tool_call>`,
    'Hermes, with no closing tag': `<tool_call>\n${ENVELOPE}`,
    'Hermes, with no opening tag': `${ENVELOPE}\n</tool_call>`,
    'Hermes, with a brace missing': `<tool_call>${ENVELOPE.slice(0, -1)}</tool_call>`,
    'Hermes, with a brace too many': `<tool_call>${ENVELOPE}}</tool_call>`,
    'Hermes, with an argument outside': '<tool_call>{"name":"read","arguments":{"path":"a"},"limit":2}</tool_call>',
    'a list with a brace missing': `<tool_call>[${ENVELOPE.slice(0, -1)}]</tool_call>`,
    'Qwen Coder': `<tool_call>\n<function=Read>\n${PARAMETERS}\n</function>\n</tool_call>`,
    'Qwen Coder, with no opening tag': `<function=Read>\n${PARAMETERS}\n</function>\n</tool_call>`,
    Llama: `<function=Read>${ARGS}</function>`,
    'Llama, tagged': `<|python_tag|>{"type": "function", "name": "Read", "parameters": ${ARGS}}<|eom_id|>`,
    GLM: '<tool_call>Read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value><arg_key>n_lines</arg_key><arg_value>2</arg_value>\n</tool_call>',
    MiniMax: `<minimax:tool_call>\n${INVOKE}\n</minimax:tool_call>`,
    'DeepSeek 3.2': `<function_calls>\n${INVOKE}\n</function_calls>`.replace(/<\/?/g, '$&｜DSML｜'),
    'DeepSeek 3.1': `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>Read<｜tool▁sep｜>${ARGS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
    'DeepSeek 3': `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>Read\n\`\`\`json\n${ARGS}\n\`\`\`<｜tool▁call▁end｜>`,
    Mistral: `[TOOL_CALLS]Read[ARGS]${ARGS}`,
    'Mistral, as a list': `[TOOL_CALLS][${ENVELOPE}]`,
    Kimi: `<|tool_calls_section_begin|><|tool_call_begin|>functions.Read:0<|tool_call_argument_begin|>${ARGS}<|tool_call_end|><|tool_calls_section_end|>`,
    'gpt-oss': `<|start|>assistant<|channel|>commentary to=functions.Read <|constrain|>json<|message|>${ARGS}<|call|>`,
  }),
)('calls in the text are run: %s', ([, markup]) => {
  const read = ['Read', { path: 'a', n_lines: 2 }];
  const reply = repairReply(said(`I will look at \`a\`.\n${markup}\n${markup}`), reading);
  expect([reply.content, callsOf(reply)]).toEqual(['I will look at `a`.', [read, read]]);
});

test.for([
  ENVELOPE,
  `{"arguments": ${ARGS}, "name": "Read"}`,
  JSON.stringify({ type: 'function', function: { name: 'Read', arguments: ARGS } }),
])('plain JSON is run when it is the whole reply: %s', (json) => {
  expect(callsOf(repairReply(said(json), reading))).toEqual([['Read', { path: 'a', n_lines: 2 }]]);
});

test('a call that the server missed runs before those that it parsed, and a copy of one does not run twice', () => {
  const glob = { id: '1', name: 'Glob', arguments: '{"pattern":"*"}' };
  const text = `${ENVELOPE}\n<tool_call>{"name": "Glob", "arguments": {"pattern": "*"}}</tool_call>`;
  const reply = repairReply(said(text, { calls: [glob] }), reading);
  expect([reply.content, reply.calls.map(({ name }) => name)]).toEqual(['', ['Read', 'Glob']]);
});

test('a tagged value is kept to the letter', () => {
  const content = '  {"a": 1}\n\n<b>```</b>\n';
  const markup = `<function=Write><parameter=path>7</parameter><parameter=content>\n${content}\n</parameter></function>`;
  expect(callsOf(repairReply(said(markup), reading))).toEqual([['Write', { path: '7', content }]]);
});

test.for([
  [said(`<tool_call>${ENVELOPE}</tool_call>\nThe file says hello.`), 'as text'],
  [said('<tool_call>{"name": "Write", "arguments": {"path": "a", "content": "hal</tool_call>'), 'as text'],
  [said('<function=Write><parameter=path>a<parameter=content>x</parameter></function>'), 'as text'],
  [said('<function=Write><parameter=path>a</parameter><parameter=content>half'), 'as text'],
  [said('<tool_call>'), 'as text'],
  [said('<|tool_call>call:Read{path:<|"|>a<|"|>}<tool_call|>'), 'as text'],
  ...[
    `The README says to send:\n> <tool_call>${ENVELOPE}</tool_call>`,
    `For example:\n\n    <tool_call>${ENVELOPE}</tool_call>`,
    `Here is the fixture:\n\n${ENVELOPE}`,
    `Let me read it: ${ENVELOPE}`,
    `### ${ENVELOPE}\n\nThis will read it.`,
    `I will read it.\n\`\`\`json\n${ENVELOPE}\n\`\`\``,
    'I will read it.\n```tool_code\nprint(Read(path="a"))\n```',
    `{"tool": "Read", "args": ${ARGS}}`,
    `<tool_use>${ENVELOPE}</tool_use>`,
    '<read_file>\n<path>a</path>\n</read_file>',
    PATCH,
    '<tool_call>{"name": "Write", "arguments": {"path": "a", "content": "x",',
    '<tool_call>{"name": "Write", "arguments": {"path": "a", "content": "x",</tool_call>',
    '<tool_call>{"name": "Write", "arguments": {"path": "a", "content": "x"',
  ].map((text) => [said(text), 'as text']),
  [said('<|im_end|>\n</s>'), 'empty'],
  [said('[Read(path="a")]'), 'as text'],
  [said(`\`\`\`json\n${ENVELOPE}\n\`\`\``), 'as text'],
  [
    said('<tool_call>{"name": "Write", "arguments": {"path": "a", "content": "x"', { truncated: true }),
    'smaller calls',
  ],
  [said('The worst one is in', { truncated: true }), 'whole answer again'],
  [said('', { truncated: true, thinking: 'Hm.' }), 'Think less'],
  [said('\n', { thinking: 'Hm.' }), 'only reasoning'],
  [said('(no reply)'), 'empty'],
])('%j is neither run nor an answer', ([reply, advice]) => {
  expect(repairReply(reply, reading)).toEqual(reply);
  expect(flawOf(reply, reading).advice).toContain(advice);
});

test.for([
  `The template writes:\n\`\`\`xml\n<tool_call>${ENVELOPE}</tool_call>\n\`\`\`\nThat is the whole of it.`,
  'Each is wrapped in <tool_call></tool_call> tags, marked **<tool_call>**, or begins "<function=" and so on.',
  'Tags:\n- <tool_call>\n- <function_calls>\nBoth are handled.',
  'Use:\n```python\nreplace(old="a")\n```',
  'It splits on `<tool_call>{`, and then on `<function=`.',
  'The parser looks for <tool_call> tags and [TOOL_CALLS], in that order.',
  '{"name": "left-pad", "arguments": {"width": 2}}',
  'parse(text="a")',
])('%j is an answer', (text) => {
  expect([repairReply(said(text), reading), flawOf(said(text), reading)]).toEqual([said(text), undefined]);
});

test('an answer that was asked for as JSON may look like a call', () => {
  const forProgram = { ...reading, wantsJson: true };
  expect([repairReply(said(ENVELOPE), forProgram).calls, flawOf(said(ENVELOPE), forProgram)]).toEqual([[], undefined]);
});
