// What `run`, `swarm`, `resume` and `fork` share: start a turn, then stay with it or leave it.
import { resolve } from 'node:path';
import { currentCaller } from '../../shared/client/caller.ts';
import type { Connection } from '../../shared/client/connection.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import { toned } from '../../shared/view/text.ts';
import { withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { canAsk } from '../terminal/can-ask.ts';
import { print, printJson } from '../terminal/output.ts';
import { createFollower, type Follower, type Kind, type ShowFlags } from './follower.ts';
import { onSignals } from './signals.ts';
import { waitOrDetach } from './wait.ts';

export interface LaunchFlags
  extends ShowFlags,
    Omit<RunOptions, 'timeoutMs' | 'detached' | 'schema' | 'swarmMode' | 'agentFiles'> {
  agentFile?: string[];
  timeout?: number;
  detach?: boolean;
  /** A file's path. */
  schema?: string;
  swarm?: boolean;
}

interface Common {
  caller: Caller;
  options: RunOptions;
  watch: boolean;
}

/** Starts a turn with `begin`, and gives the exit code. */
export async function launch(
  kind: Kind,
  flags: LaunchFlags,
  begin: (connection: Connection, common: Common) => Promise<AgentRecord>,
): Promise<number> {
  const { detach, quiet, json } = flags;
  const caller = currentCaller();
  const options = await runOptionsOf(flags);
  // Nothing has been started yet, so there is nothing to kill.
  const release = onSignals(['SIGINT'], () => process.exit(EXIT.killed));
  return withDaemon(async (client) => {
    const start = (watch: boolean) => {
      release();
      return begin(client, { caller, options, watch });
    };
    if (!detach) return attend(client, await createFollower(kind, client, { quiet, json }), start);
    const record = await start(false);
    if (json) printJson(record);
    else print(record.id);
    return EXIT.ok;
  });
}

export async function runOptionsOf(flags: LaunchFlags): Promise<RunOptions> {
  const { timeout, detach, quiet, json, cwd, schema, swarm, agentFile, ...others } = flags;
  return {
    ...others,
    cwd: cwd === undefined ? cwd : resolve(cwd),
    agentFiles: agentFile,
    timeoutMs: timeout,
    detached: detach,
    onAsk: others.onAsk ?? (detach || canAsk() ? 'wait' : 'deny'),
    schema: schema === undefined ? schema : await (await import('../schema.ts')).readSchema(schema),
    swarmMode: swarm ? 'task' : undefined,
  };
}

/** Stays until the agent or swarm has ended. Ctrl-C kills it, as soon as its id is known; other signals leave it running. */
async function attend(
  connection: Connection,
  follower: Follower,
  start: (watch: boolean) => Promise<AgentRecord>,
): Promise<number> {
  const { progress } = follower;
  let interrupts = 0;
  const release = onSignals(['SIGINT'], () => {
    const force = ++interrupts > 1;
    progress.log(toned('warn', force ? 'Killing by force.' : 'Killing. Press Ctrl-C again to force.'));
    // What fails here also fails the wait below, which reports it.
    started.then(({ id }) => connection.request('kill', { ids: [id], force })).catch(() => {});
  });
  const started = start(follower.watches);
  const ended = await started
    .then((record) => waitOrDetach(follower, record, ['SIGTERM', 'SIGHUP']))
    .finally(() => {
      progress.close();
      release();
    });
  const exitCode = follower.report(ended);
  return interrupts ? EXIT.killed : exitCode;
}
