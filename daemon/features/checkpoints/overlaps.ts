// Commands of two agents have changed one file at overlapping times, so one may have undone the other.
import { mkdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { outputPath } from '../../../shared/node/home.ts';
import { type Edit, type Entry, toText } from '../../machine/checkpoints/edits.ts';
import { maskFile } from '../../machine/secrets/mask-file.ts';
import { judgeFile } from '../../policy/judge-file.ts';
import { policyOf } from '../../runtime/permissions.ts';
import type { Turn } from '../../runtime/turn.ts';
import type { Activity, Blame } from './blame.ts';

const MOST_NOTES = 10;

export interface Overlap {
  path: string;
  turns: Turn[];
  /** The earlier first. */
  versions: (Entry | null)[];
}

export function findOverlap({ path, before, after }: Edit, { suspects, isNamed }: Blame): Overlap | undefined {
  const earlier = suspects.flatMap(({ witnessed }) => witnessed.get(path) ?? []);
  const turns = [...new Set([...earlier, ...suspects.map(({ turn }) => turn)])];
  const isOverlap = turns.length > 1 && (isNamed || earlier.length > 0);
  return isOverlap ? { path, turns, versions: [before, after] } : undefined;
}

export function witness(activities: Iterable<Activity>, path: string, by: Turn[]): void {
  for (const { witnessed, isBackground } of activities) if (!isBackground) witnessed.set(path, by);
}

const notesGiven = new WeakMap<Turn, number>();

/** Both agents hear of it, and so does whoever started them. */
export async function tellOfOverlap(root: string, { path, turns, versions }: Overlap): Promise<void> {
  const [teller] = turns.filter((turn) => (notesGiven.get(turn) ?? 0) < MOST_NOTES);
  if (!teller) return;
  for (const turn of turns) notesGiven.set(turn, (notesGiven.get(turn) ?? 0) + 1);
  const file = join(root, toText(path));
  const ids = turns.map(({ agent }) => agent.id).join(' and ');
  const where = await saveVersions(teller, file, versions);
  const text = `Commands of ${ids} ran at the same time, and both may have changed ${file}, so one change may be lost. Check the file. ${where}`;

  const readers = new Set(turns.flatMap(({ agent }) => [agent, agent.caller ?? agent]));
  for (const { id } of readers)
    await teller.services.registry.use(id, (agent) => agent.write({ type: 'note.added', text })).catch(() => {});
  for (const { top } of turns) top.notes.add(text, { key: file, topic: 'overlaps', most: MOST_NOTES });
}

/** Any agent of the session can read a copy, so none is made of a file that some may not read. */
async function saveVersions(turn: Turn, file: string, versions: Overlap['versions']): Promise<string> {
  const verdict = judgeFile({ ...policyOf(turn), mode: 'auto', whyReadOnly: 'It may be read-only.' }, file, 'read');
  if ('refusal' in verdict || verdict.ask) return 'The user can see both versions with `agentd diff`.';
  const copies: string[] = [];
  for (const entry of versions) copies.push(entry?.kind === 'file' ? await saveCopy(turn, file, entry.id) : 'no file');
  return `Its earlier version: ${copies[0]}. Its later version: ${copies[1]}.`;
}

async function saveCopy({ agent, run, services }: Turn, file: string, id: string): Promise<string> {
  const copy = outputPath(
    agent.record.dir,
    `${id.slice(0, 8)}-${basename(file)
      .replace(/[^\w.-]/g, '_')
      .slice(-100)}`,
  );
  await mkdir(dirname(copy), { recursive: true });
  await services.store.perform('copyOut', id, copy);
  await maskFile(copy, run.secrets.masker);
  return copy;
}
