import { chmodSync, existsSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { HANG, report } from '../support/model-server.ts';
import { createWorld, delegate, relay, until } from '../support/world.ts';
import { shell } from './support.ts';

const worktreesOf = (world) => readdirSync(join(world.env.AGENTD_HOME, 'worktrees'));
const gitStateOf = (world) => [
  world.read('.git/index', 'hex'),
  world.git('show-ref', '--head', '--heads'),
  world.git('stash', 'list'),
];

function expectNoneLeft(world) {
  expect(worktreesOf(world)).toEqual([]);
  expect(world.git('worktree', 'list').split('\n')).toHaveLength(1);
  expect(world.git('for-each-ref', 'refs/agentd')).toBe('');
}

async function swarm(world, ...commands) {
  const args = [
    'swarm',
    '--mode=yolo',
    '--worktree',
    '--json',
    '--concurrency=1',
    '--template=$ {{item}}',
    '--items=-',
  ];
  const { stdout } = await world.cliWith({ input: commands.join('\n') }, ...args);
  return stdout.split('\n').map((line) => JSON.parse(line));
}

test("a worktree starts from the user's state, and every kind of change is merged into a checkout that has moved on", async () => {
  const world = await createWorld(shell);
  world.git('checkout', '-qb', 'feature');
  for (const file of ['src/gone.txt', 'run.sh', 'removed.txt']) world.write(file, `${file}\n`);
  world.write('.gitattributes', 'run.sh filter=spy\n');
  world.git('add', '--all');
  world.git('commit', '-qm', 'Ahead');
  world.write('notes.txt', 'stashed');
  world.git('stash');
  world.write('notes.txt', 'one\n2\n3\n4\nfive\n');
  world.write('staged.txt', 'staged');
  world.git('add', 'staged.txt');
  world.write('untracked é.txt', 'untracked');
  rmSync(world.path('removed.txt'));
  world.git('clone', '--quiet', '.', 'vendored');
  for (const way of ['clean', 'smudge'])
    world.git(
      'config',
      '--global',
      `filter.spy.${way}`,
      `env | grep -q ^AGENTD_MARK_ && touch ${world.root}/filtered; cat`,
    );
  for (const hook of ['post-checkout', 'post-index-change', 'reference-transaction']) {
    world.write(
      `.git/hooks/${hook}`,
      `#!/bin/sh\nenv | grep -q '^AGENTD_MARK_.*=[^/]*$' && touch ${world.root}/hooked\nexit 0`,
    );
    chmodSync(world.path(`.git/hooks/${hook}`), 0o755);
  }
  const before = gitStateOf(world);

  const work = [
    'pwd; git log -1 --format=%s; cd ..; ls; sed s/one/ONE/ notes.txt > n; mv n notes.txt',
    'echo new > committed.txt; git -c filter.spy.clean= add committed.txt; git -c filter.spy.clean= commit -qm Mine; rm src/gone.txt; chmod +x run.sh',
    `printf '\\0\\377' > blob.bin; ln -s notes.txt link; echo 'untracked*' > .gitignore`,
  ];
  const { id, result, cwd, worktree, changedFiles } = await world.run(
    '--worktree',
    '--cwd=src',
    `$ ${work.join('; ')}`,
  );
  expect(cwd).toBe(join(world.env.AGENTD_HOME, 'worktrees', id, 'src'));
  expect(result).toContain(`${cwd}\nAhead\nnotes.txt\nrun.sh\nsrc\nstaged.txt\nuntracked é.txt\n`);
  const files = ['.gitignore', 'blob.bin', 'committed.txt', 'link', 'notes.txt', 'run.sh', 'src/gone.txt'];
  expect(changedFiles).toEqual(files.map((file) => join(worktree.root, file)));
  expect(gitStateOf(world)).toEqual(before);

  const { stdout: patch } = await world.cli('diff', id);
  world.write('../patch', `${patch}\n`);
  world.git('apply', '--check', '../patch');
  expect(await world.cli('rm', id)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('unmerged work') });
  expect((await world.cli('prune')).stderr).toContain(`agentd merge ${id}`);

  world.git('commit', '-qam', 'Moved on');
  world.write('notes.txt', 'one\n2\n3\n4\nFIVE\n');
  world.git('gc', '--quiet', '--prune=now');
  const movedOn = gitStateOf(world);
  expect(await world.cli('merge', id)).toMatchObject({ exitCode: 0, stdout: files.join('\n') });
  expect(world.read('notes.txt')).toBe('ONE\n2\n3\n4\nFIVE\n');
  expect([world.read('blob.bin', 'hex'), world.read('committed.txt'), readlinkSync(world.path('link'))]).toEqual([
    '00ff',
    'new\n',
    'notes.txt',
  ]);
  expect(['src/gone.txt', 'untracked é.txt', '../hooked', '../filtered'].map(world.exists)).toEqual([
    false,
    true,
    false,
    false,
  ]);
  expect(statSync(world.path('run.sh')).mode & 0o100).toBeTruthy();
  expect(gitStateOf(world)).toEqual(movedOn);

  world.write('committed.txt', 'edited since');
  expect(await world.cli('merge', id)).toMatchObject({ exitCode: 0, stdout: '' });
  expect(world.read('committed.txt')).toBe('edited since');
  expect((await world.cli('diff', id)).stdout).toBe(patch);
  expectNoneLeft(world);
});

test('a swarm starts from one snapshot, and a conflict merges none of it', async () => {
  const world = await createWorld(shell);
  const members = await swarm(
    world,
    `echo a > a.txt; echo late > ${world.cwd}/late.txt`,
    'echo b > notes.txt',
    'echo c > notes.txt',
    'ls',
  );
  const [a, b, c, idle] = members;
  expect(idle.result).not.toContain('late.txt');
  expect(idle).toMatchObject({ cwd: world.cwd, worktree: { state: 'unchanged' } });
  expect(new Set(worktreesOf(world))).toEqual(new Set([a, b, c].flatMap(({ id }) => [id, `${id}.git`])));
  expect((await world.cli('diff', a.swarmId)).stdout.match(/^\+\w$/gm)).toEqual(['+a', '+b', '+c']);

  const refused = await world.cli('merge', a.swarmId);
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`notes.txt (${c.id})`) });
  expect(world.git('status', '--short')).toBe('?? late.txt');

  const twice = await Promise.all([world.json('merge', b.id), world.json('merge', b.id)]);
  expect(twice.flatMap(({ merged }) => merged)).toEqual([b.id]);
  expect(await world.json('merge', '--markers', a.swarmId)).toMatchObject({
    merged: [a.id, c.id],
    conflicts: [{ id: c.id, files: ['notes.txt'] }],
  });
  expect(world.read('notes.txt')).toMatch(/^<{7} .*\nb\n={7}\nc\n>{7} /);
  expectNoneLeft(world);
});

test('resume goes on in the worktree, a fork gets a copy, and a crash loses nothing', async () => {
  const world = await createWorld((request) => (request.last.trim() === 'hang now' ? HANG : shell(request)));
  const id = await world.detach('--worktree', '$ echo 1 > one.txt; echo hang now');
  await until(() => world.model.requests.length === 2);
  expect((await world.cli('merge', id)).stderr).toContain('still running');
  await world.crashDaemon();
  expect((await world.cli('rm', id)).stderr).toContain('unmerged work');

  const fork = await world.json('fork', id, '$ cp one.txt forked.txt');
  expect(world.model.requests.at(-1).text).toContain(`You work in the git worktree ${fork.cwd}`);
  await world.cli('resume', id, '$ cp one.txt two.txt');
  expect((await world.json('merge', id)).files).toEqual(['one.txt', 'two.txt']);
  expect((await world.json('merge', fork.id)).files).toEqual(['forked.txt']);

  const again = await world.json('resume', id, '$ cp forked.txt three.txt');
  expect(again.changedFiles).toEqual([join(again.cwd, 'three.txt')]);
  expect((await world.cli('rm', '--force', id)).exitCode).toBe(0);
  expect(world.exists('three.txt')).toBe(false);
  expectNoneLeft(world);
});

test("children share their parent's worktree, and what git ignores or cannot merge is not lost", async () => {
  const world = await createWorld((request) => {
    if (request.name === 'root') return relay(request, delegate('child'));
    if (request.name !== 'child') return shell(request);
    const writes = [world.path('notes.txt'), 'out.log'].map((path) => ['Write', { path, content: 'child' }]);
    return request.step === 0 ? { calls: writes } : report(request.results.join('\n'));
  });
  world.write('.gitignore', '*.log\n');
  const root = await world.run('--worktree', '<<root>>');
  expect(root.result).toContain(`Change ${root.cwd}/notes.txt`);
  expect(world.model.from('root')[0].tools).not.toHaveProperty('MergeChanges');
  expect(worktreesOf(world)).toEqual([root.id, `${root.id}.git`]);
  world.write('out.log', 'mine');
  expect((await world.json('merge', root.id)).conflicts).toEqual([{ id: root.id, files: ['out.log'] }]);
  rmSync(world.path('out.log'));
  await world.cli('merge', root.id);
  expect(world.read('out.log')).toBe('child');

  const [nested, file, commit] = await swarm(
    world,
    'git init -q lib; cd lib; echo x > x; git add x; git commit -qm x',
    'echo file > logs',
    'git commit -q --allow-empty -m Empty',
  );
  expect((await world.json('merge', nested.id)).kept).toEqual([join(nested.cwd, 'lib')]);
  expect(existsSync(join(nested.cwd, 'lib/x'))).toBe(true);
  world.write('logs/old.log', 'mine');
  expect((await world.json('merge', file.id)).conflicts).toEqual([{ id: file.id, files: ['logs'] }]);
  expect(world.read('logs/old.log')).toBe('mine');
  expect(commit.worktree.state).toBe('unmerged');
  await world.cli('prune', '--force');
  expectNoneLeft(world);
});

test('a folder that no worktree can be made from is refused before anything starts', async () => {
  const world = await createWorld(shell);
  mkdirSync(world.path('../plain'));
  world.git('init', '--quiet', '../empty');
  for (const [folder, message] of [
    ['../plain', 'needs a git repository'],
    ['../empty', 'has none yet'],
  ]) {
    const answer = await world.cli('run', '--worktree', '--cwd', folder, 'go');
    expect(answer).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
  }
});

test('changes outside a sparse checkout are merged too', async () => {
  const world = await createWorld(shell);
  for (const file of ['in/a', 'out/b', 'out/c']) world.write(file, 'old');
  world.git('add', '--all');
  world.git('commit', '-qm', 'Folders');
  world.git('sparse-checkout', 'set', 'in');
  const { stderr } = await world.cli(
    'run',
    '--mode=yolo',
    '--worktree',
    '$ mkdir out; echo new | tee in/a out/b out/d',
  );
  expect((await world.json('merge', /agentd merge (\w+)/.exec(stderr)[1])).files).toEqual(['in/a', 'out/b', 'out/d']);
  expect(['in/a', 'out/b', 'out/d'].map((file) => world.read(file))).toEqual(['new\n', 'new\n', 'new\n']);
  expect(world.exists('out/c')).toBe(false);
});
