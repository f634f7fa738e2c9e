import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { trustedPrograms } from '../../../shared/node/trusted-programs.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';

const TRIAL_TIMEOUT_MS = 10_000;
/** How long a failure is cached. The user may change the system's settings so that it works. */
const FAILURE_KEPT_MS = 30_000;

/** Root keeps its access to files, which a read-only mount still limits. It loses the power to change mounts. */
const ROOT_KEEPS = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN'];
/** Root needs no capability to change the kernel's settings, such as those of a network that another agent gets next. */
const FOR_ROOT = [...ROOT_KEEPS.flatMap((name) => ['--cap-add', name]), '--ro-bind', '/proc/sys', '/proc/sys'];

/** A read-only system, with its own devices and processes. No --die-with-parent: `command &` outlives its shell. */
export const BASE_ARGUMENTS = [
  ...'--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc --cap-drop ALL'.split(' '),
  ...(process.getuid?.() === 0 ? FOR_ROOT : []),
];

/** Root makes a namespace by its own powers, and anyone else needs a user namespace to own it. */
export const OWNING_NAMESPACES = process.getuid?.() === 0 ? [] : (['user'] as const);
const UNSHARE_NETWORK = [...OWNING_NAMESPACES, 'net'].map((kind) => `--unshare-${kind}`);

export interface Bubblewrap {
  path: string;
  /** The program by which a command enters its agent's network. */
  nsenter: string;
  /** Its error from a trial run, or null if it works. */
  failure: string | null;
}

const trials = new Map<string, Promise<string | null>>();

/** The first on the PATH that works, else the first. One that an agent may have planted is never run. */
export async function findBubblewrap(searchPath: string, writable: string[]): Promise<Bubblewrap | null> {
  const [nsenter = ''] = trustedPrograms('nsenter', { PATH: `${searchPath}:/usr/bin:/bin` });
  let broken: Bubblewrap | null = null;
  for (const path of trustedPrograms('bwrap', { PATH: searchPath }).map(resolved)) {
    const file = statSync(path, { throwIfNoEntry: false });
    // These may be places where no agent has worked yet.
    if (!file || writable.some((place) => isInside(place, path))) continue;
    const failure = nsenter ? await tryOnce(path, `${path} ${file.ctimeMs}`) : 'it needs nsenter too, from util-linux';
    const found = { path, nsenter, failure };
    if (found.failure === null) return found;
    broken ??= found;
  }
  return broken;
}

function tryOnce(path: string, version: string): Promise<string | null> {
  const trial =
    trials.get(version) ??
    new Promise((resolve) => {
      const options = { env: {}, cwd: '/', timeout: TRIAL_TIMEOUT_MS, killSignal: 'SIGKILL' as const };
      execFile(path, [...BASE_ARGUMENTS, ...UNSHARE_NETWORK, '/bin/sh', '-c', ':'], options, (error, _, stderr) => {
        if (error) setTimeout(() => trials.delete(version), FAILURE_KEPT_MS).unref();
        resolve(error ? stderr.trim() || 'it failed without a word' : null);
      });
    });
  trials.set(version, trial);
  return trial;
}
