import { buffer } from 'node:stream/consumers';
import { maskedChunks } from '../../shared/node/masking/stream.ts';
import { yielding } from '../../shared/node/yielding.ts';
import type { Caller } from '../../shared/protocol/api.ts';
import { checkoutAt } from '../machine/secrets/files.ts';
import { loadRunContext } from '../runtime/run-context.ts';
import type { Services } from '../runtime/turn.ts';

const CHUNK_BYTES = 2048;

/** Masks the output of a caller's own command, as that of an agent's command in the same folder would be. */
export async function maskFor(services: Services, caller: Caller, text: string): Promise<string> {
  const { secrets, sources } = await loadRunContext(services, caller, {}, { cwd: caller.cwd });
  const checkout = checkoutAt(sources.project.root);
  await checkout.sweep();
  secrets.look({ checkouts: [checkout], cwd: caller.cwd, named: [] });
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, place) =>
    bytes.subarray(place * CHUNK_BYTES, (place + 1) * CHUNK_BYTES),
  );
  return (await buffer(maskedChunks(yielding(chunks), secrets.masker))).toString();
}
