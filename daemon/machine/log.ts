import { join } from 'node:path';
import { type Logger, multistream, pino } from 'pino';
import roll from 'pino-roll';
import { logsPath } from '../../shared/node/home.ts';

const FILE_SIZE = '10m';
const FILES_KEPT = 4;
const LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'];

export async function openLog(home: string, toStderr: boolean): Promise<Logger> {
  // pino-roll refuses a path with a colon or the like anywhere in it, and a home may have any.
  process.chdir(home);
  const file = await roll({
    file: join(logsPath('.'), 'daemon.log'),
    size: FILE_SIZE,
    limit: { count: FILES_KEPT, removeOtherLogFiles: true },
    mkdir: true,
    sync: true,
    // On a full disk, lines past this are dropped instead of piling up.
    maxLength: 1024 * 1024,
  });
  // A log that cannot be written has nowhere to say so.
  for (const stream of [file, ...(toStderr ? [process.stderr] : [])]) stream.on('error', () => {});
  const level = LEVELS.find((name) => name === process.env.AGENTD_LOG_LEVEL) ?? 'info';
  const destination = toStderr ? multistream([file, process.stderr].map((stream) => ({ level, stream }))) : file;
  return pino({ level, base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, destination);
}
