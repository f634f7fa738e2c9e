// Deletes folders that may be large, now or without anybody waiting. A rename takes one out of use at once, and what a
// crash leaves in the home's trash goes when the next daemon empties that.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { existsSync, lstatSync } from 'node:fs';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { basename } from 'node:path';
import { atMost, serializer } from '../../shared/domain/async.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { trashPath } from '../../shared/node/home.ts';
import { type Program, runProgram } from './program.ts';

const DELETE_TIMEOUT_MS = 600_000;
/**
 * A million files must not pass through the event loop. Nothing can be deleted from a read-only folder, and chmod would
 * follow a link that it is given.
 */
const DELETE = `rm -rf -- "$@" 2>/dev/null && exit
for path do [ -L "$path" ] || [ ! -d "$path" ] || chmod -R u+rwX -- "$path"; done
rm -rf -- "$@"`;
const MAX_AT_ONCE = 500;
/** Deleting is the kernel's work, of which one process gets one core. */
const PROCESSES = Math.min(4, availableParallelism());
/** All that is thrown away within this time is deleted together. */
const GATHER_MS = 1000;
const AT_STOP_MS = 10_000;

export interface Deleter {
  markVariable: string;
}

interface Owner extends Deleter {
  home: string;
}

const inOrder = serializer();
const over = new AbortController();
setMaxListeners(0, over.signal);
let gathering: NodeJS.Timeout | undefined;

/** Unlike `existsSync`, it also finds a link that leads nowhere. */
const isThere = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/** Takes files and links too. What is not there costs no process, and what cannot be deleted does not spare the rest. */
export async function deleteFolders({ markVariable }: Deleter, folders: string[]): Promise<void> {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const waiting = folders.filter(isThere);
  let hasFailed = false;
  while (waiting.length > 0) {
    const argv: Program['argv'] = ['/bin/sh', '-c', DELETE, 'sh', ...waiting.splice(0, MAX_AT_ONCE)];
    const ran = await runProgram(
      { markVariable, closing: over.signal },
      { argv, cwd: '/', env, owner: 'delete', timeoutMs: DELETE_TIMEOUT_MS },
    );
    hasFailed ||= ran.code !== 0;
  }
  if (hasFailed) throw cannotDelete(folders.find(isThere));
}

export const cannotDelete = (folder?: string): AgentdError =>
  new AgentdError('unavailable', `${folder} could not be deleted. Delete it yourself.`);

/** Once this resolves, they are no longer where they were. In the trash, the name of each begins with its own and a dot. */
export async function throwAway(owner: Owner, folders: string[]): Promise<void> {
  for (const folder of folders.filter(existsSync)) {
    try {
      await mkdir(trashPath(owner.home), { recursive: true, mode: 0o700 });
      await rename(folder, trashPath(owner.home, `${basename(folder)}.${randomUUID()}`));
    } catch {
      // It is on another file system, or the disk is full.
      await deleteFolders(owner, [folder]);
    }
    gathering ??= setTimeout(() => {
      gathering = undefined;
      void emptyTrash(owner);
    }, GATHER_MS).unref();
  }
}

/** Deletes all that is in it now, and gives the paths of what stays. The next to empty it tries those again. */
export const emptyTrash = (owner: Owner): Promise<string[]> =>
  inOrder(async () => {
    const names = await readdir(trashPath(owner.home)).catch(() => []);
    const folders = names.map((name) => trashPath(owner.home, name));
    const size = Math.ceil(folders.length / PROCESSES);
    const shares: string[][] = [];
    while (folders.length > 0) shares.push(folders.splice(0, size));
    const empty = (share: string[]) =>
      deleteFolders(owner, share).then(
        () => [],
        () => share.filter(existsSync),
      );
    return (await Promise.all(shares.map(empty))).flat();
  });

/** For a daemon that is stopping. What takes too long is left to the next. */
export async function closeTrash(owner: Owner): Promise<void> {
  const emptying = emptyTrash(owner);
  await atMost(AT_STOP_MS, emptying);
  over.abort();
  await emptying;
}
