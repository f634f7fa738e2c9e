import { buffer } from 'node:stream/consumers';
import type { Masker } from '../../shared/node/masking/masker.ts';
import { maskedChunks } from '../../shared/node/masking/stream.ts';
import { yielding } from '../../shared/node/yielding.ts';
import type { Caller } from '../../shared/protocol/api.ts';
import { workspaceAt } from '../config/paths.ts';
import { checkoutAt } from '../machine/secrets/files.ts';
import { loadRunContext, type RunContext } from '../runtime/run-context.ts';
import type { Services } from '../runtime/turn.ts';

const CHUNK_BYTES = 2048;

/** For the output of a caller's own command. It masks as for an agent's command in the same folder. */
export async function maskerFor(services: Services, caller: Caller): Promise<Masker> {
  const run = await loadRunContext(services, caller, {}, { cwd: caller.cwd });
  return maskerAt(run, [caller.cwd], []);
}

/** It knows the secrets of the checkouts of these folders, and of the files that the `named` scripts name. */
export async function maskerAt({ secrets, userHome }: RunContext, cwds: string[], named: string[]): Promise<Masker> {
  for (const cwd of new Set(cwds)) {
    const checkout = checkoutAt(workspaceAt(cwd, userHome));
    await checkout.sweep();
    secrets.look({ checkouts: [checkout], cwd, named });
  }
  return secrets.masker;
}

/** It lets the event loop turn meanwhile. */
export async function masked(text: string, masker: Masker): Promise<string> {
  const bytes = Buffer.from(text);
  const chunks = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, place) =>
    bytes.subarray(place * CHUNK_BYTES, (place + 1) * CHUNK_BYTES),
  );
  return (await buffer(maskedChunks(yielding(chunks), masker))).toString();
}
