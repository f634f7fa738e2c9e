// Only what exists can be made read-only, so a command could create a setting that git then obeys outside the sandbox.
import { lstatSync, realpathSync, renameSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { topOf } from '../../policy/policy.ts';
import type { Turn } from '../../runtime/turn.ts';

const exposed = new WeakMap<Turn, Set<string>>();

/** A command could make one a link, to have the daemon act elsewhere. */
function isReal(folder: string): boolean {
  try {
    return realpathSync.native(folder) === folder;
  } catch {
    return false;
  }
}

/** Before a command that can write these git folders. */
export async function guardGitFolders(turn: Turn, named: string[]): Promise<void> {
  const folders = named.filter(isReal);
  if (!exposed.has(turn)) void turn.done.catch(() => {}).then(() => disarmPlanted(turn));
  exposed.set(turn, new Set([...(exposed.get(turn) ?? []), ...folders]));
  disarmPlanted(turn);
  // To git, these are the same empty as missing.
  const create = (folder: string) => [
    mkdir(join(folder, 'hooks')),
    writeFile(join(folder, 'config.worktree'), '', { flag: 'wx' }),
  ];
  await Promise.allSettled(folders.flatMap(create));
}

/** An empty `commondir` would break the repository, so it cannot be held in place. Git itself never writes one here. */
export function disarmPlanted(turn: Turn): void {
  for (const folder of exposed.get(turn) ?? []) {
    const pointer = join(folder, 'commondir');
    try {
      if (!lstatSync(pointer, { throwIfNoEntry: false }) || !isReal(folder)) continue;
      renameSync(pointer, `${pointer}.refused-${crypto.randomUUID().slice(0, 8)}`);
      topOf(turn).notes.add(`${pointer} appeared, which would have led git to another configuration. It was renamed.`);
    } catch {
      // It has gone meanwhile.
    }
  }
}
