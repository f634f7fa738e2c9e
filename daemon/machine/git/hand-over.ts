// The one way from a worktree's objects into the user's repository. An agent can store any content under any name.
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { lenderOf } from './private-folder.ts';
import { type Git, run, terminatedBy } from './run.ts';

/** Copies what `want` needs and `have` lacks. A pack carries no names, so git works out each one from the content. */
export async function handOver(git: Git, from: Checkout, want: string[], have: string[]): Promise<void> {
  const missing = want.filter((id) => !have.includes(id));
  if (!from.lender || missing.length === 0) return;
  const pack = new PassThrough();
  const input = terminatedBy('\n', [...missing, ...have.map((id) => `^${id}`)]);
  const packing = ['pack-objects', '--revs', '--local', '--window=0', '--stdout', '--quiet'];
  const steps = [
    run(git, from, packing, { input, to: pack }).finally(() => pack.end()),
    run(git, lenderOf(from), ['unpack-objects', '--strict', '-q'], { input: pack }).finally(() => pack.destroy()),
    copyLargeFiles(join(from.gitDir, 'lfs/objects'), join(from.lender, 'lfs/objects')),
  ];
  const failures = (await Promise.allSettled(steps)).flatMap((step) => (step.status === 'rejected' ? step.reason : []));
  git.signal?.throwIfAborted();
  // When one end of the pipe fails, so does the other.
  if (failures.length > 0)
    throw new AgentdError(
      'unavailable',
      `The objects of the worktree ${from.root} were not taken, so copy its files by hand. ${failures.map(messageOf).join(' ')}`,
    );
}

/** Git LFS keeps each file under its SHA-256. */
async function copyLargeFiles(from: string, to: string): Promise<void> {
  for (const entry of await readdir(from, { recursive: true, withFileTypes: true }).catch(() => [])) {
    const { name, parentPath } = entry;
    const target = join(to, name.slice(0, 2), name.slice(2, 4), name);
    if (!entry.isFile() || !/^[0-9a-f]{64}$/.test(name) || existsSync(target)) continue;
    const draft = `${target}.${randomUUID()}`;
    await mkdir(dirname(target), { recursive: true });
    try {
      await copyFile(join(parentPath, name), draft);
      const hash = createHash('sha256');
      for await (const chunk of createReadStream(draft)) hash.update(chunk);
      if (hash.digest('hex') === name) await rename(draft, target);
    } finally {
      await rm(draft, { force: true });
    }
  }
}
