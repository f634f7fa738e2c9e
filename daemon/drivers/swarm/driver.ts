import { setImmediate as yieldToLoop } from 'node:timers/promises';
import { messageOf } from '../../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { shortfallOf } from '../../../shared/domain/swarm.ts';
import { isBuildGone } from '../../../shared/node/build.ts';
import type { SwarmPlan } from '../../journal/agent-files.ts';
import { waitingIn } from '../../journal/roster.ts';
import { Admission, type MemberEnd } from '../../runtime/admission.ts';
import { enforceBudgets } from '../../runtime/budget.ts';
import type { Driver, Turn } from '../../runtime/turn.ts';
import { UPGRADED } from '../../runtime/upgrade.ts';
import { endMember, missedPrompt, planOf, recordOf } from './members.ts';
import { reportOnSwarm } from './report.ts';
import { startMember } from './start-member.ts';

/** A swarm's turn runs each member that has not completed, a few at a time. */
export const swarmDriver: Driver = {
  // Its own `timeoutMs` option is for its members. One that a person starts may take as long as it needs.
  timeoutMs: ({ isRoot }, limits) => (isRoot ? Infinity : limits.swarmTimeoutMs),

  async run(turn) {
    const admission = new Admission(turn);
    turn.show('waiting');
    await startAll(turn, admission).catch((error) => turn.stop(failed('crash', messageOf(error))));
    await admission.drained();
    turn.stop(outcomeOf(turn));
    return null;
  },

  async recover({ registry }, swarm) {
    const { ids, states } = swarm.history.roster;
    for (const [index, state] of states) {
      if (state !== 'running') continue;
      if (await missedPrompt(registry, swarm, index)) endMember(swarm, index, undefined, 'It was not started.');
      else endMember(swarm, index, await recordOf(registry, ids.get(index)));
    }
    return null;
  },

  report: (registry, { id }, reader) => registry.use(id, (swarm) => reportOnSwarm(registry, swarm, reader)),
};

async function startAll(turn: Turn, admission: Admission): Promise<void> {
  const { roster } = turn.agent.history;
  const plan = await planOf(turn.agent);
  // New ones first, then the longest untried, so that items which always fail cannot keep the rest from their turn.
  const fresh = waitingIn(roster).filter((index) => !roster.ids.has(index));
  const tried = [...roster.ids.keys()].filter((index) => !roster.states.has(index));
  for (const index of [...fresh, ...tried]) {
    await admission.room(turn.hasModel ? turn.model : undefined, roster.total - roster.states.size - 1);
    // Or each of the rest would be refused in turn.
    enforceBudgets(turn);
    turn.signal.throwIfAborted();
    // Those that run stop by themselves, once they have the replies that are paid for.
    if (isBuildGone()) return;
    await runMember(turn, plan, index, admission);
    await yieldToLoop();
  }
}

async function runMember(turn: Turn, plan: SwarmPlan, index: number, admission: Admission): Promise<void> {
  const onEnd = (end: MemberEnd) =>
    typeof end === 'string' ? endMember(turn.agent, index, undefined, end) : endMember(turn.agent, index, end);
  try {
    const member = await startMember(turn, plan, index);
    if (member) void admission.admit(member, onEnd);
  } catch (error) {
    // An earlier agent that is damaged, removed or busy fails alone. Failing to make a new one would befall the rest too.
    const id = turn.agent.history.roster.ids.get(index) ?? plan.resumes[index - plan.items.length]?.id;
    if (id === undefined || turn.signal.aborted) throw error;
    turn.agent.write({ type: 'member.started', index, id });
    onEnd(messageOf(error));
    admission.countEnd(messageOf(error));
  }
}

function outcomeOf({ agent: { record } }: Turn): Outcome {
  const { total = 0, completed = 0 } = record.members ?? {};
  if (completed === total) return { status: 'completed' };
  if (isBuildGone()) return UPGRADED;
  return failed('members', shortfallOf({ total, completed }));
}
