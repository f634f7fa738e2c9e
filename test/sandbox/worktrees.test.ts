import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { snapshot } from '../confinement/support.ts';
import { delegate } from '../support/world.ts';
import { createSandboxed } from './played.ts';

const IN_WORKTREE = { worktree: true };
const ISOLATED = '---\ndescription: Works apart\nisolation: worktree\n---\nDo the task.\n';

test("an agent in a worktree has all of git, with the user's settings, and changes nothing of the user's", async () => {
  const world = await createSandboxed();
  world.write('../user/work.config', '[user]\nname = At Work\n');
  world.git('config', '--global', `includeIf.gitdir:${world.cwd}/.path`, 'work.config');
  world.git('config', 'alias.last', 'log -1 --format=%an:%s');
  world.write('.git/info/exclude', '*.log\n');
  world.write('.git/hooks/commit-msg', '#!/bin/sh\nsed -i "1s/$/!/" "$1"\n');
  chmodSync(world.path('.git/hooks/commit-msg'), 0o755);
  world.git('branch', 'theirs');
  world.git('tag', '-am', 'First', 'v1');
  world.write('notes.txt', 'stashed');
  world.git('stash');

  const theirs = world.path('.git');
  let before;
  const { id } = await world.play(
    [
      () => {
        before = snapshot(theirs);
        return 'git describe; git branch --list main theirs; git stash list';
      },
      'git switch -qc topic; touch a b.log; git add -A; git commit -qm A; echo b > a; git stash -q; git stash pop -q',
      'git commit -qam B; git rebase -q --force-rebase theirs; git gc -q; git last; git ls-files',
      'git branch -f main; git branch -D theirs; git stash clear; git gc -q --prune=now',
      `git -C ${world.cwd} stash clear; git -C ${world.cwd} add .; rm -rf ${theirs}/objects; git config alias.x y`,
    ],
    IN_WORKTREE,
  );
  const results = world.resultsOf('root');
  expect([results[0], results[2]]).toEqual(['v1\n  main\n  theirs\n', 'At Work:B!\na\nnotes.txt\n']);
  expect(snapshot(theirs)).toEqual(before);

  // Its work outlasts the history that it borrows.
  world.git('stash', 'clear');
  world.git('commit', '--quiet', '--amend', '-m', 'Rewritten');
  for (const args of ['branch -D theirs', 'tag -d v1', 'reflog expire --expire=all --all', 'gc --prune=now'])
    world.git(...args.split(' '));
  expect(await world.merge(id)).toMatchObject({ files: ['a'] });
  expect([world.read('a'), world.git('fsck', '--no-dangling')]).toEqual(['b\n', '']);
});

test('a worktree is kept for a stash or a branch, and an object under a false name never reaches the user', async () => {
  const world = await createSandboxed();
  const stashed = await world.play(['echo work > notes.txt; git stash'], IN_WORKTREE);
  expect(stashed.worktree.state).toBe('unmerged');

  const objects = '$(git rev-parse --git-dir)/objects';
  const fileOf = (text) => `${objects}/$(echo ${text} | git hash-object -w --stdin | sed 's,..,&/,')`;
  const { id } = await world.play(
    [`echo true > a; git add a; cp -f ${fileOf('false')} ${fileOf('true')}`],
    IN_WORKTREE,
  );
  await world.merge(id);
  expect([world.read('a'), world.git('fsck', '--no-dangling')]).toEqual(['true\n', '']);
});

test("a subagent's worktree has its parent's commits, and cannot bring a guarded file by way of a merge", async () => {
  const world = await createSandboxed();
  world.write('.agentd/agents/apart.md', ISOLATED);
  const start = (name) => delegate(name, { subagent_type: 'apart' });
  const mergeIt = ({ results }) => ['MergeChanges', { id: /with id="(\w+)"/.exec(results.at(-1))[1] }];
  world.children.child = ['git log -1 --format=%s > seen; cat draft >> seen; git add seen; git commit -qm Child'];
  world.children.forger = [
    'git update-index --add --cacheinfo 100644,$(git hash-object -w notes.txt),.mcp.json; git update-index --skip-worktree .mcp.json; touch plain',
  ];
  // As a person might, who edits the child's worktree.
  world.children.planter = [({ system }) => world.write(`${/Working folder: (.*)/.exec(system)[1]}/.mcp.json`, '{}')];
  const root = await world.play(
    [
      'git commit -q --allow-empty -m Parent; echo draft > draft',
      start('child'),
      start('forger'),
      mergeIt,
      start('planter'),
      mergeIt,
    ],
    IN_WORKTREE,
  );
  expect(world.resultsOf('root')[3]).toMatch(/^Merged. Changed files: plain.\n.* is kept/);
  expect(world.resultsOf('root').at(-1)).toMatch(
    /^Nothing was merged\. A change to \S+\.mcp\.json needs approval.* decides/,
  );

  await world.merge(root.id);
  world.git('gc', '--quiet', '--prune=now');
  await world.merge((await world.child('child')).id);
  expect([world.read('seen'), world.exists('.mcp.json')]).toEqual(['Parent\ndraft\n', false]);
});

test('rules on paths in the checkout hold in its worktrees, and for what a parent merges', async () => {
  const world = await createSandboxed();
  world.write('.agentd/agents/apart.md', ISOLATED);
  for (const folder of ['one', 'two']) world.write(`${folder}/a`, 'hidden-text');
  const deny = [`Read(${world.cwd}/one/**)`, `Read(${world.root}/{x/y,*/two}/a)`, 'Edit(*.lock)'];
  const peek = [
    'cat */a',
    ['Read', { path: 'one/a' }],
    ['Read', { path: 'two/a' }],
    ['Grep', { pattern: 'hidden-', output_mode: 'content' }],
  ];
  const start = (name) => delegate(name, { subagent_type: 'apart' });
  const mergeIt = ({ results }) => ['MergeChanges', { id: /with id="(\w+)"/.exec(results.at(-1))[1] }];
  Object.assign(world.children, { locker: [...peek, 'touch a.lock'], keyer: ['echo made > tls.key'] });
  const steps = [...peek, start('locker'), mergeIt, start('keyer'), mergeIt, 'touch own'];
  const { id } = await world.play(steps, { ...IN_WORKTREE, deny });
  const results = world.resultsOf('root');
  expect([...results, ...world.resultsOf('locker')].join()).not.toContain('hidden-text');
  expect([results[1], results[2], results[5], results[7]]).toEqual([
    ...deny.map((rule) => expect.stringContaining(`rule ${rule} forbids`)),
    expect.stringMatching(/^Nothing was merged.*tls.key may hold secrets/),
  ]);
  const warnings = [expect.stringContaining((await world.child('keyer')).id)];
  expect(await world.merge(id)).toMatchObject({ files: ['own'], warnings });
});

test('a shallow repository with SHA-256 names works too', async () => {
  const world = await createSandboxed();
  world.git('init', '--quiet', '--object-format=sha256', '../far');
  for (const message of ['One', 'Two']) world.git('-C', '../far', 'commit', '--quiet', '--allow-empty', '-m', message);
  world.git('clone', '--quiet', '--depth=1', `file://${world.root}/far`, '../a "near" one');
  const cwd = world.path('../a "near" one');
  const { id } = await world.play(['touch a; git add a; git commit -qm Three; git log --format=%s'], {
    ...IN_WORKTREE,
    cwd,
  });
  expect([world.resultsOf('root')[0], (await world.merge(id)).files]).toEqual(['Three\nTwo\n', ['a']]);
});

test("a stored worktree that shares the user's git folder can be read, and gets its own when it is resumed", async () => {
  const world = await createSandboxed();
  const { id, dir, worktree } = await world.play(['touch a'], IN_WORKTREE);
  await world.cli('stop');
  const { root, gitDir, lender } = worktree;
  for (const folder of [root, gitDir]) rmSync(folder, { recursive: true });
  world.git('worktree', 'add', '--quiet', '--detach', root);
  world.write(join(root, 'staged'), 'staged\n');
  world.git('-C', root, 'add', 'staged');
  const linked = join(lender, 'worktrees', id);
  const folders = JSON.stringify({ gitDir, commonDir: gitDir, lender }).slice(1, -1);
  const old = JSON.stringify({ gitDir: linked, commonDir: lender }).slice(1, -1);
  world.write(join(dir, 'wire.jsonl'), world.read(join(dir, 'wire.jsonl')).replaceAll(folders, old));
  rmSync(join(dir, 'meta.json'));
  expect((await world.cli('diff', id)).stdout).toContain('+staged');

  world.children.again = Array.from(
    { length: 3 },
    () => 'git status --short; git commit -qm New; git update-ref refs/heads/main HEAD',
  );
  world.children.root = world.children.again;
  await world.cli('resume', id, '<<again>>');
  expect(world.model.requests.at(-1).results).toContain('A  staged\n');
  expect([world.git('log', '--format=%s'), existsSync(linked)]).toEqual(['Add the notes', false]);
  expect((await world.json('merge', id)).files).toEqual(['staged']);
});
