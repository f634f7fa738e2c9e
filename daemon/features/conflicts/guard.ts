import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { stateOf } from '../../../shared/node/file-version.ts';
import { isInside } from '../../config/paths.ts';
import { outputPath } from '../../journal/agent-files.ts';
import { lockAll } from '../../machine/path-locks.ts';
import { resolved } from '../../policy/judge-file.ts';
import type { Call, PlainCall, Watch } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { ownerOf } from '../worktrees/owners.ts';
import { findUnseenChange } from './conflict.ts';
import { addWriter } from './writers.ts';

const MAX_COPIED_BYTES = 32 * 1024 * 1024;

/** The conflict check of a call that changes files. They stay locked from the check until the write is on record. */
export async function guardWrites(changes: PlainCall[], call: Call): Promise<Watch> {
  const { turn } = call;
  const files = new Map(changes.map(({ args }) => [resolved(resolve(turn.agent.record.cwd, args.path)), args]));
  for (const path of files.keys()) checkIsNotOriginal(turn, path);
  const unlock = await lockAll([...files.keys()]);
  try {
    const checked: Record<string, string | null> = {};
    let addsToUnseen = false;
    let notes = '';
    for (const [place, [path, args]] of [...files].entries()) {
      const file = await stateOf(path);
      checked[path] = file?.stamp ?? null;
      const change = file && (await findUnseenChange(turn, path, file));
      if (!change) continue;
      if (args.mode === 'append') {
        addsToUnseen = true;
      } else if (change.by || file.size > MAX_COPIED_BYTES) {
        throw new AgentdError(
          'conflict',
          `${args.path} was changed by ${change.by ?? 'a command'} after ${change.since}, so nothing was written. Read it again, then make your change so that theirs is kept.`,
        );
      } else {
        notes += ` ${files.size > 1 ? args.path : 'It'} had changed while a command of yours ran; in case that was someone else, what it held is in ${await keepCopy(path, call, place)}.`;
      }
    }

    let recording: Promise<unknown> | undefined;
    const finish = ({ file: written, ...result }: ToolResult): ToolResult => {
      if (result.isError) return result;
      const timeOf = (path: string) => [written ?? []].flat().find((seen) => seen.path === path)?.at ?? Date.now();
      recording = Promise.all([...files.keys()].map((path) => recordWrite(turn, path, timeOf(path))));
      // Adding to a file shows nothing of what others put in it.
      return { ...result, content: result.content + notes, file: addsToUnseen ? undefined : written };
    };
    const release = () => void Promise.resolve(recording).then(unlock);
    return { grant: { checked }, finish, release };
  } catch (error) {
    unlock();
    throw error;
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

async function keepCopy(path: string, { turn, index }: Call, place: number): Promise<string> {
  const { dir, steps } = turn.agent.record;
  const copy = outputPath(dir, `${steps}-${index}${place ? `-${place}` : ''}.before`);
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
