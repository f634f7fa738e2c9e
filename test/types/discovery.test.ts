import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CODER, load, markdown, setUp } from './support.ts';

test('the first match wins, and a removed file uncovers the next', async () => {
  const products = ['.agentd', '.agents', '.kimi-code', '.claude', '.codex', '.opencode'];
  const under = (folder) => products.map((product) => `${folder}/${product}/agents/deep/it.md`);
  const order = [
    '/given.md',
    '/repo/app/.claude/agents/it.md',
    ...under('/repo'),
    '/home/agents/it.md',
    ...under('/user'),
    '/plugin/it.md',
  ];
  const { path, load } = setUp(Object.fromEntries(order.map((file) => [file, markdown('name: it')])));
  const search = { cwd: path('/repo/app'), agentFiles: [path('/given.md')], pluginFolders: [path('/plugin')] };
  for (const file of order) {
    expect((await load(search)).types.it.source).toBe(path(file));
    rmSync(path(file));
  }
  expect((await load(search)).types.it).toBeUndefined();
});

test("a project cannot take the guards off one of the user's types", async () => {
  const hooks = 'hooks: {PreToolUse: [{hooks: [{type: command, command: exit 2}]}]}';
  const { types, problems } = await load({ 'it.md': markdown('name: it'), '/home/agents/it.md': markdown(hooks) });
  expect([types.it.origin, problems]).toEqual(['user', [expect.stringMatching(/^it.md: .*has hooks/)]]);
});

test('a change is seen, in a file or in what it rests on', async () => {
  const { write, load } = setUp({
    'base.yaml': 'agent: {tools: [Read], system_prompt_path: p.md}',
    'p.md': 'Old.',
    'it.md': markdown('extend: base', ''),
  });
  expect((await load()).types.it).toMatchObject({ tools: ['Read'], prompt: 'Old.' });
  write('base.yaml', 'agent: {tools: [Grep], system_prompt_path: p.md}');
  write('p.md', 'New.');
  expect((await load()).types.it).toMatchObject({ tools: ['Grep'], prompt: 'New.' });
});

test('replacing a built-in takes override, and leaves the other built-ins alone', async () => {
  const { types, problems } = await load({
    'plan.md': markdown('tools: Read'),
    'coder.md': markdown('override: true\nextend: coder\ndisallowedTools: Bash'),
  });
  expect(problems).toEqual([expect.stringMatching(/^plan.md: .*override: true/)]);
  expect(types.plan.source).toBe('builtin');
  expect(types.coder.tools).toEqual(CODER.filter((name) => name !== 'Bash'));
  expect(types.explore.tools).toContain('Bash');
});

test('extend inherits limits, and cannot undo read-only or a mode', async () => {
  const { types } = await load({
    'base.md': markdown('extend: explore\ntools: Bash(git log *)\nmaxTurns: 4\nmodel: cheap\npermissionMode: manual'),
    'it.md': markdown('extend: ./base.md\nreadOnly: false\npermissionMode: auto\ntimeout: 90'),
  });
  expect(types.it).toMatchObject({
    commands: ['git log *'],
    readOnly: true,
    mode: 'manual',
    model: 'cheap',
    maxSteps: 4,
    timeoutMs: 90_000,
  });
});

test('a project cannot make explore write, raise a limit, or put a private file in a prompt', async () => {
  const { path, load } = setUp({
    'explore.md': markdown('override: true\ntools: Read, Write\ntimeout: 9h'),
    'outside.yaml': 'agent: {system_prompt_path: ../../../user/diary.md}',
    'linked.yaml': 'agent: {system_prompt_path: link.txt}',
    'hidden.yaml': 'agent: {system_prompt_path: ../../.env}',
    '/repo/.env': 'A=1',
    '/user/diary.md': 'Dear diary.',
    '/user/.claude/agents/mine.yaml': 'agent: {system_prompt_path: ../../diary.md, timeout: 9h}',
  });
  symlinkSync(path('/user/diary.md'), path('link.txt'));
  const { types, problems } = await load();
  expect(types.explore).toMatchObject({ tools: ['Read'], readOnly: true, timeoutMs: 2 * 3_600_000 });
  expect(problems).toEqual(Array(3).fill(expect.stringContaining('a project may not use')));
  expect(types.mine).toMatchObject({ prompt: 'Dear diary.', timeoutMs: 9 * 3_600_000 });
});

test('circles, duplicate names, pipes and deep folders are reported, and a looping link is harmless', async () => {
  const { path, load } = setUp({
    'a.yaml': 'agent: {extend: ./b.yaml}',
    'b.yaml': 'agent: {extend: a}',
    'it.md': markdown('name: it'),
    'twin.md': markdown('name: IT'),
    [`${'d/'.repeat(9)}deep.md`]: markdown('name: deep'),
  });
  symlinkSync('.', path('loop'));
  execFileSync('mkfifo', [path('pipe.md')]);
  const { types, broken, problems } = await load();
  expect(Object.keys(types).slice(4)).toEqual(['it']);
  const expected = [/folders deep/, /no regular file/, /named IT too/, /a.yaml > b.yaml > a.yaml/, /circle/];
  expect(problems).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  expect(broken).toHaveLength(problems.length);
  expect(broken[1]).toEqual({ path: path('pipe.md'), message: 'it is no regular file. Put a text file there.' });
});

test('the search stops at 2,000 files, and says so', async () => {
  const files = Array.from({ length: 2001 }, (_, index) => [`t${index}.md`, markdown('tools: Read')]);
  const { types, problems } = await load(Object.fromEntries(files));
  expect(Object.keys(types)).toHaveLength(2004);
  expect(problems).toEqual([expect.stringContaining('limit of 2000 agent files')]);
});
