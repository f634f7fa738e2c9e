import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { type FileState, stateOf } from '../../../shared/node/file-version.ts';
import { outputPath } from '../../../shared/node/home.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { type FileChange, isChange, isCommand } from '../../../shared/tools/definition.ts';
import { lockAll } from '../../machine/path-locks.ts';
import type { CallGuard, TurnPlugin } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';
import { isByOwnCommand, otherCommandAt, watchCommand } from './command-times.ts';
import { addWriter, writersOf } from './writers.ts';

const MAX_COPIED_BYTES = 32 * 1024 * 1024;

/** Keeps agents that share a checkout from overwriting what another has changed. */
export const conflictPlugin = (turn: Turn): TurnPlugin => ({
  async guardCall({ access, index }, { mayWriteAnywhere }) {
    const changes = access.filter(isChange);
    if (changes.length > 0) return guardWrites(turn, changes, index);
    // One that only reads may be waiting for one that was left running.
    const mayChangeFiles = mayWriteAnywhere || turn.processes.groups.size > 0;
    return mayChangeFiles && access.some(isCommand) ? watchCommand(turn) : undefined;
  },
});

/** The conflict check of a call that changes files. They stay locked from the check until the write is on record. */
async function guardWrites(turn: Turn, changes: FileChange[], index: number): Promise<CallGuard> {
  const files = new Map(changes.map((write) => [resolved(resolve(turn.agent.record.cwd, write.path)), write]));
  for (const path of files.keys()) checkIsNotOriginal(turn, path);
  const unlock = await lockAll([...files.keys()]);
  try {
    const checked: Record<string, string | null> = {};
    let addsToUnseen = false;
    let notes = '';
    for (const [place, [path, write]] of [...files].entries()) {
      const file = await stateOf(path);
      checked[path] = file?.stamp ?? null;
      const change = file && (await findUnseenChange(turn, path, file));
      if (!change) continue;
      if (write.kind === 'write' && write.append) {
        addsToUnseen = true;
      } else if (change.by || file.size > MAX_COPIED_BYTES) {
        throw new AgentdError(
          'conflict',
          `${write.path} was changed by ${change.by ?? 'a command'} after ${change.since}, so nothing was written. Read it again, then make your change so that theirs is kept.`,
        );
      } else {
        notes += ` ${files.size > 1 ? write.path : 'It'} had changed while a command of yours ran; in case that was someone else, what it held is in ${await keepCopy(turn, path, index, place)}.`;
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
  const worktree = agent.worktreeOwners[0]?.record.worktree;
  if (!worktree || !isInside(worktree.root, agent.record.cwd)) return;
  if (isInside(worktree.root, path) || !isInside(worktree.origin, path)) return;
  const own = join(worktree.root, relative(worktree.origin, path));
  throw new AgentdError('refused', `You work in a worktree, and ${path} is in the original checkout. Change ${own}.`);
}

async function keepCopy(turn: Turn, path: string, index: number, place: number): Promise<string> {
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
  for (const holder of new Set([agent, agent.worktreeOwners[0] ?? agent])) {
    if (!holder.record.changedFiles?.includes(path)) holder.write({ type: 'file.changed', path });
  }
  await addWriter(services.home, path, { id: agent.id, at }).catch((error) => services.log.warn({ err: error }));
}

/** A change that an agent has not seen. `by` is in words for it, and null where its own command made the change. */
interface UnseenChange {
  by: string | null;
  since: string;
}

async function findUnseenChange(turn: Turn, path: string, file: FileState): Promise<UnseenChange | null> {
  const { id, history, record } = turn.agent;
  const seen = history.seen.get(path);
  if (seen?.version === file.version) return null;
  // Every file of a worktree is younger than the agent that it was made for.
  const madeAt = turn.agent.worktreeOwners[0]?.record.worktree?.createdAt ?? record.createdAt;
  const knownAt = seen?.at ?? Math.max(Date.parse(record.createdAt), Date.parse(madeAt));
  const since = seen ? 'you last read it' : 'you began';

  const writer = (await writersOf(turn.services.home, path)).find((other) => other.id !== id && other.at >= knownAt);
  if (writer) return { by: `agent ${writer.id}`, since };
  if (!seen && file.changedAt <= knownAt) return null;
  if (isByOwnCommand(id, path, file.changedAt, knownAt)) return { by: null, since };
  const suspect = otherCommandAt(id, path, file.changedAt);
  return { by: suspect ? `a command, perhaps of agent ${suspect},` : 'a person or another program', since };
}
