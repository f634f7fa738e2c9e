import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { stateOf } from '../../../shared/node/file-version.ts';
import { followLinks } from '../../../shared/node/follow-links.ts';
import { isInside } from '../../policy/places.ts';
import { outputPath } from '../../store/agent-files.ts';
import type { Turn } from '../../supervisor/turn.ts';
import type { Call, Watch } from '../../tools/tool.ts';
import { lock } from '../locks.ts';
import { ownerOf } from '../owners.ts';
import { findUnseenChange } from './conflict.ts';
import { addWriter } from './writers.ts';

const MAX_COPIED_BYTES = 32 * 1024 * 1024;

/** The conflict check of `Write` and `Edit`. The file stays locked from the check until the write is on record. */
export async function guardWrite(args: { path: string; mode?: string }, call: Call): Promise<Watch> {
  const { turn } = call;
  const path = realPath(resolve(turn.agent.record.cwd, args.path));
  checkIsNotOriginal(turn, path);
  const unlock = await lock(path);
  try {
    const file = await stateOf(path);
    const change = file && (await findUnseenChange(turn, path, file));
    const isAppend = args.mode === 'append';
    let note = '';
    if (change && !isAppend) {
      if (change.by || file.size > MAX_COPIED_BYTES) {
        throw new AgentdError(
          'conflict',
          `${args.path} was changed by ${change.by ?? 'a command'} after ${change.since}, so nothing was written. Read it again, then make your change so that theirs is kept.`,
        );
      }
      note = ` It had changed while a command of yours ran; in case that was someone else, what it held is in ${await keepCopy(path, call)}.`;
    }

    let recording: Promise<void> | undefined;
    const finish = ({ file: written, ...result }: ToolResult): ToolResult => {
      if (result.isError) return result;
      recording = recordWrite(turn, path, written?.at ?? Date.now());
      // Adding to a file shows nothing of what others put in it.
      return { ...result, content: result.content + note, file: change && isAppend ? undefined : written };
    };
    const release = () => void Promise.resolve(recording).then(unlock);
    return { grant: isAppend ? {} : { checked: file?.stamp ?? null }, finish, release };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** The worker explains a path that cannot be followed. */
function realPath(path: string): string {
  try {
    return followLinks(path);
  } catch {
    return path;
  }
}

/** A parent's prompt often names files by their paths in its own checkout. */
function checkIsNotOriginal({ agent }: Turn, path: string): void {
  const worktree = ownerOf(agent)?.record.worktree;
  if (!worktree || !isInside(worktree.root, agent.record.cwd)) return;
  if (isInside(worktree.root, path) || !isInside(worktree.origin, path)) return;
  const own = join(worktree.root, relative(worktree.origin, path));
  throw new AgentdError('refused', `You work in a worktree, and ${path} is in the original checkout. Change ${own}.`);
}

async function keepCopy(path: string, { turn, index }: Call): Promise<string> {
  const { dir, steps } = turn.agent.record;
  const copy = outputPath(dir, `${steps}-${index}.before`);
  try {
    await mkdir(dirname(copy), { recursive: true });
    await copyFile(path, copy);
    return copy;
  } catch {
    throw new AgentdError('conflict', `${path} has changed, so nothing was written. Read it again first.`);
  }
}

async function recordWrite({ agent, services }: Turn, path: string, at: number): Promise<void> {
  for (const holder of new Set([agent, ownerOf(agent) ?? agent])) {
    if (!holder.record.changedFiles?.includes(path)) holder.write({ type: 'file.changed', path });
  }
  await addWriter(services.home, path, { id: agent.id, at }).catch((error) => services.log.warn({ err: error }));
}
