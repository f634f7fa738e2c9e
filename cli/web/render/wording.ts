// What the page and both kinds of export say of an entry.
import { formatDuration } from '../../../shared/domain/duration.ts';
import type { Outcome } from '../../../shared/domain/record.ts';
import type { CallEntry } from '../../../shared/view/conversation.ts';
import { statusLabel } from '../../../shared/view/status.ts';
import type { Span } from '../../../shared/view/text.ts';

export const outcomeLabel = (outcome: Outcome): Span => statusLabel({ reason: null, ...outcome });

export const callTime = ({ at, endedAt }: CallEntry & { at: string }): string =>
  endedAt ? formatDuration(Math.max(0, Date.parse(endedAt) - Date.parse(at))) : '';

/** One argument after another, with strings unquoted so that a script reads as one. Malformed JSON stays as it is. */
export function argumentsText(json: string): string {
  try {
    return Object.entries({ ...(json.trimStart().startsWith('{') ? JSON.parse(json) : { json }) })
      .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
      .join('\n');
  } catch {
    return json;
  }
}
