// Earlier messages, one JSON string a line. They are a convenience, so a file that fails never stops a chat.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { parseJson } from '../../../shared/domain/json.ts';
import { chatHistoryPath } from '../../../shared/node/home.ts';

const MESSAGES_KEPT = 500;
const LONGEST_STORED = 20_000;

export function readHistory(home: string): string[] {
  const lines = attempt(() => readFileSync(chatHistoryPath(home), 'utf8').split('\n').filter(Boolean)) ?? [];
  const kept = lines.slice(-MESSAGES_KEPT);
  if (lines.length > 2 * MESSAGES_KEPT) attempt(() => writeFileSync(chatHistoryPath(home), `${kept.join('\n')}\n`));
  return kept.map(parseJson).filter((text) => typeof text === 'string');
}

export function remember(home: string, history: string[], text: string): void {
  if (history.at(-1) === text) return;
  history.push(text);
  if (text.length > LONGEST_STORED) return;
  attempt(() => appendFileSync(chatHistoryPath(home), `${JSON.stringify(text)}\n`, { mode: 0o600 }));
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
