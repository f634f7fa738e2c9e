import { setImmediate as yieldToLoop } from 'node:timers/promises';
import { messageOf } from '../../shared/domain/errors.ts';
import { type AgentRecord, failed, type Outcome } from '../../shared/domain/record.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import { waitingIn } from '../registry/roster.ts';
import type { SwarmPlan } from '../store/swarm-plan.ts';
import { supervise } from '../supervisor/supervise.ts';
import type { Turn } from '../supervisor/turn.ts';
import { Admission } from './admission.ts';
import { endMember, planOf } from './members.ts';
import { startMember } from './start-member.ts';

/** When this many have failed before any has had a reply, the fault is the set-up's and not theirs. */
const HOPELESS_AFTER = 32;

/** A swarm's turn: run each member that has not completed, a few at a time. */
export const runSwarm = (turn: Turn): Promise<AgentRecord> =>
  supervise(turn, async () => {
    const admission = new Admission(turn);
    turn.show('waiting');
    await startAll(turn, admission).catch((error) => turn.stop(failed('crash', messageOf(error))));
    await admission.drained();
    turn.stop(outcomeOf(turn));
    return [];
  });

async function startAll(turn: Turn, admission: Admission): Promise<void> {
  const { roster } = turn.agent.history;
  const plan = await planOf(turn.agent);
  // New ones first, so that items which always fail cannot keep the rest from their turn.
  const order = waitingIn(roster).toSorted((a, b) => Number(roster.ids.has(a)) - Number(roster.ids.has(b)));
  for (const index of order) {
    await admission.room();
    await runMember(turn, plan, index, admission);
    await yieldToLoop();
  }
}

async function runMember(turn: Turn, plan: SwarmPlan, index: number, admission: Admission): Promise<void> {
  const onEnd = (record: AgentRecord | undefined, error: string | null) => {
    endMember(turn.agent, index, record);
    if (record?.reason === 'quota') turn.stop(failed('quota', error ?? ''));
    else if (isHopeless(turn)) turn.stop(failed(record ? 'model_error' : 'crash', `No member got a reply. ${error}`));
  };
  try {
    const member = await startMember(turn, plan, index);
    if (!member) return;
    admission.admit(
      member,
      member.done.then(
        (record) => onEnd(record, record.error),
        (error) => onEnd(undefined, messageOf(error)),
      ),
    );
    // A stop that came while it was starting could not find it.
    if (turn.signal.aborted) turn.stop(turn.signal.reason as Outcome);
  } catch (error) {
    // An earlier agent that is damaged, removed or busy fails alone. Failing to make a new one would befall the rest too.
    const id = turn.agent.history.roster.ids.get(index) ?? plan.resumes[index - plan.items.length]?.id;
    if (id === undefined || turn.signal.aborted) throw error;
    turn.agent.write({ type: 'member.started', index, id });
    onEnd(undefined, messageOf(error));
  }
}

function isHopeless({ agent: { record }, tokensBefore }: Turn): boolean {
  return (record.members?.failed ?? 0) >= HOPELESS_AFTER && totalTokens(record.treeUsage) === tokensBefore;
}

function outcomeOf({ agent: { record } }: Turn): Outcome {
  const { total = 0, completed = 0 } = record.members ?? {};
  if (completed === total) return { status: 'completed' };
  return failed('members', `${total - completed} of ${total} members did not complete.`);
}
