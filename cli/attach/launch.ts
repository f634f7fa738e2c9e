// Starts a turn and waits for it, for `run`, `swarm`, `workflow run`, `resume`, `fork`, `merge --commit` and `wait`.
import { resolve } from 'node:path';
import { currentCaller } from '../../shared/client/caller.ts';
import type { Connection } from '../../shared/client/connection.ts';
import { showRequests } from '../../shared/client/requests.ts';
import { type AgentRecord, isRunning, type NodeKind } from '../../shared/domain/record.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import { toned } from '../../shared/view/text.ts';
import { withDaemon } from '../daemon.ts';
import { EXIT, exitCodeOfSignal, onSignals } from '../exit-codes.ts';
import { canAsk, inform, print, printJson } from '../terminal/output.ts';
import { agentReporter, type OutputFlags, queueReporter, type Reporter, swarmReporter } from './reporters.ts';

export interface LaunchFlags
  extends OutputFlags,
    Omit<RunOptions, 'timeoutMs' | 'detached' | 'schema' | 'swarmMode' | 'agentFiles' | 'protect'> {
  agentFile?: string[];
  timeout?: number;
  detach?: boolean;
  /** A file's path. */
  schema?: string;
  swarm?: boolean;
  protect?: string[] | false;
}

interface Common {
  caller: Caller;
  options: RunOptions;
  watch: boolean;
}

const REPORTERS = {
  agent: agentReporter,
  swarm: swarmReporter,
  merge: queueReporter,
  workflow: agentReporter,
  shell: agentReporter,
};

/** Starts a turn with `begin`, and gives the exit code. */
export async function launch(
  kind: NodeKind,
  flags: LaunchFlags,
  begin: (connection: Connection, common: Common) => Promise<AgentRecord>,
): Promise<number> {
  const { detach, json } = flags;
  const caller = currentCaller();
  const options = await runOptionsOf(flags);
  // Nothing has been started yet, so there is nothing to kill.
  const release = onSignals(['SIGINT'], () => process.exit(EXIT.killed));
  return withDaemon(async (client) => {
    const start = (watch: boolean) => {
      release();
      return begin(client, { caller, options, watch });
    };
    if (!detach) return runAttached(client, await REPORTERS[kind](client, flags), start);
    const record = await start(false);
    if (json) printJson(record);
    else print(record.id);
    return EXIT.ok;
  });
}

export async function runOptionsOf(flags: LaunchFlags): Promise<RunOptions> {
  const { timeout, detach, quiet, json, cwd, schema, swarm, agentFile, protect, ...others } = flags;
  return {
    ...others,
    cwd: cwd === undefined ? cwd : resolve(cwd),
    agentFiles: agentFile,
    protect: protect === false ? [] : protect,
    timeoutMs: timeout,
    detached: detach,
    onAsk: others.onAsk ?? (detach || canAsk() ? 'wait' : 'deny'),
    schema: schema === undefined ? schema : await (await import('../input-files.ts')).readSchema(schema),
    swarmMode: swarm ? 'task' : undefined,
  };
}

/** Ctrl-C kills the agent or swarm, as soon as its id is known. Other signals leave it running. */
async function runAttached(
  connection: Connection,
  reporter: Reporter,
  start: (watch: boolean) => Promise<AgentRecord>,
): Promise<number> {
  const { progress } = reporter;
  let interrupts = 0;
  const release = onSignals(['SIGINT'], () => {
    const force = ++interrupts > 1;
    progress.log(toned('warn', force ? 'Killing by force.' : 'Killing. Press Ctrl-C again to force.'));
    // What fails here also fails the wait below, which reports it.
    started.then(({ id }) => connection.request('kill', { ids: [id], force })).catch(() => {});
  });
  const started = start(reporter.needsEvents);
  const ended = await started
    .then((record) => waitOrDetach(connection, reporter, record, ['SIGTERM', 'SIGHUP']))
    .finally(() => {
      progress.close();
      release();
    });
  const exitCode = reporter.report(ended);
  return interrupts ? EXIT.killed : exitCode;
}

/** Waits for an agent or a swarm that was started earlier. Every signal leaves it running. */
export function attach(id: string, flags: OutputFlags): Promise<number> {
  return withDaemon(async (daemon) => {
    const record = await daemon.request('show', { id });
    const reporter = await REPORTERS[record.kind](daemon, flags);
    const [ended] = await Promise.all([
      waitOrDetach(daemon, reporter, record, ['SIGINT', 'SIGTERM', 'SIGHUP']),
      reporter.needsEvents && isRunning(record) ? daemon.request('watch', { id: record.id }) : null,
    ]).finally(() => reporter.progress.close());
    return reporter.report(ended);
  });
}

/** Waits for the end, and asks the person for what the agents need. One of `signals` ends this process instead. */
function waitOrDetach(connection: Connection, reporter: Reporter, record: AgentRecord, signals: NodeJS.Signals[]) {
  const { progress } = reporter;
  const release = onSignals(signals, (signal) => {
    progress.close();
    inform(`Detached, and the ${record.kind} goes on. To collect its result: agentd wait ${record.id}`);
    process.exit(exitCodeOfSignal(signal));
  });
  void showRequests(connection, record.id, async (request, closed) => {
    if (canAsk()) return (await import('./ask-in-place.ts')).askInPlace(connection, request, progress, closed);
    const { agentId, summary } = request;
    progress.log([toned('warn', `${agentId} is waiting for you: `), `${summary}. See: agentd approvals`]);
  });
  return reporter.wait(record).finally(release);
}
