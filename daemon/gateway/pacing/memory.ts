// How many requests at once each provider has taken, kept for the next daemon. Without it, that is only found out again.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { pacingPath } from '../../../shared/node/home.ts';

export interface PaceMemory {
  recall(): number | undefined;
  remember(concurrency: number): void;
}

export function paceMemory(home: string, baseUrl: string): PaceMemory {
  // A hash, since an address may hold a key.
  const file = pacingPath(home, createHash('sha256').update(baseUrl).digest('hex'));
  return {
    recall() {
      try {
        const concurrency = Number(readFileSync(file, 'utf8'));
        return Number.isSafeInteger(concurrency) && concurrency > 0 ? concurrency : undefined;
      } catch {
        return undefined;
      }
    },
    remember(concurrency) {
      try {
        mkdirSync(pacingPath(home), { recursive: true });
        writeFileSync(file, `${concurrency}\n`);
      } catch {
        // A full disk must not fail the request that has just ended.
      }
    },
  };
}
