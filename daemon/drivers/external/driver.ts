// An external agent's turn: another product's program does the work, and is spoken to in the Agent Client Protocol.
import { once } from 'node:events';
import { totalmem } from 'node:os';
import { atMost } from '../../../shared/domain/async.ts';
import type { Outcome } from '../../../shared/domain/record.ts';
import { checkBuild } from '../../../shared/node/build.ts';
import { SlotClaim } from '../../runtime/slots.ts';
import { rollBack, windDown } from '../../runtime/supervise.ts';
import { readerOf } from '../../runtime/tasks.ts';
import type { Driver, Turn } from '../../runtime/turn.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { attachIdleWorker } from '../../runtime/worker.ts';
import { agentDriver } from '../agent/driver.ts';
import { closeConversation } from '../agent/ending.ts';
import type { Conversation } from './conversation.ts';

/** What the largest of the presets takes. */
const BYTES_EACH = 600 * 2 ** 20;
/** A program that is ended at once after its answer may not have saved its session. */
const CLOSE_MS = 2000;

/** In half of the memory, which leaves the rest to their builds and tests. */
export const externalsThatFit = (): number =>
  Math.max(1, Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2 / BYTES_EACH));

export const externalDriver: Driver = {
  ...agentDriver([]),

  async run(turn) {
    const place = new SlotClaim(turn.services.externalSlots, turn.signal);
    try {
      const conversation = await turn.heldUp('queued', null, prepare(turn, place)).catch(async (error: unknown) => {
        stopIfUpgraded(turn);
        if (!turn.signal.aborted) throw await rollBack(turn, error);
      });
      if (conversation && !turn.signal.aborted) await workUntilStopped(turn, conversation);
      await windDown(turn, conversation?.hasFinished ?? false);
      conversation?.drop();
    } finally {
      place.leave();
    }
    return closeConversation(turn.services, turn.agent, turn.outcome as Outcome, readerOf(turn.run, 0), turn.output);
  },
};

/** The worker runs the turn's check and set-up command. */
async function prepare(turn: Turn, place: SlotClaim): Promise<Conversation> {
  const taking = place.take(turn.agent.record.swarmId ? 'swarm' : 'single');
  await turn.heldUp('queued', 'for limits.max_external_agents', taking);
  await turn.takeSlot();
  checkBuild();
  for (const plugin of turn.plugins) await plugin.enter?.();
  const [{ Conversation }] = await Promise.all([import('./conversation.ts'), attachIdleWorker(turn)]);
  return new Conversation(turn);
}

async function workUntilStopped(turn: Turn, conversation: Conversation): Promise<void> {
  const stopped = once(turn.signal, 'abort');
  void conversation.run();
  await stopped;
  if (conversation.hasFinished) await atMost(CLOSE_MS, conversation.close());
}
