// An agent as the caller of the delegation tools. Its tasks are in its journal, and it waits for them in the daemon.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { toolError } from '../../../shared/domain/message.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Task } from '../../journal/history.ts';
import { GRACE_MS } from '../../machine/hosts/lease.ts';
import { isOpenToModels } from '../../runtime/external.ts';
import { isTaskRunning, readCommandOutput, readerOf, reportOnNode, reportOnTask } from '../../runtime/tasks.ts';
import { type Call, canUseBackground, type Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { canDelegate, type DelegationTool, describeRecord, type Parent } from './parent.ts';

export const forAgents = (tool: DelegationTool): Tool => ({
  ...tool,
  subjects: (args, { turn }) => tool.subjects?.(args, agentParent(turn)) ?? [],
  offer: (turn) => (tool.offer ? tool.offer(agentParent(turn)) : {}),
  run: (args, call) => tool.run(args, agentParent(call.turn, call)),
});

/** Without a call, it serves only to say what would be possible. */
export function agentParent(turn: Turn, { index = 0, maxChars = 0 }: Partial<Call> = {}): Parent {
  const { services, run, agent } = turn;
  const { tasks, options } = agent.history;
  const reader = readerOf(run, maxChars);
  // A child works where its parent does, and in the same way. Limits are its own, but for the budget over the tree.
  const { cwd, mode, isolation, agentFiles, model } = options;

  async function describe(id: string): Promise<string> {
    const task = ownTask(turn, id);
    const label = `${task.id} (${unframed(task.description)})`;
    if (task.kind === 'command')
      return `${label}: command, ${isTaskRunning(turn, task) ? 'running' : (task.commandStatus ?? 'ended')}`;
    const record = await services.registry.record(task.id).catch(() => undefined);
    return `${label}: ${record ? describeRecord(record) : 'removed'}`;
  }

  return {
    services,
    run,
    node: agent,
    call: { step: agent.record.steps, index },
    defaults: { cwd, mode, isolation, agentFiles, model },
    types: startableTypes(turn),
    permissions: { mode: agent.record.mode },
    canUseBackground: canUseBackground(turn),
    isNotified: true,
    maxChars,
    describe,

    taskIds: async (isActiveOnly) =>
      [...tasks.values()]
        .filter((task) => !isActiveOnly || isTaskRunning(turn, task))
        .map(({ id }) => id)
        .toReversed(),

    async ownAgent(id) {
      if (tasks.get(id)?.kind === 'agent' && services.registry.index.has(id)) return services.registry.record(id);
      const own = [...tasks.values()].filter((task) => task.kind === 'agent' && task.id !== id).slice(-20);
      const choices = own.map((task) => `${task.id} (${task.description})`).join(', ') || 'none';
      throw new AgentdError(
        'unknown',
        `You have no agent "${oneLine(id, 40)}" to resume. Your latest agents: ${choices}.`,
      );
    },

    async resultFor(child, isInBackground) {
      if (isInBackground) return { content: acknowledge(child.agent.record) };
      // Held, so that its result can be counted without reading its files again.
      return services.registry.use(child.agent.id, async ({ id }) => {
        const failure = await turn.waitFor(child.done.then(() => null, messageOf));
        return { ...(failure === null ? await reportOnNode(services, id, reader) : toolError(failure)), reports: [id] };
      });
    },

    async output(id, waitMs) {
      const task = ownTask(turn, id);
      if (waitMs > 0 && isTaskRunning(turn, task)) await turn.waitFor(endOf(turn, task, waitMs));
      if (!isTaskRunning(turn, task)) return reportOnTask(services, agent, task, reader);
      const output =
        task.kind === 'command' && (await readCommandOutput(agent, task.id, Math.min(reader.resultChars, maxChars)));
      return { content: `${await describe(id)}${output ? `\nOutput so far:\n${unframed(output)}` : ''}` };
    },

    async stop(id, outcome) {
      const task = ownTask(turn, id);
      services.turns.get(task.id)?.stop(outcome);
      if (task.kind === 'command') await turn.processes.endCommand(task.id);
      await endOf(turn, task, GRACE_MS * 3);
    },
  };
}

/** None at the depth limit, or for a type that lists none. */
function startableTypes({ agent, run }: Turn): AgentType[] {
  const { subagents } = agent.history.type;
  if (agent.lineage.filter(({ record }) => record.kind === 'agent').length > run.config.limits.maxDepth) return [];
  return [...run.types.values()].filter(
    (type) => isOpenToModels(run, type) && (subagents === '*' ? !canDelegate(type) : subagents.includes(type.name)),
  );
}

function ownTask({ agent }: Turn, id: string): Task {
  const task = agent.history.tasks.get(id.trim());
  if (task) return task;
  const choices = [...agent.history.tasks.keys()].slice(-20).join(', ') || 'none';
  throw new AgentdError('unknown', `You have no task "${oneLine(id, 40)}". Your latest tasks: ${choices}.`);
}

async function endOf(turn: Turn, task: Task, timeoutMs: number): Promise<void> {
  const waiting = new AbortController();
  const signal = AbortSignal.any([waiting.signal, turn.signal]);
  async function commandEnd(): Promise<void> {
    while (isTaskRunning(turn, task)) await once(turn.agent, 'event', { signal });
  }
  await Promise.race([
    turn.services.turns.get(task.id)?.done ?? commandEnd(),
    sleep(timeoutMs, null, { signal }),
  ]).catch(() => {});
  waiting.abort();
}

const acknowledge = ({ id, kind }: AgentRecord): string =>
  [
    `task_id: ${id}`,
    `${kind}_id: ${id}`,
    'status: running_background',
    'automatic_notification: true',
    'next_step: Go on with other work, or end your reply. You will be given its result when it ends, so do not poll.',
    ...(kind === 'agent' ? [`resume_hint: Once it has ended, call Agent with resume="${id}" to follow up.`] : []),
  ].join('\n');
