import { failed, isRunning } from '../../shared/domain/record.ts';
import { configSchema } from '../config/schema.ts';
import { endTurn } from '../drivers/agent/ending.ts';
import { settleMembers } from '../drivers/swarm/members.ts';
import type { Agent } from '../journal/agent.ts';
import type { Services } from './services.ts';

export const INTERRUPTED = failed('interrupted', 'The daemon stopped while it was running.');

/** With no run there are no settings, so no window is known. Compaction makes room where this is too much. */
const REPORTS_CHARS = 100_000;

/** Ends, as interrupted, whatever the last daemon left running. Nothing starts again by itself. */
export async function recover({ registry, log }: Services): Promise<void> {
  const marked = new Set(await registry.catalog.markedRunning());

  async function recoverId(id: string): Promise<void> {
    if (!marked.delete(id)) return;
    try {
      await registry.use(id, recoverAgent);
    } catch (error) {
      log.warn({ id, err: error }, 'could not recover an agent');
      registry.postpone(id, recoverAgent);
    }
  }

  async function recoverAgent(agent: Agent): Promise<void> {
    // Children first, so that their parent's open calls are answered with how they ended.
    const { tasks, roster } = agent.history;
    for (const id of [...tasks.keys(), ...roster.ids.values()]) await recoverId(id);
    agent.restoreDerived();
    if (!isRunning(agent.record)) return;
    await settleMembers(registry, agent);
    await endTurn(registry, agent, INTERRUPTED, [], {
      resultChars: configSchema.parse({}).limits.summaryMaxChars,
      totalChars: REPORTS_CHARS,
    });
    log.info({ id: agent.id }, 'marked as interrupted');
  }

  for (const id of marked) await recoverId(id);
}
