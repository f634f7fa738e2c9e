// Moves objects between the daemon and a runner, in packs that are streamed: commits between their repositories, and the
// exact bytes of files between their stores.
import { PassThrough } from 'node:stream';
import type { Checkout } from '../../shared/domain/workspace.ts';
import type { Handlers, Peer } from '../../shared/protocol/peer.ts';
import type { Store } from '../machine/checkpoints/store.ts';
import { STORED_ID } from '../machine/checkpoints/travel.ts';
import { type Git, run, terminatedBy } from '../machine/git/run.ts';
import { type Change, CHUNK_BYTES, type PackLink } from './link.ts';

type Sender = Pick<Peer<PackLink>, 'request'>;

/** What one end has to send. It keeps the trees of `offered` in its store. */
export interface Source {
  checkout: Checkout;
  offered: Change | undefined;
}

/** `git.signal` must abort when the link closes, or a pack that nobody reads would keep its process. */
export function servePacks(git: Git, store: Store, source: () => Source): Handlers<PackLink> {
  let pack: AsyncIterator<Buffer> | undefined;
  let packing: Promise<unknown> | undefined;
  /** A store holds other projects too, so nothing else is sent from it. */
  let listed = new Set<string>();

  function startPack(from: Checkout, flag: string, lines: string[]): void {
    const to = new PassThrough({ highWaterMark: CHUNK_BYTES, signal: git.signal }).on('error', () => {});
    pack = to[Symbol.asyncIterator]();
    packing = run(git, from, ['pack-objects', flag, '--stdout', '--quiet'], { input: terminatedBy('\n', lines), to });
    packing.catch((error: Error) => to.destroy(error));
  }

  return {
    async packCommits({ want, have }) {
      const { checkout } = source();
      const isKnown = have && (await run(git, checkout, ['cat-file', '-t', '--end-of-options', have]).catch(() => ''));
      startPack(checkout, '--revs', isKnown ? [want, `^${have}`] : [want]);
    },
    async listFiles() {
      const { offered } = source();
      listed = new Set(offered && (await store.use(() => store.perform('objectsBetween', offered.base, offered.tree))));
      return [...listed];
    },
    packFiles({ ids }) {
      if (!ids.every((id) => listed.has(id))) throw new Error('it asked for files that were not offered');
      startPack(store.asCheckout(), '--window=0', ids);
    },
    async nextChunk() {
      const chunk = (await pack?.next())?.value;
      // git's output ends before its exit code is known.
      if (!chunk) await packing;
      return chunk?.toString('base64') ?? null;
    },
  };
}

/** `as` is how they are stored: a history as one pack, and a few commits loose. */
export async function fetchCommits(
  git: Git,
  into: Checkout,
  sender: Sender,
  { as, ...wanted }: { want: string; have?: string; as: 'pack' | 'loose' },
): Promise<void> {
  await sender.request('packCommits', wanted);
  await receivePack(git, into, sender, as);
}

/** Fetches what the store lacks of the change that the sender offers, and checks it. Only within `store.use`. */
export async function fetchFiles(git: Git, store: Store, sender: Sender, { base, tree }: Change): Promise<void> {
  const listed = await sender.request('listFiles', {});
  if (![tree, ...listed].every((id) => STORED_ID.test(id))) throw new Error('the other end named no stored object');
  const ids = await store.perform('findMissing', listed);
  if (ids.length > 0) {
    await sender.request('packFiles', { ids });
    await receivePack(git, store.asCheckout(), sender, 'loose');
  }
  const needed = await store.perform('objectsBetween', base, tree);
  if ((await store.perform('findMissing', needed)).length > 0) throw new Error('some of the files did not arrive');
}

/** A pack carries no names, so git works out each one from the content. */
async function receivePack(git: Git, into: Checkout, sender: Sender, as: 'pack' | 'loose'): Promise<void> {
  let senderError: unknown;
  const next = () => sender.request('nextChunk', {}).catch((error: unknown) => Promise.reject((senderError = error)));
  async function* chunks(): AsyncGenerator<Buffer> {
    for (let chunk; (chunk = await next()) !== null; ) yield Buffer.from(chunk, 'base64');
  }
  const args = as === 'pack' ? ['index-pack', '--stdin'] : ['unpack-objects', '-q'];
  // If the sender failed, git can only say that the pack ended early.
  await run(git, into, args, { input: chunks() }).catch((error: unknown) => {
    throw senderError ?? error;
  });
}
