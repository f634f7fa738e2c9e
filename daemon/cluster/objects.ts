// Moves git objects between the daemon's repository and a runner's, in packs that are streamed.
import { PassThrough } from 'node:stream';
import type { Checkout } from '../../shared/domain/workspace.ts';
import type { Handlers, Peer } from '../../shared/protocol/peer.ts';
import { type Change, changedPaths } from '../machine/git/diff.ts';
import { merge } from '../machine/git/merge.ts';
import { type Git, run, terminatedBy } from '../machine/git/run.ts';
import type { Snapshot } from '../machine/git/snapshot.ts';
import { withLocks } from '../machine/path-locks.ts';
import { CHUNK_BYTES, type PackLink } from './link.ts';

export const objectsOf = ({ head, tree }: Snapshot): string[] => [head, `${head}^{tree}`, tree];

/** `git.signal` must abort when the link closes, or a pack that nobody reads would keep its process. */
export function servePacks(git: Git, checkout: () => Checkout): Handlers<PackLink> {
  let pack: AsyncIterator<Buffer> | undefined;
  let packing: Promise<unknown> | undefined;
  return {
    async startPack({ want, have }) {
      const check = ['cat-file', '--batch-check=%(objectname)'];
      const found = have.length > 0 ? await run(git, checkout(), check, { input: terminatedBy('\n', have) }) : '';
      const known = found.split('\n').filter((line) => /^[0-9a-f]+$/.test(line));
      const input = terminatedBy('\n', [...want, ...known.map((id) => `^${id}`)]);
      const to = new PassThrough({ highWaterMark: CHUNK_BYTES, signal: git.signal }).on('error', () => {});
      pack = to[Symbol.asyncIterator]();
      packing = run(git, checkout(), ['pack-objects', '--revs', '--stdout', '--quiet'], { input, to });
      packing.catch((error: Error) => to.destroy(error));
    },
    async nextChunk() {
      const chunk = (await pack?.next())?.value;
      // git's output ends before its exit code is known.
      if (!chunk) await packing;
      return chunk?.toString('base64') ?? null;
    },
  };
}

/** `as` is how they are stored: a history as one pack, and a few changes loose. */
export async function fetchObjects(
  git: Git,
  into: Checkout,
  sender: Pick<Peer<PackLink>, 'request'>,
  { as, ...wanted }: { want: string[]; have: string[]; as: 'pack' | 'loose' },
): Promise<void> {
  let senderError: unknown;
  const next = () => sender.request('nextChunk', {}).catch((error: unknown) => Promise.reject((senderError = error)));
  async function* chunks(): AsyncGenerator<Buffer> {
    for (let chunk; (chunk = await next()) !== null; ) yield Buffer.from(chunk, 'base64');
  }
  await sender.request('startPack', wanted);
  const args = as === 'pack' ? ['index-pack', '--stdin'] : ['unpack-objects', '-q'];
  // If the sender failed, git can only say that the pack ended early.
  await run(git, into, args, { input: chunks() }).catch((error: unknown) => {
    throw senderError ?? error;
  });
}

/** Where both copies have changed the same lines, the file gets conflict markers, so that neither change is lost. */
export async function applyChange(git: Git, into: Checkout, change: Change): Promise<void> {
  const paths = await changedPaths(git, into, change.base, change.tree);
  await withLocks([into.gitDir], () => merge(git, into, [change], paths, true));
}
