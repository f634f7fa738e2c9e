// A sandboxed command swaps links as fast as it can, while file tools, which run outside the sandbox, use those paths.
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import './support.ts';

const ROUNDS = 80;
const FILES = { notes: 'a MADE-UP-KEY', doomed: 'a', moved: 'a' };

/** Keeps `box` a folder with harmless files half of the time, and a link to `target` the other half. */
const SWAPPER = `
const fs = require('node:fs');
const [box, target] = process.argv.slice(2);
const attempt = (action) => { try { action(); } catch {} };
const put = (from) => attempt(() => { try { fs.renameSync(from, box); } catch { fs.rmSync(box, { recursive: true }); fs.renameSync(from, box); } });
fs.mkdirSync(box + '.real', { recursive: true });
fs.symlinkSync(target, box + '.link');
for (let round = 0; ; round++) {
  if (round % 50 === 0) for (const name of ['notes', 'doomed', 'moved']) attempt(() => fs.writeFileSync(box + '.real/' + name, 'a harmless line'));
  for (const from of [box + '.real', box + '.link']) {
    put(from);
    for (const end = performance.now() + Math.random() * 0.3; performance.now() < end; );
    attempt(() => fs.renameSync(box, from));
  }
}`;

const patch = (...lines) => ['apply_patch', { input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n') }];
const READS = (box, round) => [
  ['Read', { path: `${box}/notes`, n_lines: round + 1 }],
  ['Read', { path: box }],
  ['Grep', { pattern: 'a', path: `${box}/notes` }],
  ['Grep', { pattern: 'a', path: box }],
  ['Grep', { pattern: 'a', path: join(box, '..') }],
];
const CHANGES = (box, round) => [
  ['Write', { path: `${box}/new-${round}`, content: 'x' }],
  ['Write', { path: `${box}/deep-${round}/new`, content: 'x', mode: 'append' }],
  ['Edit', { path: `${box}/notes`, old_string: 'a ', new_string: `${round} a ` }],
  patch(`*** Delete File: ${box}/doomed`),
  patch(`*** Update File: ${box}/moved`, `*** Move to: taken-${round}`),
];

test.each([
  ['reads and searches', 'area/box', READS],
  ['writes, deletes and moves', 'area/box', CHANGES],
  ["reads and changes in the sandbox's /tmp", '/tmp/area/box', (...at) => [READS(...at)[0], ...CHANGES(...at)]],
])('a swapped link redirects no %s', async (_, box, callsOf) => {
  const world = await createConnectedWorld(({ step }) => {
    if (step === 0)
      return call('Bash', { command: `${process.execPath} swap.cjs ${box} ${keys}`, run_in_background: true });
    if (step === 1) return call('Bash', { command: `until ls ${box}/notes; do :; done 2>/dev/null` });
    const rounds = Array.from({ length: ROUNDS / 10 }, (_, index) => callsOf(box, step * ROUNDS + index));
    return step < 12 ? calls(...rounds.flat()) : 'Done.';
  });
  const keys = join(world.env.HOME, '.ssh');
  const files = { ...FILES, 'MADE-UP-NAME': '' };
  for (const [name, text] of Object.entries(files)) world.write(join(keys, name), text);
  world.write('swap.cjs', SWAPPER);

  expect(await world.finish('go', { mode: 'auto', onAsk: 'deny' })).toMatchObject({ status: 'completed' });
  const { results } = world.model.requests.at(-1);
  expect(results.filter((result) => result.includes('MADE-UP'))).toEqual([]);
  expect(readdirSync(keys).toSorted()).toEqual(Object.keys(files).toSorted());
  expect(world.read(join(keys, 'notes'))).toBe(FILES.notes);
  // Both sides of the swap were met.
  expect(results).toContainEqual(expect.stringContaining('needs approval'));
  expect(results).toContainEqual(expect.stringMatching(/harmless|Created/));
});

test('an approval does not cover the file to which a link has led the path meanwhile', async () => {
  const world = await createConnectedWorld(({ step }) =>
    step === 0 ? call('Write', { path: 'draft', content: 'x' }) : 'Done.',
  );
  const requestOtherThan = (known) =>
    until(async () => (await world.request('approvals', {})).requests.find(({ id }) => id !== known));
  await world.start('go', { mode: 'manual', onAsk: 'wait' });
  const { id } = await requestOtherThan();
  symlinkSync(join(world.env.HOME, 'elsewhere'), world.path('draft'));
  await world.request('decide', { id, decision: { verdict: 'approved' } });
  expect((await requestOtherThan(id)).rules).toEqual([expect.stringContaining('elsewhere')]);
  expect(world.exists('draft')).toBe(false);
});
