import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { occurrences, shareDaemon, steps } from '../durability/stage.ts';
import { call, calls, delta, report } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { delegate } from '../support/world.ts';

const daemon = shareDaemon();

const cut = (content) => ({ events: [delta({ content }, 'length')] });
const refusal = { status: 400, body: { error: { message: 'Content Exists Risk' } } };
const isSummary = ({ body }) => !body.tools || body.tool_choice === 'none';
const READ = call('Read', { path: 'notes.txt' });

function write(folder, files) {
  for (const [name, content] of Object.entries(files)) writeFile(join(folder, name), content);
}

test("another product's calls run, and the history shows them in our form", async () => {
  const markup = '<tool_call>{"name": "Task", "arguments": {"task": "<<kid>>", "agent": "general-purpose"}}';
  const append = call('write_file', { file_path: 'notes.txt', content: 'more\n', append: true });
  const stage = await daemon.stage(steps({ root: [markup, READ, 'Done.'], kid: [append, report('Added.')] }));
  expect((await stage.run('<<root>>')).result).toBe('Done.');
  expect(stage.model.from('root').at(-1).last).toMatch(/walnut\n.*more/);
  expect(stage.model.from('kid').at(-1).messages[2].tool_calls[0].function).toEqual({
    name: 'Write',
    arguments: '{"content":"more\\n","path":"notes.txt","mode":"append"}',
  });
});

test.for([
  ['empty', '', /empty/],
  ['only reasoning', '<think>Perhaps.</think>', /reasoning/],
  ['cut', cut('The worst one is in'), /cut off/],
  ['a broken call', '<tool_call>{"name": Read', /as text/],
])('a reply that is %s is sent back twice, and then the run fails', async ([, flawed, why]) => {
  const stage = await daemon.stage(steps({ mends: [flawed, flawed, READ, flawed, 'Done.'], stays: [flawed] }));
  expect(await stage.run('<<mends>>')).toMatchObject({ status: 'completed', result: 'Done.', steps: 5 });
  expect(stage.model.requests[1].last).toMatch(why);
  expect(await stage.run('<<stays>>')).toMatchObject({
    reason: 'no_answer',
    error: expect.stringMatching(why),
    steps: 3,
  });
});

test('a parent gets the report that a child wrote before it signed off', async () => {
  const stage = await daemon.stage(
    steps({ root: [calls(delegate('kid')), 'Done.'], kid: [{ text: report('FOUND'), ...READ }, 'As above.'] }),
  );
  await stage.run('<<root>>');
  expect(stage.model.from('root').at(-1).last).toMatch(/As above\.[^]*FOUND/);
  expect((await stage.run('<<kid>>')).result).toBe('As above.');
});

test('a model that says it waits for a command is let wait, and any other is warned once', async () => {
  const start = (command) => call('Bash', { command, run_in_background: true });
  const stage = await daemon.stage(
    steps({
      waits: [
        start('until [ -e go ]; do sleep 0.02; done; echo BUILT'),
        'I will wait for the build.',
        ({ last }) => last,
      ],
      leaves: [() => start(stage.sleep.command), 'The server is waiting for requests. I will wait for your word.'],
    }),
  );
  const waits = await stage.start('<<waits>>');
  await stage.reaches(waits, 'waiting');
  writeFileSync(join(stage.cwd, 'go'), '');
  expect((await stage.wait(waits)).result).toContain('BUILT');

  expect(await stage.run('<<leaves>>')).toMatchObject({ status: 'completed', steps: 3 });
  expect(stage.model.requests.at(-1).last).toContain('Still running');
  expect(await stage.run('<<leaves>>', { maxSteps: 2 })).toMatchObject({ status: 'completed' });
});

test('a result that the provider refuses is left out, for good, and nothing else is', async () => {
  const script = steps({ root: [call('Glob', { pattern: '*.txt' }), READ, 'Done.'] });
  const stage = await daemon.stage((request) => (request.text.includes('walnut') ? refusal : script(request)));
  const root = await stage.run('<<root>>');
  expect(root).toMatchObject({ result: 'Done.', notes: [expect.stringMatching(/1 message.*Content Exists Risk/)] });
  await daemon.stop();
  await daemon.start();
  expect((await stage.fork(root, 'More.')).status).toBe('completed');
  expect(stage.model.requests).toHaveLength(6);
  expect(stage.model.requests.at(-1).results).toEqual(['notes.txt', expect.stringContaining('Left out')]);
});

test('a refusal that passes leaves nothing out', async () => {
  const replies = [READ, refusal, 'Done.'];
  const stage = await daemon.stage(() => replies.shift());
  expect(await stage.run('Go.')).toMatchObject({ result: 'Done.', notes: [] });
  expect(stage.model.requests.at(-1).last).toContain('walnut');
});

test('a small window gets short tools, and what is left out still works', async () => {
  const script = steps({ root: [calls(['TaskList', {}], ['Read', { path: 'notes.txt', n_lines: 1 }]), 'Done.'] });
  const stage = await daemon.stage(script, '[models.main]\ncontext_window = 8000');
  await stage.run('<<root>>');
  const { body, tools, results } = stage.model.requests.at(-1);
  expect(JSON.stringify(body.tools).length).toBeLessThan(5000);
  expect([tools.TaskList, JSON.stringify(tools.Agent)]).toEqual([undefined, expect.stringContaining('explore')]);
  expect(results).toEqual(['No task is running.', expect.stringContaining('walnut')]);
});

test('a cell is not changed by a number that an earlier call of the reply has moved', async () => {
  const edit = (more) => ['NotebookEdit', { path: 'n.ipynb', ...more }];
  const both = calls(edit({ cell_id: 'cell-0', edit_mode: 'delete' }), edit({ cell_id: 'cell-1', new_source: 'B' }));
  const stage = await daemon.stage(
    steps({ root: [both, call(...edit({ cell_id: 'cell-0', new_source: 'B' })), 'Done.'] }),
  );
  const cells = ['a', 'b', 'c'].map((text) => ({ cell_type: 'markdown', metadata: {}, source: [text] }));
  write(stage.cwd, { 'n.ipynb': JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 4 }) });
  await stage.run('<<root>>');
  expect(stage.model.requests[1].last).toContain('renumbers');
  expect(JSON.parse(readFileSync(join(stage.cwd, 'n.ipynb'), 'utf8')).cells.flatMap(({ source }) => source)).toEqual([
    'B',
    'c',
  ]);
});

test('a damaged image is left out, and its text stays', async () => {
  const script = steps({ root: [call('Read', { path: 'dot.png' }), 'Done.'] });
  const stage = await daemon.stage(
    (request) => (JSON.stringify(request.body).includes('base64,') ? refusal : script(request)),
    '[models.main]\nvision = true',
  );
  writeFileSync(join(stage.cwd, 'dot.png'), Buffer.from('89504e470d0a1a0a0000', 'hex'));
  expect((await stage.run('<<root>>')).result).toBe('Done.');
  expect(stage.model.requests.at(-1).last).toMatch(/dot\.png[^]*image is left out/);
});

test('a refused prompt fails its run, but not the next', async () => {
  const stage = await daemon.stage(({ text }) => (text.includes('POISON') ? refusal : 'Done.'));
  const root = await stage.run('POISON');
  expect(root).toMatchObject({ reason: 'model_error', error: expect.stringContaining('Content Exists Risk') });
  expect(stage.model.requests).toHaveLength(2);
  expect((await stage.resume(root, 'Something else.')).result).toBe('Done.');
});

test('a refusal that no content causes changes no history', async () => {
  let isBroken = true;
  const stage = await daemon.stage(({ step }) => (step < 3 ? READ : isBroken ? refusal : 'Done.'));
  const root = await stage.run('Go.');
  expect(root.reason).toBe('model_error');
  isBroken = false;
  await stage.resume(root);
  expect(occurrences(stage.model.requests.at(-1).text, 'walnut')).toBe(3);
});

/** Plans, writes, starts a command, and then fills a window of 8,000 tokens. */
async function compacted(summaries) {
  const todos = [{ title: 'PLANNED', status: 'in_progress' }];
  const stage = await daemon.stage((request) => {
    if (isSummary(request)) return summaries.length > 1 ? summaries.shift() : summaries[0];
    if (request.text.includes('WHOLE')) return 'Done.';
    const usage = { prompt_tokens: Math.ceil(request.text.length / 4), completion_tokens: 10 };
    const first = calls(
      ['TodoList', { todos }],
      ['Write', { path: 'made.txt', content: '' }],
      ['Bash', { command: stage.sleep.command, run_in_background: true, description: 'SERVER' }],
    );
    return {
      ...(request.step === 0
        ? first
        : { text: `${request.step} ${'word '.repeat(600)}`, ...call('Glob', { pattern: `${request.step}` }) }),
      usage,
    };
  }, '[models.main]\ncontext_window = 8000');
  return { root: await stage.run('Go.'), requests: stage.model.requests };
}

test('compaction reuses the prefix, retries a cut summary, and carries the state of the work itself', async () => {
  const { root, requests } = await compacted([cut('The agent was asked to'), 'WHOLE']);
  const [before, first, second, after] = requests.slice(requests.findIndex(isSummary) - 1);
  expect(first.body.tools).toEqual(before.body.tools);
  expect(first.messages.slice(0, before.messages.length)).toEqual(before.messages);
  expect(second.system).toContain('shorter');
  expect(after.messages[1].content).toMatch(/\[>\] PLANNED[^]*b\w{8} \(command\): SERVER[^]*made\.txt[^]*WHOLE/);
  expect(root.result).toBe('Done.');
});

test('a summary that is a call or is refused is asked for in another way, and one that stays cut is not taken', async () => {
  expect((await compacted([READ, refusal, 'WHOLE'])).root.result).toBe('Done.');
  const { root } = await compacted([cut('The agent was asked to')]);
  expect(root).toMatchObject({ reason: 'model_error', error: expect.stringContaining('max_output_tokens') });
  expect((await daemon.events(root.id)).map(({ type }) => type)).not.toContain('context.compacted');
});

test("a fork is shown its parent's tools, and still cannot delegate", async () => {
  const stage = await daemon.stage(({ step, text }) =>
    step === 0
      ? call('Agent', { prompt: 'FORKED', fork: true })
      : step === 1 && text.includes('FORKED')
        ? call('Agent', { prompt: 'x' })
        : report('Over.'),
  );
  await stage.run('Go.');
  const [parent, fork, refused] = stage.model.requests;
  expect(fork.body.tools).toEqual(parent.body.tools);
  expect(refused.last).toContain('no tool named "Agent"');
});

/** The system prompt of a run in `folder` of a repository with these files. The user's home is beside it. */
async function opening(files, { folder = '.', links = {}, ...options } = {}) {
  const stage = await daemon.stage(() => 'Done.');
  const top = scratchFolder();
  write(top, { 'repo/.git/HEAD': '', 'home/.keep': '', ...files });
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(top, name));
  stage.caller.env.HOME = join(top, 'home');
  const { notes } = await stage.run('Go.', { cwd: join(top, 'repo', folder), ...options });
  const { system } = stage.model.requests[0];
  return { system, notes, words: system.match(/\b[A-Z]+-RULE/g) ?? [] };
}

test("instructions are the user's, then the project's from its root down, with CLAUDE.md in place of AGENTS.md", async () => {
  const files = {
    'AGENTS.md': 'ABOVE-RULE',
    'home/.claude/CLAUDE.md': 'USER-RULE @more.md',
    'home/.claude/more.md': 'MORE-RULE',
    'repo/AGENTS.md': 'ROOT-RULE',
    'repo/CLAUDE.md': 'SHADOWED-RULE',
    'repo/a/AGENTS.md/not-a-file': '',
    'repo/a/b/CLAUDE.md': Buffer.from(
      '\ufeffNEAR-RULE\r\nSee @../../docs/style.md, not `@../../quoted.md`.',
      'utf16le',
    ),
    'repo/docs/style.md':
      'STYLE-RULE @style.md @../AGENTS.md (@my\\ list.md#top) <!-- @../quoted.md -->\n~~~\n@../quoted.md\n~~~',
    'repo/docs/my list.md': 'LIST-RULE',
    'repo/quoted.md': 'QUOTED-RULE',
    'repo/a/b/c/AGENTS.md': 'BELOW-RULE',
  };
  const { words } = await opening(files, { folder: 'a/b' });
  expect(words).toEqual(['USER-RULE', 'MORE-RULE', 'ROOT-RULE', 'NEAR-RULE', 'STYLE-RULE', 'LIST-RULE']);
});

test("a project's instructions bring in nothing from outside it, and no secret", async () => {
  const secrets = [
    'outside.md',
    'home/notes.md',
    'repo/.env',
    'repo/.npmrc',
    'repo/a.pem',
    'repo/.git/config',
    'repo/no.md',
    'repo/.secrets/key.txt',
  ];
  const files = Object.fromEntries(secrets.map((name) => [name, 'SECRET-RULE']));
  files['repo/AGENTS.md'] =
    'ROOT-RULE @../outside.md @~/notes.md @.env @.npmrc @a.pem @.git/config @no.md @link.md @.secrets/key.txt';
  files['repo/a/file'] = '';
  const links = { 'repo/link.md': '../outside.md', 'repo/a/AGENTS.md': '../../outside.md' };
  const { words, notes } = await opening(files, { folder: 'a', links, deny: ['Read(**/no.md)'] });
  expect(words).toEqual(['ROOT-RULE']);
  expect(notes.join('\n')).toMatch(/a\/AGENTS\.md links to .*outside\.md[^]*includes .*\.npmrc/);
});

test('instructions are bounded, at the cost of the farthest file', async () => {
  const { system } = await opening({ 'repo/AGENTS.md': 'x'.repeat(1e6), 'repo/a/AGENTS.md': 'near' }, { folder: 'a' });
  expect(system.length).toBeLessThan(35_000);
  expect(system).toMatch(/\[Cut[^]*near/);
});

test('an included file takes no room from an instruction file', async () => {
  const files = { 'repo/AGENTS.md': 'ROOT-RULE', 'repo/a/AGENTS.md': '@big.md', 'repo/a/big.md': 'x'.repeat(1e5) };
  expect((await opening(files, { folder: 'a' })).words).toEqual(['ROOT-RULE']);
});

test("a subfolder's instructions come once, when the agent first works there", async () => {
  const look = (path) => call('Read', { path });
  const enter = call('Bash', { command: 'cd "my web" && ls' });
  const stage = await daemon.stage(
    steps({ root: [look('node_modules/x/a'), look('pay/in/a'), look('pay/in/a'), enter, 'Done.'] }),
  );
  write(stage.cwd, {
    'AGENTS.md': 'ROOT-RULE',
    'node_modules/x/AGENTS.md': 'FOREIGN-RULE',
    'pay/AGENTS.md': 'PAY-RULE',
    'pay/in/a': '',
    'my web/CLAUDE.md': 'WEB-RULE',
  });
  await stage.run('<<root>>');
  const heard = stage.model.requests.map(({ text }) => text.match(/[A-Z]+(?=-RULE)/g).join());
  expect(heard).toEqual(['ROOT', 'ROOT', 'ROOT,PAY', 'ROOT,PAY', 'ROOT,PAY,WEB']);
});
