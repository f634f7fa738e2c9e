// An agent's turn: find it a worker, wait for the first cause of its end, and leave nothing behind.
import { once } from 'node:events';
import { unlessAborted } from '../../../shared/domain/async.ts';
import type { Outcome } from '../../../shared/domain/record.ts';
import { checkBuild } from '../../../shared/node/build.ts';
import type { DaemonLink, Loop } from '../../../shared/protocol/link.ts';
import type { Handlers } from '../../../shared/protocol/peer.ts';
import { configSchema } from '../../config/schema.ts';
import { roomOf } from '../../runtime/model.ts';
import { rollBack, windDown } from '../../runtime/supervise.ts';
import { readerOf } from '../../runtime/tasks.ts';
import type { ToolSource } from '../../runtime/tool.ts';
import type { Driver, Turn } from '../../runtime/turn.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { startWorker } from '../../runtime/worker.ts';
import { closeConversation, isReadByModel } from './ending.ts';
import { reportOnAgent } from './report.ts';
import { noteEndedCommands } from './running-commands.ts';
import { serveWorker } from './serve-worker.ts';
import { toolboxOf } from './toolbox.ts';

/** With no run there are no settings, so no window is known. Compaction makes room where this is too much. */
const RECOVERY_REPORT_CHARS = 100_000;

export const agentDriver = (toolSources: ToolSource[]): Driver => ({
  timeoutMs: ({ history, isRoot }, limits) =>
    history.options.timeoutMs ?? (isRoot ? limits.rootTimeoutMs : limits.subagentTimeoutMs),

  async run(turn) {
    const isWorkerSound = await workUntilStopped(turn, toolSources);
    await noteEndedCommands(turn);
    await windDown(turn, isWorkerSound);
    const reader = readerOf(turn.run, turn.lease ? roomOf(turn) : 0);
    return closeConversation(turn.services, turn.agent, turn.outcome as Outcome, reader, turn.output);
  },

  recover: (services, agent, outcome) =>
    closeConversation(services, agent, outcome, {
      resultChars: configSchema.parse({}).limits.summaryMaxChars,
      totalChars: RECOVERY_REPORT_CHARS,
    }),

  report: async (_registry, record, reader) => reportOnAgent(record, reader),
});

/** Resolves once the turn is stopped, to whether its worker got there by itself. */
async function workUntilStopped(turn: Turn, toolSources: ToolSource[]): Promise<boolean> {
  let hasFinished = false;
  let handlers: Handlers<DaemonLink> | undefined;
  try {
    const finding = findWorker(turn, toolSources, () => (hasFinished = true));
    handlers = await turn.heldUp('queued', null, finding);
  } catch (error) {
    stopIfUpgraded(turn);
    if (!turn.signal.aborted) throw await rollBack(turn, error);
  }
  if (turn.signal.aborted) return false;
  const stopped = once(turn.signal, 'abort');
  const loop = loopOf(turn);
  // Where the worker has nothing to add, the conversation is opened while that wakes.
  const opensHere = loop.opening?.wantsGitContext === false && !turn.processes.remote;
  startWorker(turn, opensHere ? { ...loop, opening: null } : loop);
  if (opensHere) await Promise.allSettled([handlers?.open({ gitContext: '' })]);
  await stopped;
  return hasFinished;
}

async function findWorker(turn: Turn, toolSources: ToolSource[], onFinished: () => void) {
  const { isolation } = turn.agent.record;
  if (isolation !== 'remote') await turn.takeSlot();
  checkBuild();
  for (const plugin of turn.plugins) await plugin.enter?.();
  const toolbox = await unlessAborted(toolboxOf(turn, toolSources), turn.signal);
  const worker = await turn.services.hosts[isolation].acquire(turn.signal, turn);
  const handlers = serveWorker(turn, toolbox, onFinished);
  turn.attach(worker, handlers);
  return handlers;
}

function loopOf({ agent, run }: Turn): Loop {
  const { options, messages, type, firstRequest } = agent.history;
  const { limits } = run.config;
  const isNew = messages.length === 0 || firstRequest === null;
  return {
    opening: isNew ? { wantsGitContext: type.name === 'explore' } : null,
    maxSteps: options.maxSteps ?? limits.maxSteps,
    summaryMinChars: isReadByModel(agent) ? limits.summaryMinChars : 0,
    schema: options.schema,
  };
}
