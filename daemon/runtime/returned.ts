// How much of a child's result its parent is handed.
import { estimateTokens } from '../../shared/domain/usage.ts';
import type { Registry } from '../journal/registry.ts';

export interface Allowance {
  /** The summary cap. */
  resultChars: number;
  /** The room in the reader's context. */
  totalChars: number;
}

export async function countReturned(registry: Registry, id: string, text: string): Promise<void> {
  // Only a statistic, so a child whose events cannot be read still gets its result delivered.
  await registry
    .use(id, (child) => child.write({ type: 'result.returned', tokens: estimateTokens(text) }))
    .catch(() => {});
}
