// No work is lost: random trees and edits, then diff, undo, redo and merge, with strikes while agentd writes.
// CRASH_ROUNDS and CRASH_SEED choose the rounds, and `-t 'round 7,'` runs one of them alone.
import { expect, onTestFinished, test } from 'vitest';
import { Objects } from '../../daemon/machine/checkpoints/objects.ts';
import { shareDaemon } from '../durability/stage.ts';
import { Round } from './keep/round.ts';

const KINDS = [
  { kind: 'an agent in place' },
  { kind: 'an agent in a worktree', isWorktree: true },
  { kind: 'a swarm in place', isSwarm: true },
  { kind: 'an agent in place' },
  { kind: 'a swarm in worktrees', isSwarm: true, isWorktree: true },
];

const plans = Array.from({ length: Number(process.env.CRASH_ROUNDS ?? 20) }, (_, place) => ({
  round: place + 1,
  seed: `${process.env.CRASH_SEED ?? 1} ${place + 1}`,
  isRepository: place % 15 !== 3,
  ...KINDS[place % KINDS.length],
}));

const counts = {};
const count = (what) => (counts[what] = (counts[what] ?? 0) + 1);

// Strikes watch the store's folder, so it has to be there from the start.
const daemon = shareDaemon((home) => new Objects(home).put(Buffer.alloc(0)));

test.for(plans)('round $round, $kind', async (plan) => {
  // A round that fails must not fail the next.
  onTestFinished(async ({ task }) => {
    if (task.result.state !== 'fail') return;
    await daemon.start();
    await daemon.ask('prune', { force: true });
  });
  const round = await Round.create(daemon, plan, count);
  await (plan.isSwarm ? swarmWorks(round) : agentWorks(round));
  await (plan.isWorktree ? mergeAndUndo(round) : undoInPlace(round));
  await round.checkNothingLeft();
});

test('strikes have landed inside the writing', () => {
  console.log(Object.fromEntries(Object.entries(counts).sort(([a], [b]) => a.localeCompare(b))));
  for (const where of ['inside a checkpoint', 'among drafts', 'at a half-written checkout'])
    expect(counts[`strikes ${where}`], where).toBeGreaterThan(0);
});

async function agentWorks(round) {
  const turns = 2 + round.random.below(2);
  const struck = 1 + round.random.below(turns);
  for (let turn = 1; turn <= turns; turn++) {
    if (turn > 1) round.personEdits();
    await round.agentsWork({ isStruck: turn === struck });
    if (!round.isWorktree) await round.checkDiff({ turn }, [round.changesOf({ turn })]);
  }
}

async function swarmWorks(round) {
  await round.agentsWork({ isStruck: round.random.oneIn(2) });
  if (round.isWorktree && round.status !== 'completed') {
    // The members go on with the same turn's steps.
    round.turn--;
    await round.agentsWork({ isStruck: false });
  }
}

async function undoInPlace(round) {
  const { random } = round;
  await round.checkDiff({}, [round.changesOf()]);
  round.personEdits();
  const { turn, step } = await round.pickStep();
  const struck = random.pick(['undo', 'undo', 'redo']);
  for (const selection of round.isSwarm ? [{}] : [{ step }, { turn }, {}]) {
    const isWhole = Object.keys(selection).length === 0;
    const undone = await round.undo(selection, round.changesOf(selection), { isStruck: isWhole && struck === 'undo' });
    if (!undone?.length) continue;
    if (isWhole && random.oneIn(2)) round.personEdits();
    if (!(await round.redo(undone, { isStruck: isWhole && struck === 'redo' }))) return;
  }
}

async function mergeAndUndo(round) {
  const { random } = round;
  const lone = round.agents.get('lone');
  if (lone?.tree) {
    const [{ step }, { root }] = [await round.pickStep(), lone];
    const undone = await round.undo({ step }, round.changesOf({ step }), { root });
    if (undone?.length) await round.redo(undone, { root });
  }
  await round.checkDiff({}, round.work());
  round.personEdits();
  const merged = await round.merge({ isStruck: true });
  if (!merged?.length) return;
  if (!round.isSwarm) round.personEdits();
  const undone = await round.undo({}, merged, { isStruck: random.oneIn(3) });
  if (undone?.length) await round.redo(undone);
}
