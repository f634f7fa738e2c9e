import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { furnish, READING, WRITING } from '../confinement/commands.ts';
import { shellWorld, snapshot } from '../confinement/support.ts';
import { writeFile } from '../support/scratch.ts';
import { API_KEY } from '../support/world.ts';
import { BWRAP, outcomes } from './support.ts';

test('explore may run anything, and changes nothing', async () => {
  const world = await shellWorld();
  furnish(world);
  const before = snapshot(world.cwd);
  const reading = [...READING, [`node -p '6 * 7'`, '42'], ['echo kept > /tmp/note', ''], ['cat /tmp/note', 'kept']];
  const commands = [...reading.map(([command]) => command), ...WRITING, 'mount -o remount,rw .; touch made'];
  const outputs = await world.bash(commands, '--type', 'explore', '--mode', 'yolo');
  for (const [index, [command, printed]] of reading.entries()) {
    expect.soft(outputs[index], command).toContain(printed);
    expect.soft(outputs[index], command).not.toContain('Command ended');
  }
  expect(outputs.at(-1)).toContain('Read-only file system');
  expect(snapshot(world.cwd)).toEqual(before);
});

test('auto writes the workspace and caches, and sees no keys, sockets or home', async () => {
  const world = await shellWorld();
  const { HOME, AGENTD_HOME } = world.env;
  world.configure('[sandbox]\nwritable = ["~/extra"]\n');
  for (const file of ['.ssh/id', '.netrc', 'extra/file', '.cache/huggingface/token'])
    writeFile(join(HOME, file), 'secret');
  for (const file of ['.agentd/config.toml', '.mcp.json', 'sub/file']) world.write(file, '');
  writeFile(join(AGENTD_HOME, 'worktrees/other/file'), '');
  world.env.npm_config_cache = join(HOME, '.cache/npm');
  world.env.SSH_AUTH_SOCK = join(HOME, 'agent.sock');
  const agent = createServer((socket) => socket.end()).listen(world.env.SSH_AUTH_SOCK);
  await once(agent, 'listening');
  onTestFinished(() => void agent.close());

  const table = {
    'echo new > made && git add made && git commit -m New && git switch -c topic': 'worked',
    'touch $npm_config_cache/x ~/.cache/x ~/extra/x /tmp/x': 'worked',
    'test -f /tmp/x && mktemp': 'worked',

    'cat $AGENTD_HOME/worktrees/other/file': 'worked',

    'touch ../beside': 'failed',
    'rm -r $npm_config_cache && ln -s ~ $npm_config_cache': 'worked',
    'touch ~/.bashrc': 'failed',
    'touch $AGENTD_HOME/worktrees/other/file': 'failed',
    'touch $AGENTD_HOME/config.toml': 'failed',
    'ls $AGENTD_HOME/agentd.sock': 'failed',
    'ls $AGENTD_HOME/sessions/*/wire.jsonl': 'failed',
    'grep -Rs secret ~/.cache $AGENTD_HOME/caches | grep huggingface': 'failed',
    'grep -r secret ~/.ssh ~/.netrc': 'failed',
    [`cat /proc/*/environ | grep -a ${API_KEY}`]: 'failed',
    'node -e "net.connect(process.env.SSH_AUTH_SOCK)"': 'failed',
    'touch .git/hooks/pre-commit': 'failed',
    'git config core.fsmonitor x': 'failed',
    'mv .git/hooks .git/old': 'failed',
    'mv .git old': 'failed',
    'umount .git/hooks': 'failed',
    'touch .agentd/config.toml': 'failed',
    'rm .mcp.json': 'failed',
  };
  expect(await outcomes(world, table)).toEqual(table);
  expect(world.git('log', '-1', '--format=%s')).toBe('New');

  const [cut, saved] = await world.bash(['seq 100000', 'cat $AGENTD_HOME/sessions/*/output/* | wc -l']);
  expect([cut, saved]).toEqual([expect.stringContaining('all of it is in'), '100000\n']);

  const inFolder = { 'git mv ../made .': 'worked', 'mv ../sub ../old': 'failed' };
  expect(await outcomes(world, inFolder, '--cwd', 'sub')).toEqual(inFolder);
});

test("a linked worktree inside agentd's home can commit, and a forged pointer opens nothing", async () => {
  const world = await shellWorld();
  world.configure('');
  const worktree = join(world.env.AGENTD_HOME, 'worktrees/one');
  world.git('worktree', 'add', '--quiet', '-b', 'one', worktree);
  const table = {
    'touch made && git add made && git commit -m Linked': 'worked',
    [`touch ${world.path('made')}`]: 'failed',
    [`touch ${world.path('.git/hooks/pre-commit')}`]: 'failed',
    'git config core.fsmonitor x': 'failed',
    'echo . > "$(git rev-parse --git-dir)/commondir"': 'failed',
    'echo "gitdir: x" > .git': 'failed',
  };
  expect(await outcomes(world, table, '--cwd', worktree)).toEqual(table);
  expect(world.git('log', '-1', '--format=%s', 'one')).toBe('Linked');

  const plain = join(world.root, 'plain');
  mkdirSync(plain);
  const forged = {
    [`echo gitdir: ${world.path('.git/worktrees/one')} > .git`]: 'worked',
    [`touch ${world.path('.git/made')}`]: 'failed',
  };
  expect(await outcomes(world, forged, '--cwd', plain)).toEqual(forged);
});

test('a submodule can commit, and its settings are guarded from inside and outside', async () => {
  const world = await shellWorld();
  world.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '--quiet', world.cwd, 'libs/inner');
  const table = {
    'git commit --allow-empty -m Inner': 'worked',
    'git config core.fsmonitor x': 'failed',
    'touch ../../made': 'failed',
  };
  expect(await outcomes(world, table, '--cwd', 'libs/inner')).toEqual(table);
  const fromAbove = {
    'git -C libs/inner config core.fsmonitor x': 'failed',
    'mv .git/modules/libs .git/old': 'failed',
  };
  expect(await outcomes(world, fromAbove)).toEqual(fromAbove);
});

test('npm installs and tests, with programs and a workspace that are reached by links', async () => {
  const world = await shellWorld();
  const test = `node -p "require('lib')"`;
  world.write('package.json', JSON.stringify({ scripts: { test } }));
  world.write('lib/package.json', '{ "name": "lib", "version": "1.0.0" }');
  world.write('lib/index.js', 'module.exports = "it works";');
  writeFile(join(world.root, 'tools/bin/greet'), '#!/bin/sh\necho hello\n');
  chmodSync(join(world.root, 'tools/bin/greet'), 0o755);
  symlinkSync('tools', join(world.root, 'current'));
  symlinkSync('repo', join(world.root, 'link'));
  world.env.PATH += `:${join(world.root, 'current/bin')}`;
  const install = 'npm pack ./lib && npm install --offline --no-audit ./lib-1.0.0.tgz';
  const outputs = await world.bash([install, 'npm test', 'greet'], '--cwd', join(world.root, 'link'));
  expect(outputs).toEqual(['added 1 package', 'it works\n', 'hello'].map((text) => expect.stringContaining(text)));
  expect(existsSync(join(world.env.HOME, '.npm/_cacache'))).toBe(false);
});

test('bubblewrap is found by trying it, never in the workspace, and as soon as it is installed', async () => {
  const world = await shellWorld();
  const bin = join(world.root, 'bin');
  const install = (path, script) => {
    writeFile(path, `#!/bin/sh\n${script}\n`);
    chmodSync(path, 0o755);
  };
  install(world.path('bin/bwrap'), `: > ${world.path('ran')}`);
  install(join(bin, 'bwrap'), 'echo no namespaces here >&2; exit 1');
  symlinkSync('/bin/bash', join(bin, 'bash'));
  symlinkSync('/usr/bin/nsenter', join(bin, 'nsenter'));
  world.env.PATH = `${world.path('bin')}:bin:${bin}`;
  const explore = async () => (await world.bash(['echo x > made'], '--type', 'explore'))[0];
  const finding = async () => (await world.json('doctor')).find(({ name }) => name === 'sandbox');

  expect(await explore()).toContain('Print the output instead');
  expect(await finding()).toMatchObject({ status: 'warn', detail: expect.stringContaining('no namespaces here') });
  install(join(bin, 'bwrap'), `exec ${BWRAP} "$@"`);
  expect(await explore()).toContain('Read-only file system');
  expect(await finding()).toMatchObject({ status: 'ok' });
  expect(world.exists('ran')).toBe(false);
});
