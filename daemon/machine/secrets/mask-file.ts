import { randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Masker } from '../../../shared/node/masking/masker.ts';
import { maskedChunks } from '../../../shared/node/masking/stream.ts';

/** For saved output that was written before a secret became known. It never rejects. */
export async function maskFile(path: string, masker: Masker): Promise<void> {
  if (!existsSync(path)) return;
  // Not named after the file, whose name may be as long as a name can be.
  const draft = join(dirname(path), `.${randomUUID()}`);
  try {
    await writeFile(draft, maskedChunks(createReadStream(path), masker), { mode: 0o600 });
    await rename(draft, path);
  } catch {
    await Promise.allSettled([draft, path].map((each) => rm(each, { force: true })));
  }
}
