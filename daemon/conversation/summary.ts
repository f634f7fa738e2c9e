// The message that stands for the steps which compaction dropped.
import type { Message } from '../../shared/domain/message.ts';
import { note } from '../../shared/domain/notes.ts';
import type { History } from '../registry/history.ts';

const BEFORE_SUMMARY = note('Your earlier steps have been replaced by this summary of them.');
const AFTER_SUMMARY = note('This is the latest message that you were sent.');

export function openingAfter(
  { firstRequest, latestRequest }: History,
  summary: string,
  kept: readonly Message[],
): string {
  const isLatestKept =
    !latestRequest || kept.some(({ role, content }) => role === 'user' && content.includes(latestRequest));
  return [firstRequest, BEFORE_SUMMARY, summary, ...(isLatestKept ? [] : [AFTER_SUMMARY, latestRequest])].join('\n\n');
}

/** The model's own words in a compacted conversation's opening. */
export const summaryIn = ([, opening]: readonly Message[]): string =>
  opening?.content.split(BEFORE_SUMMARY).at(-1)?.split(AFTER_SUMMARY)[0] ?? '';
