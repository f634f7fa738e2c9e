// Earlier messages, one JSON string a line. They are a convenience, so a file that fails never stops a chat.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const MESSAGES_KEPT = 500;
const LONGEST_STORED = 20_000;

const pathIn = (home: string): string => join(home, 'chat-history.jsonl');

export function readHistory(home: string): string[] {
  const lines = attempt(() => readFileSync(pathIn(home), 'utf8').split('\n').filter(Boolean)) ?? [];
  const kept = lines.slice(-MESSAGES_KEPT);
  if (lines.length > 2 * MESSAGES_KEPT) attempt(() => writeFileSync(pathIn(home), `${kept.join('\n')}\n`));
  return kept.map((line) => attempt((): unknown => JSON.parse(line))).filter((text) => typeof text === 'string');
}

export function remember(home: string, history: string[], text: string): void {
  if (history.at(-1) === text) return;
  history.push(text);
  if (text.length > LONGEST_STORED) return;
  attempt(() => appendFileSync(pathIn(home), `${JSON.stringify(text)}\n`, { mode: 0o600 }));
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
