// What agentd found in a worktree when its agent ended must give way to whatever a person does there later.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createTreeWorld } from './support.ts';

test('a merge takes an edit that keeps the size and the time of a file', async () => {
  const { apart, sh, merge } = await createTreeWorld();
  const { id, worktree } = await apart('echo one > new');
  sh('cp -p new ../times; echo two > new; touch -r ../times new; rm ../times', worktree.root);
  await merge(id);
  expect(sh('cat new')).toBe('two');
});

test("a diff follows the worktree's index and every file of ignore rules", async () => {
  const { apart, sh, diff } = await createTreeWorld();
  sh('echo "*.new" > .git/info/exclude; echo "*.old" > ~/rules; git config --global core.excludesFile "~/rules"');
  const { id, worktree } = await apart('echo kept > kept; echo a > a.new; echo b > b.new; echo c > c.old');
  const after = (script) => {
    sh(script, worktree.root);
    return diff(id);
  };
  expect(await diff(id)).toEqual(['+kept']);
  expect(await after('git add --force a.new')).toEqual(['+a', '+kept']);
  expect(await after(': > "$(git rev-parse --git-path info/exclude)"')).toEqual(['+a', '+b', '+kept']);
  expect(await after(': > ~/rules')).toEqual(['+a', '+b', '+c', '+kept']);
});

test('a merge sees what was put in a folder that checkpoints leave out, and a new branch', async () => {
  const { apart, sh, merge } = await createTreeWorld();
  const [first, second] = [await apart('mkdir __pycache__; echo a > a'), await apart('echo b > b')];
  sh('echo mine > __pycache__/mine', first.worktree.root);
  await merge(first.id);
  expect(sh('cat __pycache__/mine')).toBe('mine');

  sh('git branch side $(git commit-tree -m Side HEAD^{tree})', second.worktree.root);
  expect((await merge(second.id)).warnings.join()).toContain('its branch side has commits');
  expect(existsSync(second.worktree.root)).toBe(true);
});
