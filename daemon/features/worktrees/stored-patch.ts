// The diff of an agent that ran without checkpoints.
import { existsSync } from 'node:fs';
import { copyFile, writeFile } from 'node:fs/promises';
import type { DurableEvent } from '../../../shared/domain/events.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { journalPath, storedPatchPath } from '../../../shared/node/home.ts';
import { readLines } from '../../journal/line-file.ts';
import type { Registry } from '../../journal/registry.ts';

export type WritePatch = (file: string) => Promise<void>;

/** The patch that 0.1.0 saved at its merge, or else each of its edits. */
export async function storedPatchOf(registry: Registry, record: AgentRecord): Promise<WritePatch | undefined> {
  const { id, dir, worktree, changedFiles } = record;
  if (!changedFiles?.length || (await registry.use(id, ({ history }) => history.changes.size > 0))) return undefined;
  if (worktree) return existsSync(storedPatchPath(dir)) ? (file) => copyFile(storedPatchPath(dir), file) : undefined;
  const diffs: string[] = [];
  let isOwn = false;
  await readLines<DurableEvent>(journalPath(dir), (event) => {
    // What comes before a fork's first turn is a copy.
    isOwn ||= event.type === 'turn.started';
    if (isOwn && event.type === 'message.tool' && event.message.diff) diffs.push(event.message.diff);
  });
  return diffs.length > 0 ? (file) => writeFile(file, diffs) : undefined;
}
