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
import { canAsk, inform, print, printErrorIfJson, printJson } from '../terminal/output.ts';
import { withEvents } from './events.ts';
import { agentReporter, type OutputFlags, queueReporter, type Reporter, swarmReporter } from './reporters.ts';

interface WaitFlags extends OutputFlags {
  events?: boolean;
}

export interface LaunchFlags
  extends WaitFlags,
    Omit<RunOptions, 'timeoutMs' | 'detached' | 'schema' | 'swarmMode' | 'agentFiles' | 'protect'> {
  agentFile?: string[];
  timeout?: number;
  detach?: boolean;
  killOnExit?: boolean;
  /** A file's path. */
  schema?: string;
  swarm?: boolean;
  protect?: string[] | false;
}

export interface Common {
  caller: Caller;
  options: RunOptions;
  watch: boolean;
  killOnExit?: boolean;
}

const REPORTERS = {
  agent: agentReporter,
  swarm: swarmReporter,
  merge: queueReporter,
  workflow: agentReporter,
  shell: agentReporter,
};

async function reporterFor(kind: NodeKind, connection: Connection, flags: WaitFlags): Promise<Reporter> {
  const reporter = await REPORTERS[kind](connection, flags);
  return flags.events ? withEvents(connection, reporter) : reporter;
}

/** Starts a turn with `begin`, and gives the exit code. */
export async function launch(
  kind: NodeKind,
  flags: LaunchFlags,
  begin: (connection: Connection, common: Common) => Promise<AgentRecord>,
): Promise<number> {
  const { detach, json, killOnExit } = flags;
  const caller = currentCaller();
  const options = await runOptionsOf(flags);
  // Nothing has been started yet, so there is nothing to kill.
  const release = onSignals(['SIGINT'], () => process.exit(EXIT.killed));
  return withDaemon(async (client) => {
    const start = (watch: boolean) => {
      release();
      return begin(client, { caller, options, watch, killOnExit });
    };
    if (!detach) return runAttached(client, await reporterFor(kind, client, flags), start, killOnExit);
    const record = await start(false);
    if (json) printJson(record);
    else print(record.id);
    return EXIT.ok;
  });
}

export async function runOptionsOf(flags: LaunchFlags): Promise<RunOptions> {
  const { timeout, detach, quiet, json, events, killOnExit, cwd, schema, swarm, agentFile, protect, ...others } = flags;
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

/** Ctrl-C kills the agent or swarm, as soon as its id is known. Other signals do so only with `killOnExit`. */
async function runAttached(
  connection: Connection,
  reporter: Reporter,
  start: (watch: boolean) => Promise<AgentRecord>,
  killOnExit = false,
): Promise<number> {
  const { progress } = reporter;
  const others: NodeJS.Signals[] = ['SIGTERM', 'SIGHUP'];
  let interrupts = 0;
  const release = onSignals(['SIGINT', ...(killOnExit ? others : [])], (signal) => {
    const force = ++interrupts > 1;
    const hint = signal === 'SIGINT' ? ' Press Ctrl-C again to force.' : '';
    progress.log(toned('warn', force ? 'Killing by force.' : `Killing.${hint}`));
    // What fails here also fails the wait below, which reports it.
    started.then(({ id }) => connection.request('kill', { ids: [id], force })).catch(() => {});
  });
  const started = start(reporter.needsEvents);
  const ended = await started
    .then((record) => waitOrDetach(connection, reporter, record, killOnExit ? [] : others))
    .finally(() => {
      progress.close();
      release();
    });
  const exitCode = reporter.report(ended);
  return interrupts ? EXIT.killed : exitCode;
}

/** Waits for an agent or a swarm that was started earlier. Every signal leaves it running. */
export function attach(id: string, flags: WaitFlags): Promise<number> {
  return withDaemon(async (daemon) => {
    const record = await daemon.request('show', { id });
    const reporter = await reporterFor(record.kind, daemon, flags);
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
    const message = `Detached, and the ${record.kind} goes on. To collect its result: agentd wait ${record.id}`;
    inform(message);
    printErrorIfJson(message, 'detached', exitCodeOfSignal(signal));
    process.exit(exitCodeOfSignal(signal));
  });
  void showRequests(connection, record.id, async (request, closed) => {
    if (canAsk())
      return (await import('./ask-in-place.ts')).askInPlace(connection, request, record.id, progress, closed);
    const { agentId, summary } = request;
    progress.log([toned('warn', `${agentId} is waiting for you: `), `${summary}. See: agentd approvals`]);
  });
  return reporter.wait(record).finally(release);
}
