// The one way in which agentd itself changes a person's files: all of them or none, with its intent on record first.
import { join } from 'node:path';
import { inLanes } from '../../../shared/domain/async.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import type { NewEvent } from '../../../shared/domain/events.ts';
import { addTo } from '../../../shared/domain/groups.ts';
import { describeStorageError } from '../../journal/full-disk.ts';
import { type Delta, toText } from '../../machine/checkpoints/edits.ts';
import { carryOut, noteUnfinished, type Outcome, type Rewrite } from '../../machine/checkpoints/unfinished.ts';
import type { Git } from '../../machine/git/run.ts';
import { withLocks } from '../../machine/path-locks.ts';
import type { Services } from '../../runtime/turn.ts';
import { timelineOf } from './timeline.ts';

export interface Part extends Delta {
  root: string;
}

/** How many agents' worktrees or journals are worked on at once, so that the store's thread and the disk are kept busy. */
export const AT_ONCE = 8;

const underWay = new Set<Promise<unknown>>();

/** A daemon that stops waits for this. */
export const rewritesEnded = (): Promise<unknown> => Promise.allSettled(underWay);

/** Runs `plan` while no other merge or undo works in these folders, and no worktree is made from them. */
export const withFolders = <T>({ store }: Services, roots: string[], plan: () => Promise<T>): Promise<T> =>
  withLocks(
    roots.map((root) => `${root}/\0`),
    () => store.use(plan),
  );

/** For the node `id`, which keeps them. */
export async function storeParts({ store }: Services, id: string, parts: Part[]): Promise<Rewrite['parts']> {
  const stored: Rewrite['parts'] = [];
  for (const { root, edits, moves } of parts) {
    const delta = await store.perform('putDelta', { edits, moves });
    store.keep(id, 'delta', delta);
    await store.perform('flush', delta);
    stored.push({ root, delta });
  }
  return stored;
}

/** Only within `withFolders`. `parts` are those that `work` has stored. */
export function rewrite(services: Services, git: Git, work: Rewrite, parts: Part[]): Promise<void> {
  const files = parts.flatMap(({ root, edits }) => edits.map(({ path }) => join(root, toText(path))));
  const writing = withLocks(files, async () => {
    git.signal?.throwIfAborted();
    services.closing.throwIfAborted();
    const claims = await Promise.all(
      parts.map(({ root, edits }) =>
        timelineOf(services, root).claim(
          edits.map(({ path }) => path),
          async () => {},
        ),
      ),
    );
    try {
      await write(services, git, work, parts);
    } finally {
      await Promise.allSettled(claims.map(({ release }) => release(async () => [])));
    }
  }).finally(() => underWay.delete(writing));
  underWay.add(writing);
  return writing;
}

async function write(services: Services, git: Git, work: Rewrite, parts: Part[]): Promise<void> {
  const { store, registry, home, markVariable } = services;
  const { id, kind, order } = work;
  for (const { root, edits } of parts) {
    const [path] = await store.perform('findMovedOn', root, edits);
    if (path)
      throw new AgentdError(
        'conflict',
        `${join(root, toText(path))} has just changed, so nothing was done. Try again.`,
      );
  }
  const forget = await registry
    .use(id, async (node) => {
      node.write({ type: 'rewrite.started', kind, order, parts: work.parts });
      await node.sync();
      return noteUnfinished(home, git, work);
    })
    .catch((error) =>
      Promise.reject(new AgentdError('unavailable', `Nothing was changed. ${describeStorageError(error)}`)),
    );

  // Under its own mark, since ending it with an agent would leave half of it done.
  const outcome = await carryOut(
    store.perform,
    { env: git.env, mark: { variable: markVariable, value: 'git' } },
    work,
  ).catch((error) => {
    throw new AgentdError(
      'unavailable',
      `The ${kind} failed partway, and could not be taken back: ${messageOf(error)}. Fix that, and run \`agentd restart\`, which finishes it.`,
    );
  });
  await recordRewrite(services, work, outcome).catch((error) => {
    const state = outcome.failure ? 'Nothing was changed' : `The ${kind} is done`;
    throw new AgentdError(
      'unavailable',
      `${state}, but that is not on record until you run \`agentd restart\`. ${describeStorageError(error)}`,
    );
  });
  forget();
  if (outcome.failure)
    throw new AgentdError('unavailable', `Nothing was changed, since ${outcome.failure}. Fix that, and try again.`);
}

/** Doing this twice changes nothing more. */
export async function recordRewrite(
  { registry }: Services,
  work: Rewrite,
  { failure, movedOn }: Outcome,
): Promise<void> {
  const ended = { type: 'rewrite.ended' as const, kind: work.kind, order: work.order, failure };
  const events: Rewrite['events'] = [
    ...(failure ? [] : work.events),
    [work.id, { ...ended, ...(movedOn?.length && { movedOn }) }],
  ];
  const byNode = new Map<string, NewEvent[]>();
  for (const [id, event] of events) addTo(byNode, id, event);
  await inLanes(AT_ONCE, [...byNode], async ([id, own]) => {
    if (!registry.index.has(id)) return;
    await registry.use(id, async (node) => {
      for (const event of own)
        if (event.type !== 'note.added' || node.history.notes.at(-1) !== event.text) node.write(event);
      await node.sync();
    });
  });
}
