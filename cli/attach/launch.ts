// What `run`, `resume` and `fork` share: start a turn, then stay with it or leave it.
import { resolve } from 'node:path';
import { currentCaller } from '../../shared/client/caller.ts';
import type { Connection } from '../../shared/client/connection.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import { toned } from '../../shared/view/text.ts';
import { withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { print, printJson } from '../terminal/output.ts';
import { reportOutcome } from './outcome.ts';
import { showProgress } from './progress.ts';
import { onSignals } from './signals.ts';
import { waitOrDetach } from './wait.ts';

export interface LaunchFlags extends Omit<RunOptions, 'timeoutMs' | 'detached'> {
  timeout?: number;
  detach?: boolean;
  quiet?: boolean;
  json?: boolean;
}

interface Common {
  caller: Caller;
  options: RunOptions;
  watch: boolean;
}

/** Starts a turn with `begin`, and gives the exit code. */
export async function launch(
  { timeout, detach, quiet, json, cwd, ...others }: LaunchFlags,
  begin: (connection: Connection, common: Common) => Promise<AgentRecord>,
): Promise<number> {
  const caller = currentCaller();
  const options = { ...others, cwd: cwd === undefined ? cwd : resolve(cwd), timeoutMs: timeout, detached: detach };
  // Nothing has been started yet, so there is nothing to kill.
  const release = onSignals(['SIGINT'], () => process.exit(EXIT.killed));
  return withDaemon(async (client) => {
    const start = () => {
      release();
      return begin(client, { caller, options, watch: !detach && !quiet });
    };
    if (!detach) return attend(client, start, json);
    const record = await start();
    if (json) printJson(record);
    else print(record.id);
    return EXIT.ok;
  });
}

/** Stays until the agent has ended. Ctrl-C kills it, as soon as its id is known; other signals leave it running. */
async function attend(connection: Connection, start: () => Promise<AgentRecord>, json?: boolean): Promise<number> {
  const progress = await showProgress(connection);
  let interrupts = 0;
  const release = onSignals(['SIGINT'], () => {
    const force = ++interrupts > 1;
    progress.log(toned('warn', force ? 'Killing by force.' : 'Killing. Press Ctrl-C again to force.'));
    // What fails here also fails the wait below, which reports it.
    started.then(({ id }) => connection.request('kill', { ids: [id], force })).catch(() => {});
  });
  const started = start();
  const ended = await started
    .then(({ id }) => waitOrDetach(connection, id, progress, ['SIGTERM', 'SIGHUP']))
    .finally(() => {
      progress.close();
      release();
    });
  const exitCode = reportOutcome(ended, json);
  return interrupts ? EXIT.killed : exitCode;
}
