import { execFile } from 'node:child_process';
import { access, constants, realpath, stat } from 'node:fs/promises';
import { delimiter, isAbsolute, join } from 'node:path';
import { isInside } from '../../../shared/node/paths.ts';

const TRIAL_TIMEOUT_MS = 10_000;
/** How long a failure is cached. The user may change the system's settings so that it works. */
const FAILURE_KEPT_MS = 30_000;

/** Root keeps its access to files, which a read-only mount still limits. It loses the power to change mounts. */
const ROOT_KEEPS = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN'];

/** A read-only system, with its own devices and processes. No --die-with-parent: `command &` outlives its shell. */
export const BASE_ARGUMENTS = [
  ...'--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc --cap-drop ALL'.split(' '),
  ...(process.getuid?.() === 0 ? ROOT_KEEPS.flatMap((name) => ['--cap-add', name]) : []),
];

export interface Bubblewrap {
  path: string;
  /** Its error from a trial run, or null if it works. */
  failure: string | null;
}

const trials = new Map<string, Promise<string | null>>();

/** The first on `searchPath` that works, else the first. One in `writable` may have been planted, and is never run. */
export async function findBubblewrap(searchPath: string, writable: string[]): Promise<Bubblewrap | null> {
  const folders = searchPath.split(delimiter).filter((folder) => isAbsolute(folder));
  const programs = await Promise.all(folders.map((folder) => programIn(folder).catch(() => null)));
  let broken: Bubblewrap | null = null;
  for (const program of programs) {
    if (!program?.places.every((place) => !writable.some((folder) => isInside(folder, place)))) continue;
    const found = { path: program.path, failure: await tryOnce(program.path, program.version) };
    if (found.failure === null) return found;
    broken ??= found;
  }
  return broken;
}

async function programIn(folder: string) {
  const path = await realpath(join(folder, 'bwrap'));
  await access(path, constants.X_OK);
  return { path, places: [folder, await realpath(folder), path], version: `${path} ${(await stat(path)).ctimeMs}` };
}

function tryOnce(path: string, version: string): Promise<string | null> {
  const trial =
    trials.get(version) ??
    new Promise((resolve) => {
      const options = { env: {}, cwd: '/', timeout: TRIAL_TIMEOUT_MS, killSignal: 'SIGKILL' as const };
      execFile(path, [...BASE_ARGUMENTS, '/bin/sh', '-c', ':'], options, (error, _, stderr) => {
        if (error) setTimeout(() => trials.delete(version), FAILURE_KEPT_MS).unref();
        resolve(error ? stderr.trim() || 'it failed without a word' : null);
      });
    });
  trials.set(version, trial);
  return trial;
}
