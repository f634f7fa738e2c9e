// A daemon loads code and starts workers from its package for as long as it runs, so it has to notice when that is replaced.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { AgentdError, errnoOf } from '../domain/errors.ts';
import { BUILD_ID_PATH, isSource, packagePath } from './package.ts';

const FOLDER = packagePath('dist');

export const BUILD_IS_GONE =
  "The daemon's own files were upgraded, rebuilt or removed after it started. Run `agentd restart`; agents that were interrupted can then be resumed.";

/** `stamp` is of the last time that it was found whole. */
let own: { id: string; files: string[]; stamp?: string } | undefined;

/** Takes the build that is on the disk now as this process's own. */
export function rememberBuild(): void {
  if (isSource) return;
  // Saved bytecode is not needed, and its names depend on the Node that built it.
  const files = readdirSync(FOLDER).filter((name) => !name.endsWith('.cache'));
  own = { id: readFileSync(BUILD_ID_PATH, 'utf8'), files };
}

/** Whether that build, or the Node that runs it, is no longer there. The same code, built or installed again, still is. */
export function isBuildGone(): boolean {
  if (!own) return false;
  try {
    const stamp = [FOLDER, BUILD_ID_PATH, process.execPath].map(stampOf).join();
    if (stamp === own.stamp) return false;
    const isWhole =
      readFileSync(BUILD_ID_PATH, 'utf8') === own.id && own.files.every((name) => existsSync(`${FOLDER}/${name}`));
    if (isWhole) own.stamp = stamp;
    return !isWhole;
  } catch (error) {
    // Any other failure, such as too many open files, says nothing about the build.
    return errnoOf(error) === 'ENOENT';
  }
}

export function checkBuild(): void {
  if (isBuildGone()) throw new AgentdError('version', BUILD_IS_GONE);
}

function stampOf(path: string): string {
  const { ino, ctimeMs } = statSync(path);
  return `${ino} ${ctimeMs}`;
}
