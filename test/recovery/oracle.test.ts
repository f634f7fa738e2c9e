// The rounds of keep.test.ts meet a rare mix of changes only by chance. Here undo and their oracle meet every mix.
import { expect, test } from 'vitest';
import { createPlayWorld } from '../checkpoints/support.ts';
import { apply, backwards, changesBetween, differences, readTree } from './keep/oracle.ts';

// Each path has content of its own, so that git sees no renames.
const STATES = {
  nothing: () => ':',
  file: (path) => `echo ${path} > ${path}; chmod 644 ${path}`,
  private: (path) => `echo ${path} > ${path}; chmod 600 ${path}`,
  program: (path) => `echo ${path} > ${path}; chmod 755 ${path}`,
  edited: (path) => `echo edited ${path} > ${path}; chmod 644 ${path}`,
  link: (path) => `ln -s to-${path} ${path}`,
  relinked: (path) => `ln -s elsewhere-${path} ${path}`,
  folder: (path) => `mkdir -m 755 ${path}`,
  closed: (path) => `mkdir -m 700 ${path}`,
};
const NAMES = Object.keys(STATES);
const [AT_FIRST, BY_AGENT, BY_PERSON] = [0, 1, 2];

/** A path's name lists the three states that it goes through. */
const PATHS = NAMES.flatMap((first) =>
  NAMES.filter((second) => second !== first).flatMap((second) => NAMES.map((third) => `${first}-${second}-${third}`)),
);

const script = (paths, stage) =>
  [`rm -rf ${paths.join(' ')}`, ...paths.map((path) => STATES[path.split('-')[stage]](path))].join('\n');

test('undo does what the oracle expects, whatever an agent and then a person make of a path', async () => {
  const world = await createPlayWorld({ root: ['sh ../agent.sh'] });
  world.write('../agent.sh', script(PATHS, BY_AGENT));
  world.sh(script(PATHS, AT_FIRST));
  const first = readTree(world.cwd);
  const { id } = await world.finish('<<root>>');
  const back = backwards(changesBetween(first, readTree(world.cwd)));

  world.sh(script(PATHS, BY_PERSON));
  const collisions = [...apply(readTree(world.cwd), back).collisions];
  const { conflicts } = await world.undo(id);
  expect(conflicts.toSorted()).toEqual(collisions.map(world.path).sort());

  world.sh(script(collisions, BY_AGENT));
  const { tree } = apply(readTree(world.cwd), back);
  expect((await world.undo(id)).isApplied).toBe(true);
  expect(differences(readTree(world.cwd), tree)).toEqual([]);
});
