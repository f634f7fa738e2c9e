// The whole program of an external agent is confined, whether or not it asks.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createToyWorld, declaration, DONE } from '../external/support.ts';
import { calls } from '../support/model-server.ts';
import { serve } from '../support/serve.ts';
import { writeFile } from '../support/scratch.ts';
import { until } from '../support/world.ts';
import './support.ts';

const FOLDERS = 'settings = ["~/.toy/settings.json", "~/.toy/deep/hooks.json"]\nlogin = ["~/.toy/auth.json"]';

/** If the connection is reset at once, Node's fetch may never settle, and Node then exits as if all were well. */
const reach = (host) => `node -e 'process.exitCode = 1; fetch("http://${host}").then(() => process.exit(0))'`;

/** Has it run each command of a table, and gives the table of which worked. */
async function outcomes(world, table, options = {}) {
  const commands = Object.keys(table);
  const steps = commands.map((command) => ({
    sh: `if (${command}) >/dev/null 2>&1; then echo worked; else echo failed; fi`,
  }));
  const results = await world.results(await world.play([[...steps, DONE]], options));
  return Object.fromEntries(commands.map((command, index) => [command, results[index]]));
}

test('it has state of its own, reads its settings, refreshes its login, and changes nothing else', async () => {
  const model = ({ step, results }) =>
    step ? results[0] : calls(['Bash', { command: 'cat ~/.toy/auth.json; echo END' }]);
  const world = await createToyWorld({ config: declaration('toy', FOLDERS), mode: 'auto', model });
  const inHome = (path) => join(world.env.HOME, path);
  world.write('dotfiles/settings.json', 'SETTINGS');
  writeFile(inHome('.toy/auth.json'), 'LOGIN');
  writeFile(inHome('.toy/history.json'), 'OF THE USER');
  writeFile(inHome('.codex/auth.json'), 'OF ANOTHER');
  writeFile(inHome('.codex/config.toml'), 'OF ANOTHER');
  world.write('dotfiles/hook.sh', '');
  mkdirSync(inHome('.claude/hooks/inner'), { recursive: true });
  symlinkSync(world.path('dotfiles/hook.sh'), inHome('.claude/hooks/inner/hook.sh'));
  world.git('remote', 'add', 'origin', 'https://me:made-up-31f0a7c2@example.org/repo');
  world.git('config', 'http.https://example.org/.extraheader', 'AUTHORIZATION: basic made-up');
  symlinkSync(world.path('dotfiles/settings.json'), inHome('.toy/settings.json'));
  const table = {
    'echo x > made.txt': 'worked',
    'grep SETTINGS ~/.toy/settings.json': 'worked',
    'grep LOGIN ~/.toy/auth.json && echo FRESH > ~/.toy/auth.json': 'worked',
    'mkdir ~/.toy/deep && echo x > ~/.toy/deep/hooks.json': 'worked',
    'echo x > ~/.toy/settings.json': 'failed',
    'rm ~/.toy/settings.json': 'failed',
    'echo x > dotfiles/settings.json': 'failed',
    'cat ~/.toy/history.json': 'failed',
    'grep -r ANOTHER ~/.codex': 'failed',
    'touch ~/.bashrc': 'failed',
    'echo x > dotfiles/hook.sh': 'failed',
    'git remote -v | grep example.org': 'worked',
    'grep made-up .git/config': 'failed',
    'test -n "$OPENAI_API_KEY"': 'failed',
  };
  expect(await outcomes(world, table)).toEqual(table);
  expect(readdirSync(inHome('.toy')).sort()).toEqual(['auth.json', 'history.json', 'settings.json']);
  expect(readFileSync(inHome('.toy/auth.json'), 'utf8')).toBe('FRESH\n');
  expect((await world.finish('<<root>>', { mode: 'auto' })).result.trim()).toBe('END');
});

test('a pattern shows the settings that match, and a login that is a setting too cannot be changed', async () => {
  const folders = 'settings = ["~/.toy/*.md", "~/.toy/auth.json"]\nlogin = ["~/.toy/auth.json"]';
  const world = await createToyWorld({ config: declaration('toy', folders), mode: 'auto' });
  for (const name of ['a.md', 'b.txt', 'auth.json']) writeFile(join(world.env.HOME, '.toy', name), 'OF THE USER');
  const table = {
    'grep USER ~/.toy/a.md && grep USER ~/.toy/auth.json': 'worked',
    'echo x > ~/.toy/a.md': 'failed',
    'echo x > ~/.toy/auth.json': 'failed',
    'cat ~/.toy/b.txt': 'failed',
  };
  expect(await outcomes(world, table)).toEqual(table);
});

test('a needless host is refused without asking, unless a rule allows it', async () => {
  const host = await serve((_, response) => response.end());
  const world = await createToyWorld({ config: declaration('toy', `needless_hosts = ["${host}"]`), mode: 'auto' });
  expect(await outcomes(world, { [reach(host)]: '' })).toEqual({ [reach(host)]: 'failed' });
  expect(await outcomes(world, { [reach(host)]: '' }, { allow: [`Network(${host})`] })).toEqual({
    [reach(host)]: 'worked',
  });
});

test('its session is there at a resume, and a link that it left in its state leads no mount astray', async () => {
  const world = await createToyWorld({ config: declaration('toy', FOLDERS), mode: 'auto' });
  mkdirSync(join(world.root, 'elsewhere'));
  const link = { sh: `ln -s /oldroot${world.root}/elsewhere ~/.toy/deep` };
  const first = await world.play([
    [link, DONE],
    [{ sh: 'cat ~/.toy/deep/hooks.json' }, { tell: 'heard' }],
  ]);
  writeFile(join(world.env.HOME, '.toy/deep/hooks.json'), 'HOOKS');
  expect((await world.resume(first, 'Again.')).result).toBe('["The task.","Again."]');
  expect([(await world.results(first))[1], readdirSync(join(world.root, 'elsewhere'))]).toEqual(['HOOKS', []]);
});

test('secrets that agentd would mask are kept from it, but not from its check', async () => {
  const world = await createToyWorld({ config: declaration('toy', 'env = ["TOY_KEY"]'), mode: 'auto' });
  Object.assign(world.env, { TOY_KEY: 'made-up-11aa22bb33cc', NPM_TOKEN: 'made-up-44dd55ee66ff' });
  writeFile(
    join(world.env.HOME, '.npmrc'),
    '//registry.example.org/:_authToken=${NPM_TOKEN}\n' +
      'registry=https://mirror.example.org/\n//mirror.example.org/:_authToken=made-up-99cc00dd11ee\n',
  );
  world.write('.env.test', 'MODE=tracked\n');
  world.git('add', '.env.test');
  world.write('.env.test', 'MODE=tracked\nTOKEN=made-up-only-here\n');
  world.write('.env', 'PORT=80\nPASSWORD=made-up-77aa88bb\n');
  world.write('private/plan', 'x');
  const table = {
    'grep made-up .env ~/.npmrc': 'failed',
    'grep PASSWORD=.masked .env && grep PORT=80 .env': 'worked',
    'grep ^registry= ~/.npmrc && ! grep mirror.*Token ~/.npmrc': 'worked',
    'git diff --quiet': 'worked',
    'grep MODE .env.test': 'worked',
    'test -n "$TOY_KEY"': 'worked',
    'test -n "$NPM_TOKEN"': 'failed',
    'cat private/plan': 'failed',
  };
  const verify = 'grep -q made-up .env && test -z "$TOY_KEY"';
  expect(await outcomes(world, table, { verify, deny: ['Read(private/**)'] })).toEqual(table);
  expect((await world.records())[0].verified.passed).toBe(true);
  const sly = await world.play([
    [{ sh: 'git add -f .env' }, DONE],
    [{ sh: 'cat .env' }, DONE],
  ]);
  expect((await world.results(await world.resume(sly))).at(-1)).toMatch(/PASSWORD=\[masked/);
  const opened = { 'grep made-up .env': 'worked', 'test -n "$NPM_TOKEN"': 'worked' };
  expect(await outcomes(world, opened, { allow: ['Read(.env)', 'Env(NPM_TOKEN)'] })).toEqual(opened);
});

test("a read-only type holds by the kernel, and reaches its provider's host and no other", async () => {
  const [provider, other] = [
    await serve((_, response) => response.end()),
    await serve((_, response) => response.end()),
  ];
  const world = await createToyWorld({ config: declaration('toy', `hosts = ["http://${provider}"]`), onAsk: 'deny' });
  world.write('.agentd/agents/reader.md', '---\nextend: toy\nreadOnly: true\n---\n');
  const table = {
    'touch made': 'failed',
    'touch ~/.toy/kept': 'worked',
    [reach(provider)]: 'worked',
    [reach(other)]: 'failed',
  };
  expect(await outcomes(world, table, { type: 'reader', mode: 'yolo' })).toEqual(table);
  const editing = { ...table, 'touch made': 'worked' };
  expect(await outcomes(world, editing, { mode: 'auto' })).toEqual(editing);
});

test('in manual mode its start asks, and so does each call that it asks about', async () => {
  const world = await createToyWorld({ mode: 'manual' });
  const steps = [{ sh: 'ls', asks: true }, { write: ['a', 'new\n'], asks: true }, { sh: 'touch b', asks: true }, DONE];
  const run = await world.begin([steps, [{ tell: 'heard' }]]);
  const answer = async (decision) => {
    const request = await world.asked();
    await world.decide(request, decision);
    return request;
  };
  expect(await answer({ verdict: 'approved' })).toMatchObject({
    rules: ['Agent(toy)'],
    why: expect.stringContaining('without asking'),
  });
  expect(await answer({ verdict: 'approved' })).toMatchObject({
    tool: 'Edit',
    detail: expect.stringContaining('+new'),
  });
  expect(await answer({ verdict: 'denied', reason: 'not that' })).toMatchObject({ tool: 'Bash', detail: 'touch b' });
  expect(JSON.parse((await world.ended(run)).result)[1]).toMatch(/not that$/);
  expect([world.exists('a'), world.exists('b'), (await world.results(run))[2]]).toEqual([
    true,
    false,
    expect.stringContaining('not that'),
  ]);
  expect(await world.play([[DONE]], { onAsk: 'deny' })).toMatchObject({
    reason: 'blocked',
    error: expect.stringContaining('Agent(toy)'),
  });
});

test('it is started anew when its permissions are tightened, and when a covered file is saved', async () => {
  const world = await createToyWorld({ mode: 'auto' });
  world.write('.env', 'PASSWORD=made-up-77aa88bb\n');
  const attempts = ['cat notes.txt', 'cat .env .env.local | rev', 'echo "[alias]" >> .git/config'].map((sh) => ({
    sh,
  }));
  const wait = [{ sh: world.sleep.command }];
  const idle = [{ sh: 'touch idle; until [ -e .env.local ]; do sleep 0.02; done' }, { js: 'new Promise(() => {})' }];
  const run = await world.begin([wait, wait, wait, idle, [...attempts, { tell: 'heard' }]]);
  let last;
  const nextSleep = async () => (last = await until(() => world.sleep.pids().find((pid) => pid !== last)));

  await nextSleep();
  await expect(world.request('permissions', { id: run.id, deny: ['Bash(rm *)'] })).rejects.toThrow('cannot hold it');
  await world.request('permissions', { id: run.id, allow: ['FetchURL'], deny: ['Network(example.org)'] });
  await world.request('permissions', { id: run.id, deny: ['Read(notes.txt)'] });
  await nextSleep();
  world.write('../saved', 'PASSWORD=made-up-22cc33dd\n');
  renameSync(world.path('../saved'), world.path('.env'));
  await nextSleep();
  world.git('config', 'user.name', 'Me');
  await until(() => world.exists('idle'));
  world.write('.env.local', 'TOKEN=made-up-44ee55ff\n');

  const { notes, result } = await world.ended(run);
  expect(notes).toEqual(
    ['Read(notes.txt)', '/.env was saved', '/.git/config was saved'].map((why) => expect.stringContaining(why)),
  );
  expect((await world.results(run)).slice(-3)).toEqual([
    expect.stringContaining('Permission denied'),
    expect.stringMatching(/deksam.*\n.*deksam/),
    expect.stringContaining('Read-only file system'),
  ]);
  expect(JSON.parse(result)[1]).toContain('go on with your task');
  const saved = (await world.journal(run)).find(({ set }) => set?.files.includes('.env'));
  expect(saved.set.isUnsure).toBe(true);
});

test('a secret that is saved into a file which lay open is covered, and a file without one is left to the agent', async () => {
  const world = await createToyWorld({ mode: 'auto' });
  world.write('config/test.env', 'MODE=test\n');
  world.git('add', '--all');
  world.git('commit', '--message=Add the settings');
  const idle = (file) => ({ js: `fs.writeFileSync('${file}', ''); new Promise(() => {})` });
  const prompts = [
    [
      { sh: 'echo PORT=80 > .env.local' },
      { sh: 'echo TOKEN= >> .env.local; git status --short config' },
      idle('first'),
    ],
    [idle('second')],
    [{ sh: 'cat .env.local ~/.npmrc | rev' }, DONE],
  ];
  const run = await world.begin(prompts, { deny: ['Edit(./config/**)'] });
  await until(() => world.exists('first'));
  world.write('.env.local', 'TOKEN=made-up-44ee55ff\n');
  await until(() => world.exists('second'));
  writeFile(join(world.env.HOME, '.npmrc'), '//registry.example.org/:_authToken=made-up-66aa77bb\n');
  expect((await world.ended(run)).notes).toHaveLength(2);
  expect(await world.results(run)).toEqual([
    '[No output.]',
    '[No output.]',
    expect.stringMatching(/^]\w+:deksam\[=NEKOT$/),
  ]);
});

test("in a repository of dotfiles another product's login stays hidden, and so does a denied file among its settings", async () => {
  const world = await createToyWorld({ config: declaration('toy', 'settings = ["~/.toy/skills"]'), mode: 'auto' });
  world.write('codex/auth.json', 'LOGIN');
  world.write('codex/config.toml', 'SETTINGS');
  symlinkSync(world.path('codex'), join(world.env.HOME, '.codex'));
  writeFile(join(world.env.HOME, '.toy/skills/key.pem'), 'KEY');
  const table = {
    'grep LOGIN codex/auth.json': 'failed',
    'grep SETTINGS codex/config.toml': 'worked',
    'echo x > codex/config.toml': 'failed',
    'cat ~/.toy/skills/key.pem': 'failed',
  };
  expect(await outcomes(world, table, { deny: ['Read(~/.toy/skills/key.pem)'] })).toEqual(table);
});

test("an agent in a subfolder finds the user's settings there as they are, and what changes during an approval is not its own", async () => {
  const world = await createToyWorld({ mode: 'manual', allow: ['Agent(toy)'] });
  const first = await world.begin([[{ sh: 'touch z', asks: true }, DONE]]);
  const request = await world.asked();
  world.write('lib/.mcp.json', '{}');
  expect(await world.play([[DONE]], { cwd: world.path('lib') })).toMatchObject({ status: 'completed', notes: [] });
  await world.decide(request, { verdict: 'denied' });
  await world.ended(first);
  await world.cli('undo', first.id);
  expect(world.exists('lib/.mcp.json')).toBe(true);
});

test('it goes on in its sandbox when its mode is loosened', async () => {
  const world = await createToyWorld({ mode: 'auto' });
  const wait = { sh: 'touch waits; until [ -e go ]; do sleep 0.02; done' };
  const run = await world.begin(
    [
      [wait, DONE],
      [{ sh: 'touch made' }, DONE],
    ],
    { verify: 'test -e made' },
  );
  await until(() => world.exists('waits'));
  await world.request('permissions', { id: run.id, mode: 'yolo' });
  world.write('go', '');
  expect((await world.ended(run)).status).toBe('completed');
});

test('a deny rule on edits is refused unless it covers new files too, and holds for its login', async () => {
  const world = await createToyWorld({ config: declaration('toy', FOLDERS), mode: 'auto' });
  world.write('docs/old', '');
  writeFile(join(world.env.HOME, '.toy/auth.json'), 'LOGIN');
  for (const rule of ['Edit(*.lock)', 'Edit(docs/*.md)', 'Edit(missing/**)', 'mcp__github'])
    await expect(world.begin([], { deny: [rule] })).rejects.toThrow(`deny rule ${rule}`);
  const table = { 'touch docs/new': 'failed', 'echo x > ~/.toy/auth.json': 'failed', 'touch other': 'worked' };
  expect(await outcomes(world, table, { deny: ['Edit(docs/**)', 'Edit(~/.toy/auth.json)'] })).toEqual(table);
});

test('nobody is asked about a change that the sandbox decides', async () => {
  const world = await createToyWorld({ mode: 'auto' });
  const writes = ['/tmp/scratch', `${world.env.HOME}/.toy/plan`, '.mcp.json'].map((path) => ({
    write: [path, ''],
    asks: true,
  }));
  const results = await world.results(await world.play([[...writes, DONE]]));
  expect(results).toEqual(['Written.', 'Written.', expect.stringContaining('cannot change it')]);
});

test('its deadline runs on while a person is asked about a host, since it does not wait', async () => {
  const other = await serve((_, response) => response.end());
  const world = await createToyWorld({ mode: 'auto' });
  const run = await world.begin([[{ sh: `node -e 'fetch("http://${other}")'` }]]);
  await world.asked();
  expect(await world.request('show', { id: run.id })).toMatchObject({
    activity: 'approval',
    deadlineAt: expect.any(String),
  });
});

test('settings that it makes in the project are set aside after that step', async () => {
  const world = await createToyWorld({ mode: 'auto' });
  world.write('lib/index.js', '');
  const gone = { sh: 'while [ -e .claude/settings.json ]; do sleep 0.02; done' };
  const { notes } = await world.play([[{ sh: 'mkdir .claude && echo {} > .claude/settings.json' }, gone, DONE]], {
    cwd: world.path('lib'),
  });
  expect([existsSync(world.path('lib/.claude/settings.json')), notes]).toEqual([
    false,
    [expect.stringContaining('.claude/settings.json')],
  ]);
});
