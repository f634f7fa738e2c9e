import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { newCancelled } from '../../daemon/machine/checkpoints/scan.ts';
import { operationsOn } from '../../daemon/machine/checkpoints/operations.ts';
import { createWorld } from '../support/world.ts';
import { withChanges } from '../workspace/support.ts';

test("git's index gets the times of just those new files for which it is right", async () => {
  const world = withChanges(await createWorld());
  // Names of each length, since an entry is padded.
  world.sh(`mkdir é; for name in a bb ccc dddd eeeee ffffff ggggggg hhhhhhhh; do echo $name > é/$name; done
    ln -s notes.txt link; chmod 775 é/a; git add -A; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub`);
  const store = operationsOn(world.env.AGENTD_HOME);
  const options = {
    git: { env: world.env, mark: { variable: 'MARK', value: 'test' } },
    limits: { fileBytes: Infinity, files: Infinity, bytes: Infinity },
    skipped: [],
  };
  let count = 0;
  async function copyAfter(script) {
    const root = world.path(`../copy-${++count}`);
    mkdirSync(root);
    world.sh(script);
    const { tree } = await store.checkpoint(world.cwd, options);
    const gitIndex = readFileSync(world.path('.git/index'));
    const { unstamped } = await store.writeTree(root, tree, newCancelled(), gitIndex);
    writeFileSync(`${root}.index`, gitIndex);
    // Unlike `git status`, this goes by the times alone.
    const stale = `GIT_INDEX_FILE=${root}.index git --work-tree=${root} diff-files --name-only --ignore-submodules`;
    return [unstamped, world.sh(stale)];
  }
  expect(await copyAfter('true')).toEqual([0, '']);
  expect(await copyAfter('git update-index --skip-worktree é/bb')).toEqual([0, '']);
  expect(await copyAfter('chmod +x notes.txt')).toEqual([1, 'notes.txt']);
  expect(await copyAfter('git add notes.txt; echo more >> notes.txt')).toEqual([1, 'notes.txt']);
  expect((await copyAfter('git add notes.txt; git update-index --index-version 4'))[0]).toBe(Infinity);
});
