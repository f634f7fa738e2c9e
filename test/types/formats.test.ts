import { expect, test } from 'vitest';
import { CODER, load, markdown, typeOf } from './support.ts';

const without = (...names) => CODER.filter((name) => !names.includes(name));

test.each([
  ['description: x', CODER],
  ['tools:', []],
  ['tools: []', []],
  ['tools: ""', []],
  ['tools: *', [...CODER, 'TodoList']],
  ['tools: ["*"]\ndisallowedTools: TodoWrite, shell', without('Bash')],
  ['tools: grep,READ,', ['Read', 'Grep']],
  ['tools: Read Grep', ['Read', 'Grep']],
  ['Tools:Read, Grep', ['Read', 'Grep']],
  ['allowed-tools: Read', ['Read']],
  ['tools:\n\t- Read\n\t- LS', ['Read', 'Glob']],
  ['tools: [ReadFile, WriteFile, MultiEdit, WebFetch, SearchWeb, Skill]', ['Read', 'Write', 'Edit', 'FetchURL']],
  ['tools: {read: true, bash: false}', ['Read']],
  ['tools: {"*": false, read: true}', ['Read']],
  ['tools:\n  write: false\n  edit: no', without('Write', 'Edit')],
  ['permission: {edit: deny, bash: allow}', without('Write', 'Edit')],
])('%j gives its tools, with no warning', async (keys, tools) => {
  expect(await typeOf(keys)).toMatchObject({ tools, warnings: [] });
});

test.each([
  ['tools: Jira', [], /unknown, and left out: Jira/],
  ['tools: {jira: true, bash: false}', [], /jira/],
  ['tools: Read, all but Bash', ['Read'], /all but Bash/],
  ['tools: Read, Write(docs/**), Bash()', ['Read'], /Write\(docs\/\*\*\), Bash\(\)/],
  ['disallowedTools: Bash(rm *)', without('Bash'), /whole/],
  ['tools: Read, Write\npermissionMode: plan', ['Read'], /read-only/],
  ['tools: Read\nsubagents: explore', ['Read'], /Add Agent/],
  ['tools: Task', ['Agent'], /names its subagents/],
  ['tool: Read', CODER, /keys are unknown, and ignored: tool/],
])('%j gives its tools, and a warning', async (keys, tools, warning) => {
  expect(await typeOf(keys)).toMatchObject({ tools, warnings: [expect.stringMatching(warning)] });
});

test('brackets limit commands and subagents, and MCP entries are kept', async () => {
  const type = await typeOf(
    'tools: Bash(git diff:*), Shell(cut -d, *), Task(Explore, plan), mcp__db__query\nmcpServers: [db, {web: {url: x}}]',
  );
  expect(type).toMatchObject({
    tools: ['Bash', 'Agent'],
    commands: ['git diff *', 'cut -d, *'],
    subagents: ['explore', 'plan'],
    mcpTools: ['mcp__db__query'],
    mcpServers: ['db', 'web'],
    warnings: [],
  });
  expect((await typeOf('tools: Bash(ls), Bash')).commands).toBeUndefined();
});

test('a file is the same however it was saved', async () => {
  const text = markdown(
    'description: Zählt Wörter.\ntools: Read',
    'One.\n\n---\n\n${HOME} and {{x}} and ${constructor}',
  );
  const { types, problems } = await load({
    'clean.md': text,
    'crlf.md': text.replaceAll('\n', '\r\n'),
    'cr.md': text.replaceAll('\n', '\r'),
    'bom.md': `\ufeff${text}`,
    'wide.md': Buffer.from(`\ufeff${text}`, 'utf16le'),
    'padded.MD': `\n${text.replace('---\n', '--- \n')}`,
    'latin.md': Buffer.from(text, 'latin1'),
  });
  expect(problems).toEqual([]);
  const prompt = 'One.\n\n---\n\n${HOME} and {{x}} and ${constructor}';
  for (const name of ['clean', 'crlf', 'cr', 'bom', 'wide', 'padded'])
    expect(types[name]).toMatchObject({ description: 'Zählt Wörter.', tools: ['Read'], prompt, warnings: [] });
  expect(types.latin).toMatchObject({ tools: ['Read'], warnings: [expect.stringContaining('UTF-8')] });
});

test.each([
  ['description: Use when: tests fail', 'Use when: tests fail'],
  ['description:\n  Wrapped by\n  a formatter.', 'Wrapped by a formatter.'],
  ['description:\n  Use when: tests fail', 'Use when: tests fail'],
  ['description: "Quoted" at first', '"Quoted" at first'],
  ['description: Say: this\nuser: hi\nuser: again\ncolor: red', 'Say: this\nuser: hi\nuser: again'],
])('%j loads, with the tools after it', async (keys, description) => {
  expect(await typeOf(`${keys}\ntools:\n- Grep`)).toMatchObject({ description, tools: ['Grep'], warnings: [] });
});

test.each([
  ['a.md', markdown('disallowedTools: [Write, Edit'), /line 2: the value of disallowedTools/],
  ['a.md', markdown('description: x\n  tools: Read'), /line 3 may be a key/],
  ['a.md', markdown('tools: Read\ntools: Bash'), /line 3: tools is there twice/],
  ['a.md', markdown('maxTurns: many'), /maxTurns must be a whole number/],
  ['a.md', markdown('timeout: soon'), /timeout must be a time/],
  ['a.md', markdown('background: maybe'), /background must be true or false/],
  ['a.md', markdown(`tools: ${'Read '.repeat(501)}`), /over 500 tools/],
  ['a.md', markdown('tools: 3'), /tools must be a list/],
  ['a.md', markdown('extend: nothing'), /no other type/],
  ['a.md', markdown(`description: ${'x'.repeat(70_000)}`), /YAML is over/],
  ['a.md', markdown('name: a', 'x'.repeat(300_000)), /over 256 KiB/],
  ['a.md', '---\nname: a\n', /never ends/],
  ['a.md', 'Just words.', /no front matter/],
  ['a.yaml', 'agent:\n  tools: [a', /line \d/],
  ['a.yaml', 'other: 1', /under "agent:"/],
  ['a.yaml', 'agent: {system_prompt_path: gone.md}', /gone.md: there is no such file/],
  ['a.toml', 'name = a', /line 1/],
  ['a.toml', 'name = "a"\nsandbox_mode = "read-onyl"', /sandbox_mode must be read-only/],
])('bad file %# is reported, and takes no other with it', async (name, content, problem) => {
  const { types, problems } = await load({ [name]: content, 'good.md': markdown('name: good'), 'README.md': 'Hello.' });
  expect(problems).toEqual([expect.stringMatching(problem)]);
  expect(Object.keys(types)).toEqual(['agent', 'coder', 'explore', 'plan', 'good']);
});

test('other products’ modes and models', async () => {
  expect(await typeOf('permissionMode: default\nmodel: cheap')).toMatchObject({ mode: 'manual', model: 'cheap' });
  expect(await typeOf('permissionMode: acceptEdits\nmodel: inherit')).toMatchObject({ mode: 'auto', warnings: [] });
  expect(await typeOf('permissionMode: odd')).toMatchObject({ mode: 'manual' });
  expect(await typeOf('permission: {bash: {"git push": deny}}')).toMatchObject({ mode: 'manual' });
  expect(await typeOf('model: opus')).toMatchObject({ model: null, warnings: [expect.stringContaining('"opus"')] });
});

test('a read-only Codex agent is as read-only as explore', async () => {
  const { types } = await load({
    'a.toml':
      'name = "audit"\nsandbox_mode = "read-only"\nmodel_reasoning_effort = "high"\ndeveloper_instructions = "Look."\n[mcp_servers.docs]\nurl = "x"',
  });
  expect(types.audit).toMatchObject({ tools: types.explore.tools, readOnly: true, reasoningEffort: 'high' });
  expect(types.audit.mcpServers).toEqual(['docs']);
  expect(types.audit.prompt).toMatch(/^Look\.\n\nYou are read-only/);
});

test('Kimi agents extend one another, merge their arguments and bring their subagents', async () => {
  const { types, problems } = await load({
    'team/system.md': 'Be ${TONE} in ${LANGUAGE}, and keep ${OTHER}.',
    'team/agent.yaml': `version: 1
agent:
  extend: default
  system_prompt_path: ./system.md
  system_prompt_args: {TONE: brief, LANGUAGE: French}
  tools: ["kimi_cli.tools.multiagent:Task", "kimi_cli.tools.file:ReadFile", "kimi_cli.tools.shell:Shell"]
  subagents:
    coder: {path: ../../../parts/sub.yaml, description: Does one part.}
    lost: {path: ./lost.yaml}`,
    '/repo/parts/sub.yaml': `agent:
  extend: ../.agentd/agents/team/agent.yaml
  system_prompt_args: {TONE: kind, ROLE_ADDITIONAL: Report back.}
  exclude_tools: ["kimi_cli.tools.multiagent:Task"]
  subagents:`,
  });
  expect(problems).toEqual([]);
  expect(types.team).toMatchObject({
    prompt: 'Be brief in French, and keep ${OTHER}.',
    tools: ['Read', 'Bash', 'Agent'],
    subagents: ['team:coder'],
    warnings: [expect.stringContaining('lost cannot be loaded')],
  });
  expect(types['team:coder']).toMatchObject({
    description: 'Does one part.',
    prompt: 'Be kind in French, and keep ${OTHER}.\n\nReport back.',
    tools: ['Read', 'Bash'],
    subagents: [],
  });
  expect(types.coder.source).toBe('builtin');
});
