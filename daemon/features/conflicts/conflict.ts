import type { FileState } from '../../../shared/node/file-version.ts';
import type { Turn } from '../../runtime/turn.ts';
import { ownerOf } from '../worktrees/owners.ts';
import { isByOwnCommand, otherCommandAt } from './command-times.ts';
import { writersOf } from './writers.ts';

/** A change that an agent has not seen. `by` is in words for it, and null where its own command made the change. */
export interface UnseenChange {
  by: string | null;
  since: string;
}

export async function findUnseenChange(turn: Turn, path: string, file: FileState): Promise<UnseenChange | null> {
  const { id, history, record } = turn.agent;
  const seen = history.seen.get(path);
  if (seen?.version === file.version) return null;
  // Every file of a worktree is younger than the agent that it was made for.
  const madeAt = ownerOf(turn.agent)?.record.worktree?.createdAt ?? record.createdAt;
  const knownAt = seen?.at ?? Math.max(Date.parse(record.createdAt), Date.parse(madeAt));
  const since = seen ? 'you last read it' : 'you began';

  const writer = (await writersOf(turn.services.home, path)).find((other) => other.id !== id && other.at >= knownAt);
  if (writer) return { by: `agent ${writer.id}`, since };
  if (!seen && file.changedAt <= knownAt) return null;
  if (isByOwnCommand(id, path, file.changedAt, knownAt)) return { by: null, since };
  const suspect = otherCommandAt(id, path, file.changedAt);
  return { by: suspect ? `a command, perhaps of agent ${suspect},` : 'a person or another program', since };
}
