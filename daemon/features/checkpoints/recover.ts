import { rmSync } from 'node:fs';
import type { Delta } from '../../machine/checkpoints/edits.ts';
import {
  type Author,
  findUnfinished,
  finish,
  readNotes,
  waitToLockUnfinished,
} from '../../machine/checkpoints/unfinished.ts';
import type { Services } from '../../runtime/turn.ts';
import { recordChanges } from './record.ts';
import { recordRewrite } from './rewrite.ts';

/** Finishes and records what a dead daemon left half done. Its processes are gone. */
export async function recoverCheckpoints(services: Services): Promise<void> {
  const { home, registry, store, log, markVariable } = services;
  if (findUnfinished(home).length === 0) return;
  try {
    await waitToLockUnfinished(home);
  } catch (error) {
    return log.warn({ err: error }, 'left unfinished checkpoints to the next daemon');
  }
  for (const [file, note] of readNotes(findUnfinished(home))) {
    const { work } = note;
    // One that could not be finished stays for the next daemon, but what it needs has gone with its agent.
    if ('parts' in work && !registry.index.has(work.id)) {
      rmSync(file, { force: true });
      continue;
    }
    // Unless the janitor has looked at once, a person has had time to change files.
    const isUnsure = note.outcome ? undefined : true;
    await store
      .use(async () => {
        const outcome = await finish(store.perform, { variable: markVariable, value: 'git' }, file, note);
        if ('parts' in work) await recordRewrite(services, work, outcome);
        else if (outcome.delta) {
          const authors = await withoutRecord(services, work.authors, outcome.delta);
          if (authors.length > 0) await recordChanges(services, authors, work.root, outcome.delta, { isUnsure });
        }
        rmSync(file);
      })
      .catch((error) => log.warn({ err: error, file }, 'could not finish a checkpoint'));
  }
}

/** The crash may have come between recording a change and forgetting its note. */
async function withoutRecord({ registry, store }: Services, authors: Author[], delta: Delta): Promise<Author[]> {
  const stored = await store.perform('putDelta', delta);
  const left: Author[] = [];
  for (const author of authors.filter(({ id }) => registry.index.has(id))) {
    const { id, moments } = author;
    const last = await registry.use(id, ({ history }) => [...history.changes.values()].at(-1));
    if (last?.delta !== stored || last.moments[id]?.step !== moments[id]?.step) left.push(author);
  }
  return left;
}
