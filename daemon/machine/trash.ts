// Deletes large folders without anybody waiting. A rename takes one out of use at once, and what a crash leaves in the
// home's trash goes when the next daemon empties that.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { basename } from 'node:path';
import { atMost, inLanes, serializer } from '../../shared/domain/async.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { trashPath } from '../../shared/node/home.ts';
import { type Program, runProgram } from './program.ts';

const DELETE_TIMEOUT_MS = 600_000;
/** A million files must not pass through the event loop. Nothing can be deleted from a read-only folder. */
const DELETE = 'rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }';
const MAX_AT_ONCE = 500;
/** Deleting is the kernel's work, of which one process gets one core. */
const PROCESSES = Math.min(4, availableParallelism());
/** All that is thrown away within this time is deleted together. */
const GATHER_MS = 1000;
const AT_STOP_MS = 10_000;

interface Owner {
  home: string;
  markVariable: string;
}

const inOrder = serializer();
const over = new AbortController();
let gathering: NodeJS.Timeout | undefined;

export async function deleteFolders({ markVariable }: Owner, folders: string[]): Promise<void> {
  const argv: Program['argv'] = ['/bin/sh', '-c', DELETE, 'sh', ...folders];
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const ran = await runProgram(
    { markVariable, closing: over.signal },
    { argv, cwd: '/', env, owner: 'delete', timeoutMs: DELETE_TIMEOUT_MS },
  );
  if (ran.code !== 0) throw cannotDelete(folders.find(existsSync));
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
    const size = Math.min(MAX_AT_ONCE, Math.ceil(folders.length / PROCESSES));
    const shares: string[][] = [];
    while (folders.length > 0) shares.push(folders.splice(0, size));
    const empty = (share: string[]) =>
      deleteFolders(owner, share).then(
        () => [],
        () => share.filter(existsSync),
      );
    return (await inLanes(PROCESSES, shares, empty)).flat();
  });

/** For a daemon that is stopping. What takes too long is left to the next. */
export async function closeTrash(owner: Owner): Promise<void> {
  const emptying = emptyTrash(owner);
  await atMost(AT_STOP_MS, emptying);
  over.abort();
  await emptying;
}
