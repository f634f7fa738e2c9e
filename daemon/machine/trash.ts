// Deletes large folders without anybody waiting. A rename takes one out of use at once, and what a crash leaves in the
// home's trash goes when the next daemon empties that.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename } from 'node:fs/promises';
import { serializer } from '../../shared/domain/async.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { trashPath } from '../../shared/node/home.ts';
import { type Program, runProgram } from './program.ts';

const DELETE_TIMEOUT_MS = 600_000;
/** A million files must not pass through the event loop. Nothing can be deleted from a read-only folder. */
const DELETE = 'rm -rf -- "$@" 2>/dev/null || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }';
const MAX_AT_ONCE = 500;

interface Owner {
  home: string;
  markVariable: string;
  closing: AbortSignal;
}

const inOrder = serializer();

export async function deleteFolders(owner: Owner, folders: string[]): Promise<void> {
  const argv: Program['argv'] = ['/bin/sh', '-c', DELETE, 'sh', ...folders];
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const ran = await runProgram(owner, { argv, cwd: '/', env, owner: 'delete', timeoutMs: DELETE_TIMEOUT_MS });
  if (ran.code !== 0)
    throw new AgentdError('unavailable', `${folders.find(existsSync)} could not be deleted. Delete it yourself.`);
}

/** Once this resolves, they are no longer where they were. */
export async function throwAway(owner: Owner, folders: string[]): Promise<void> {
  for (const folder of folders.filter(existsSync))
    await mkdir(trashPath(owner.home), { recursive: true, mode: 0o700 })
      .then(() => rename(folder, trashPath(owner.home, randomUUID())))
      // It is on another file system, or the disk is full.
      .catch(() => deleteFolders(owner, [folder]));
  // The next to empty it tries again.
  emptyTrash(owner).catch(() => {});
}

/** Resolves once all that is in it now has been deleted. */
export const emptyTrash = (owner: Owner): Promise<void> =>
  inOrder(async () => {
    const folders = (await readdir(trashPath(owner.home)).catch(() => [])).map((name) => trashPath(owner.home, name));
    while (folders.length > 0) await deleteFolders(owner, folders.splice(0, MAX_AT_ONCE));
  });
