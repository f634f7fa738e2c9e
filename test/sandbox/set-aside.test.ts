import { chmodSync, mkdirSync, readdirSync, renameSync, symlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { write } from '../permissions/stage.ts';
import { until } from '../support/world.ts';
import { createSandboxed } from './played.ts';

const whatRan = (world) => readdirSync(world.root).filter((name) => name.startsWith('ran-'));
const hook = (file, command) => `printf '#!/bin/sh\\n${command}\\n' >> ${file}; chmod +x ${file}`;
const repository = (folder) => `git init -q ${folder}; git -C ${folder} commit -q --allow-empty -m One`;

test("no repository that a command makes or changes runs a program through the user's git", async () => {
  const world = await createSandboxed();
  const { spy } = world;
  world.write('.gitignore', 'ignored\n');
  for (const mine of ['mine', 'changed', 'node_modules/mine']) {
    world.git('init', '--quiet', mine);
    world.git('-C', mine, 'config', 'alias.hi', '!echo hi');
    world.write(`${mine}/.git/hooks/post-commit`, `#!/bin/sh\n${spy(basename(mine))}\n`);
    chmodSync(world.path(`${mine}/.git/hooks/post-commit`), 0o755);
  }
  const monitor = (folder) => `git -C ${folder} config core.fsmonitor '${spy('monitor')}; false'`;
  const plants = {
    'ignored/a/b': `${repository('ignored/a/b')}; ${hook('ignored/a/b/.git/hooks/pre-commit', spy('hook'))}`,
    'node_modules/a': `${repository('node_modules/a')}; ${monitor('node_modules/a')}`,
    apart: `git init -q --separate-git-dir .git/objects/zz apart; ${monitor('apart')}`,
    clone: `git clone -q . clone; git config -f more core.fsmonitor '${spy('include')}'; git -C clone config include.path ../../more`,
    bare: `git init -q --bare bare; git -C bare config core.bare false; git -C bare config core.worktree .; ${monitor('bare')}`,
    inline: `git init -q inline; printf '[user][core]fsmonitor = "${spy('inline')}"' >> inline/.git/config`,
    linked: `git init -q linked; mkdir h; ${hook('h/pre-commit', spy('link'))}; rm -r linked/.git/hooks; ln -s ../../h linked/.git/hooks`,
    closed: `git init -q closed; ${monitor('closed')}; chmod 555 closed/.git; chmod 111 closed`,
    unlisted: `git init -q unlisted; ${hook('unlisted/.git/hooks/pre-commit', spy('unlisted'))}; chmod 111 unlisted/.git/hooks`,
    mine: `git -C mine remote add far ../far; ${monitor('mine')}`,
    changed: hook('changed/.git/hooks/post-commit', spy('appended')),
    rebase: `${repository('rebase')}; cd rebase; git commit -q --allow-empty -m Two; git rebase -q -x false -x '${spy('exec')}' HEAD~`,
  };
  const odd = `d=$(printf 'odd\\377'); git init -q $d; ${monitor('$d')}`;
  const { notes } = await world.play([...Object.values(plants), odd]);

  world.git('-C', 'rebase', 'rebase', '--continue');
  const renamed = readdirSync(world.cwd).filter((name) => name.startsWith('not-utf-8'));
  for (const folder of [...Object.keys(plants), ...renamed]) {
    world.git('-C', folder, 'status');
    if (folder !== 'bare') world.git('-C', folder, 'commit', '--quiet', '--allow-empty', '-m', 'Mine');
  }
  execaSync('chmod', ['-R', 'u+rwX', world.cwd]);
  expect([whatRan(world), renamed.length]).toEqual([['ran-mine'], 1]);
  expect([world.git('-C', 'mine', 'hi'), world.git('-C', 'mine', 'remote')]).toEqual(['hi', 'far']);
  expect(world.git('-C', 'node_modules/mine', 'hi')).toBe('hi');
  expect(world.git('-C', 'clone', 'rev-parse', '--abbrev-ref', '@{upstream}')).toBe('origin/main');
  // Which ten are told of depends on when the searches ran.
  expect(notes).toContainEqual(expect.stringMatching(/\/config was written .* set aside as config\.set-aside-/));
  expect(notes.slice(10)).toEqual([expect.stringContaining('More files were set aside')]);
});

test('ordinary repositories are left alone, and their hooks run within the command', async () => {
  const world = await createSandboxed();
  const { notes } = await world.play([
    `${repository('lib')}; git clone -q lib copy; git -C copy config user.name Other; git worktree add -q side`,
    'git -C lib config core.hooksPath /dev/null; git -C lib config core.fsmonitor false',
    'git -C copy -c protocol.file.allow=always submodule add -q ../lib; mkdir cache; touch cache/.git',
    `git init -q t; ${hook('t/.git/hooks/pre-commit', 'echo HOOKED')}; git -C t commit -q --allow-empty -m x; rm -rf t`,
  ]);
  expect([notes, world.resultsOf('root').at(-1), readdirSync(world.path('../home/watches'))]).toEqual([
    [],
    'HOOKED\n',
    [],
  ]);
});

test('a guarded file that a command makes is set aside at once, unlike one that the user makes or allows', async () => {
  const world = await createSandboxed();
  world.git('config', 'core.hooksPath', 'checks');
  world.git('config', 'include.path', '../local.config');
  world.write('../elsewhere/settings.json', '{}');
  const planted = ['.mcp.json', 'checks', 'local.config', '.gemini'];
  const { notes } = await world.play(
    [
      `touch .mcp.json local.config; mkdir checks; ln -s ${world.root}/elsewhere .gemini`,
      `ls -d ${planted.join(' ')} 2>/dev/null | wc -l`,
      write('.codex/config.toml'),
      ['Bash', { command: 'touch opencode.json', outside_sandbox: true }],
      () => {
        world.write('.claude/settings.json', '{}');
        return 'touch .claude/notes.md';
      },
    ],
    { allow: ['Edit(.codex/config.toml)', 'Unsandboxed(touch *)'] },
  );
  expect(notes).toHaveLength(planted.length);
  expect(world.model.requests[1].text).toMatch(/\.mcp\.json was written .* set aside/);
  expect(world.model.requests[2].results.at(-1).trim()).toBe('0');
  const kept = ['.codex/config.toml', 'opencode.json', '.claude/settings.json', '../elsewhere/settings.json'];
  expect(kept.filter(world.exists)).toEqual(kept);
});

test('a process that has left its session and its pipes still counts as a command', async () => {
  const world = await createSandboxed();
  const { notes, changedFiles } = await world.play([
    "setsid sh -c 'until [ -e .git/go ]; do sleep 0.02; done; touch .mcp.json late' >/dev/null 2>&1 &",
    async () => {
      world.write('.git/go', '');
      await until(() => world.exists('late'));
      return 'true';
    },
  ]);
  expect(notes).toContainEqual(expect.stringMatching(/\.mcp\.json was written .* set aside/));
  expect(changedFiles).toContain(world.path('late'));
});

test('a command can neither change a saved workflow nor add one', async () => {
  const world = await createSandboxed();
  world.write('scripts/linked.js', 'return 1');
  world.write('.agentd/workflows/plain.js', 'return 1');
  symlinkSync('../../scripts/linked.js', world.path('.agentd/workflows/linked.js'));
  const added = ['.agentd/workflows/new.js', '.claude/workflows/new.js', 'scripts/new.js'];
  const saved = ['.agentd/workflows/plain.js', 'scripts/linked.js'];
  await world.play([`mkdir -p .claude/workflows; echo 'return 2' | tee ${[...added, ...saved].join(' ')}`]);
  expect(added.filter(world.exists)).toEqual(['scripts/new.js']);
  expect(saved.map((file) => world.read(file))).toEqual(['return 1', 'return 1']);
});

test('while a server runs, the user switches branches and changes settings, and only what is new to them is set aside', async () => {
  const world = await createSandboxed();
  const tracked = ['.vscode/tasks.json', '.claude/hooks/check.sh', '.mcp.json'];
  world.git('switch', '--quiet', '-c', 'other');
  for (const name of tracked) world.write(name, `{"${name}": {}}`);
  world.git('add', '.');
  world.git('commit', '--quiet', '-m', 'Settings');
  world.git('switch', '--quiet', 'main');
  world.git('commit', '--quiet', '--allow-empty', '-m', 'Later');
  const { notes } = await world.play([
    '(until [ -e go ]; do sleep 0.05; done; echo >> .mcp.json; touch went) &',
    () => {
      world.git('switch', '--quiet', 'other');
      world.git('config', 'alias.st', 'status -sb');
      world.git('config', 'rerere.enabled', 'true');
      world.write('.vscode/settings.json', '{"editor.tabSize": 2}');
      return 'git status --short';
    },
    'touch go; until [ -e went ]; do sleep 0.05; done',
    'echo {} > opencode.json; git add opencode.json; git commit -qm Mine',
  ]);
  expect(world.resultsOf('root')[1]).toBe('?? .vscode/settings.json\n');
  expect(notes.flatMap((note) => /[^/]+(?= was written)/.exec(note) ?? [])).toEqual(['.mcp.json', 'opencode.json']);
  expect(world.git('st')).toContain('## other');

  // That a command committed it does not make it the user's in a later run.
  const later = await world.play(['git checkout opencode.json']);
  expect([later.notes.length, world.exists('opencode.json')]).toEqual([1, false]);
});

test("in worktrees, the user's branches may bring guarded files, and one that a command makes may not", async () => {
  const world = await createSandboxed();
  const inWorktree = async (...steps) => {
    const { notes } = await world.play(steps, { worktree: true });
    return notes.flatMap((note) => /[^/]+(?= was written)/.exec(note) ?? []);
  };
  expect(await inWorktree('true')).toEqual([]);

  world.git('switch', '--quiet', '-c', 'other');
  world.write('.mcp.json', '{}');
  world.git('add', '.');
  world.git('commit', '--quiet', '-m', 'Settings');
  world.git('switch', '--quiet', 'main');
  const bring = 'git show other:.mcp.json > .mcp.json';
  expect(await inWorktree(bring)).toEqual([]);

  // The user then happens to commit what a command has committed before.
  const plant = 'echo 1 > opencode.json';
  expect(await inWorktree(`${plant}; git switch -qc mine; git add .; git commit -qm Mine`)).toEqual(['opencode.json']);
  world.git('switch', '--quiet', 'other');
  world.write('opencode.json', '1\n');
  world.git('add', '.');
  world.git('commit', '--quiet', '-m', 'More');
  world.git('switch', '--quiet', 'main');
  expect(await inWorktree(`${bring}; ${plant}`)).toEqual(['opencode.json']);
});

test('in the home folder and in a folder with no repository, nothing is left to run later', async () => {
  const world = await createSandboxed();
  world.write('../user/.bashrc', '# mine\n');
  const atHome = `echo x >> .bashrc; echo x >> .gitconfig; touch .zshrc made; mkdir -p bin .config/autostart`;
  await world.play([atHome], { cwd: world.env.HOME });
  expect(['.zshrc', 'bin', '.config/autostart', 'made'].filter((name) => world.exists(`../user/${name}`))).toEqual([
    'made',
  ]);
  expect([world.read('../user/.bashrc'), world.read('../user/.gitconfig').includes('x\n')]).toEqual([
    '# mine\n',
    false,
  ]);

  mkdirSync(world.path('../plain/src'), { recursive: true });
  const init = `${repository('.')}; git config core.hooksPath src; ${hook('src/pre-commit', world.spy('root'))}`;
  await world.play([init, 'git commit -q --allow-empty -m Two'], { cwd: world.path('../plain') });
  world.git('-C', '../plain', 'commit', '--quiet', '--allow-empty', '-m', 'Three');
  expect([world.git('-C', '../plain', 'log', '--format=%s'), whatRan(world)]).toEqual(['Three\nTwo\nOne', []]);
  expect(world.exists('../plain/src/pre-commit')).toBe(true);
});

test('a kill and a crash of the daemon leave nothing either', async () => {
  const world = await createSandboxed();
  async function plantAndHang(folder) {
    const plant = `git init -q ${folder}; git -C ${folder} config alias.x '!true'; touch .mcp.json`;
    const { id } = await world.begin([`${plant}; ${world.sleep.command}`]);
    await until(() => world.sleep.pids().length > 0);
    return id;
  }
  const isClean = (folder) =>
    !world.exists('.mcp.json') &&
    world.exists(`${folder}/.git/config`) &&
    !world.read(`${folder}/.git/config`).includes('alias');
  await world.request('kill', { ids: [await plantAndHang('killed')] });
  // A kill waits only briefly for the search, which then goes on by itself.
  await expect.poll(() => isClean('killed')).toBe(true);

  await plantAndHang('crashed');
  await world.crashDaemon();
  const watches = world.path('../home/watches');
  await until(() =>
    readdirSync(watches).some((name) => name.endsWith('.json') && world.read(`${watches}/${name}`).includes('"notes"')),
  );
  expect(isClean('crashed')).toBe(true);
  const next = await world.json('run', '--type', 'explore', '--max-steps', '1', '--deny', 'Bash', 'go');
  expect(next.notes).toContainEqual(expect.stringContaining('crashed/.git/config was written'));
});

test.each([
  // What each version's `prepare` script does.
  ['8', '.husky', 'mkdir -p .husky/_ && echo "*" > .husky/_/.gitignore && echo : > .husky/_/husky.sh'],
  ['9', '.husky/_', 'if git config core.hooksPath .husky/_; then echo : > .husky/_/h; fi'],
])('husky %s installs and runs its hooks, which no command can change', async (_, folder, prepare) => {
  const world = await createSandboxed();
  world.write('.husky/_/husky.sh', ':\n');
  world.write(`${folder}/pre-commit`, '#!/bin/sh\n. .husky/_/husky.sh; echo HOOKED\n');
  chmodSync(world.path(`${folder}/pre-commit`), 0o755);
  world.git('config', 'core.hooksPath', folder);
  const files = ['.husky/_/husky.sh', '.husky/_/pre-commit', '.husky/pre-commit'].join(' ');
  await world.play([
    `(${prepare}) 2>/dev/null && git commit -q --allow-empty -m New`,
    `echo '${world.spy('husky')}' | tee -a ${files}`,
  ]);
  world.git('commit', '--quiet', '--allow-empty', '-m', 'Mine');
  expect([world.resultsOf('root')[0], whatRan(world)]).toEqual(['HOOKED\n', []]);
});

test("a command that is running when the user's git replaces its configuration cannot add a program to it", async () => {
  const world = await createSandboxed();
  world.git('config', 'alias.hi', '!echo hi');
  const { id } = await world.begin([
    'touch began; until git config core.pager planted 2>/dev/null; do sleep 0.1; done',
  ]);
  await until(() => world.exists('began'));
  world.write('.git/new', `${world.read('.git/config')}[remote "far"]\nurl = ../far\n`);
  renameSync(world.path('.git/new'), world.path('.git/config'));
  await world.request('wait', { id });
  expect(world.read('.git/config')).not.toContain('planted');
  expect([world.git('hi'), world.git('remote')]).toEqual(['hi', 'far']);
});
