import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeMoves, planMoves } from '../../daemon/machine/git/move-refs.ts';
import { movesBetween, readRefs } from '../../daemon/machine/git/refs.ts';
import { scratchFolder } from '../support/scratch.ts';

const PRELUDE = `set -e
commit() { echo "$2" > "$1"; git add -- "$1"; git commit -qm "$2"; }
stash() { echo "$1" > a; git stash -qm "$1"; }
`;
const reversed = (moves) => moves.map(({ name, before, after }) => ({ name, before: after, after: before }));

function repository(setUp = 'commit a one; commit b two') {
  const home = scratchFolder();
  const root = join(home, 'repo');
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' };
  const git = { env, mark: { variable: 'AGENTD_TEST', value: 'refs' } };
  const sh = (script, cwd = root) =>
    execFileSync('bash', ['-c', PRELUDE + script], { cwd, env, encoding: 'latin1', stdio: 'pipe' });
  sh('git config --global user.name T; git config --global user.email t@localhost; git init -qb main repo', home);
  sh(setUp);
  const state = () => sh('git branch --show-current; git show-ref --head || true; git stash list; git ls-files -st');
  /** Runs an agent's command, and gives the moves that undo it. */
  const agent = async (script, at = root) => {
    const before = await readRefs(git, at);
    sh(script, at);
    return reversed(movesBetween(before, await readRefs(git, at)));
  };
  const plan = (wanted) => planMoves(git, root, wanted);
  const make = (moves, files = []) => makeMoves(git, root, moves, files);
  return { home, root, git, sh, state, agent, plan, make };
}

const STASHES = 'commit a one; stash s1; stash s2; stash s3';

test.each([
  ['commits, with odd names', undefined, String.raw`commit $'\xff\n' x; git rm -q b; commit a y`],
  [
    'a reset and a deleted, packed branch',
    'commit a 1; git branch x; commit a 2; git gc -q',
    'git reset --hard x; git branch -D x',
  ],
  ['a new branch', undefined, 'git switch -c fix/it; commit c x'],
  ['a branch renamed to below its own name', undefined, 'git branch -m main/old'],
  ['a detached HEAD', undefined, 'git switch --detach HEAD~; commit c x'],
  ['the first commit', '', 'commit a x'],
  ['the first commit, on another branch', '', 'git switch -c x; commit a x'],
  ['a dropped and a pushed stash', STASHES, 'git stash drop stash@{1}; stash mine'],
  ['a sparse checkout', 'mkdir d; commit d/f 1; commit d/f 2; git sparse-checkout set e', 'git reset --hard HEAD~'],
  ['a cleared stash', STASHES, 'git stash clear'],
])('undo and redo are exact for %s, also when run twice', async (_, setUp, script) => {
  const { state, agent, plan, make } = repository(setUp);
  const before = state();
  let wanted = await agent(script);
  for (const expected of [before, state()]) {
    const { moves, ...rest } = await plan(wanted);
    expect(rest).toEqual({ conflicts: [], notes: [] });
    await make(moves);
    await make(moves);
    expect(state()).toBe(expected);
    wanted = reversed(moves);
  }
});

test('a stash returns below later ones, also after a crash halfway', async () => {
  const { sh, agent, plan, make } = repository(STASHES);
  const [first, second] = sh('git rev-parse stash@{2} stash@{1}').split('\n');
  const wanted = await agent('git stash drop stash@{2}');
  sh('stash later');
  const { moves } = await plan(wanted);
  sh(`git stash store -m "On main: s1" ${first}; git stash store -m "On main: s2" ${second}`);
  await make(moves);
  expect(sh('git stash list --format=%gs')).toBe('On main: later\nOn main: s3\nOn main: s2\nOn main: s1\n');
});

test.each([
  ['commit c x', 'commit d y', [], [/branch main has changed since/]],
  ['git switch -c x; commit c x', 'commit d y', [], [/branch x has changed since/, /HEAD stays on branch x/]],
  ['git branch x', 'git switch x', [], [/branch x is checked out/]],
  ['git reset --hard HEAD~', 'commit d y', [/^branch main .*would stay lost/], []],
  ['git switch -c x HEAD~', 'commit d y', [/^branch x .*belong to branch main/], [/branch x/]],
  ['git reset --hard HEAD~', 'rm .git/ORIG_HEAD; git reflog expire --expire=now --all; git prune', [], [/pruned/]],
  ['commit c x', 'rm -rf .git', [], [/is gone/]],
])('after `%s` and then `%s`, nothing moves', async (script, later, conflicts, notes) => {
  const { sh, agent, plan } = repository();
  const wanted = await agent(script);
  sh(later);
  const like = (patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
  expect(await plan(wanted)).toEqual({ moves: [], conflicts: like(conflicts), notes: like(notes) });
});

test('pushed commits leave the branch, with a note', async () => {
  const { agent, plan } = repository('commit a 1; git init -q --bare ../far; git remote add origin ../far');
  const wanted = await agent('commit c x; git push origin main');
  expect(await plan(wanted)).toEqual({ moves: wanted, conflicts: [], notes: [expect.stringContaining('on a remote')] });
});

test('locks, a merge in progress and a linked log are found before anything changes', async () => {
  const { sh, agent, plan } = repository();
  const wanted = await agent('commit c x');
  sh('cd .git; git rev-parse HEAD > MERGE_HEAD; touch index.lock refs/heads/main.lock; ln -sf ../../a logs/HEAD');
  expect((await plan(wanted)).conflicts).toEqual(
    ['merge is in progress', 'index.lock', 'logs/HEAD', 'main.lock'].map((part) => expect.stringContaining(part)),
  );
});

test('what the agent staged is unstaged, and what the person staged stays', async () => {
  const { sh, agent, plan, make } = repository('commit a 1; commit b 1; commit gone 1');
  const wanted = await agent('commit a 2; commit b 2; echo new > new; git add new; git rm -q gone');
  const files = ['a', 'new'].map((path) => ({ path, was: sh(`git hash-object ${path}`).trim() }));
  sh('echo mine | tee b > own; git add b own; echo 1 | tee a > gone; rm new');
  await make((await plan(wanted)).moves, [...files, { path: 'gone', was: null }]);
  expect(sh('git status --porcelain')).toBe('M  b\nA  own\n');
});

test('branches of other worktrees are not this one’s', async () => {
  const { home, agent } = repository('commit a 1; git branch idle; git worktree add -q ../linked');
  const moves = await agent('commit a 2; cd ../repo; commit a 3; git switch idle', join(home, 'linked'));
  expect(moves.map(({ name }) => name)).toEqual(['refs/heads/linked']);
});

test('pipes are not read, and a planted commondir is not followed', async () => {
  const { home, root, git, sh } = repository();
  const refs = await readRefs(git, root);
  sh('mkfifo .git/packed-refs .git/refs/heads/pipe .git/logs/refs/stash');
  expect(await readRefs(git, root)).toEqual(refs);
  sh('git init -q other; echo ../../other/.git > repo/.git/commondir', home);
  expect([await readRefs(git, root), await readRefs(git, home)]).toEqual([null, null]);
});
