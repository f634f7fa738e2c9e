// A shell command with a swarm's placeholders in it. Whatever an item holds, the shell takes it as text.
import { AgentdError } from './errors.ts';
import type { Item } from './record.ts';
import { shellWord } from './shell-word.ts';
import { fieldOf, fillTemplate, LITERAL_BRACES, placeholdersOf, promptMeasure } from './template.ts';
import { oneLine } from './truncate.ts';

/** After any of these, a simple count of quotes no longer tells how the shell reads on. */
const INTRICATE = /`|<<|\$['[]|\(\(|\[\[|\$\{(?!\w+\})|(?:^|[\s;&|()])(?:#|case\s)|[\\$]$/;

/** The most that Linux takes as one argument is a little more. */
const MAX_FILLED_CHARS = 100_000;

/** Throws if the item lacks a field, or needs quotes at a place where they cannot be relied on. */
export function fillCommand(template: string, item: Item): string {
  // Docker's `{{.Id}}` and the like name no field.
  const missing = placeholdersOf(template).find((name) => /^\w/.test(name) && fieldOf(item, name) === undefined);
  if (missing) {
    const fix = `Correct it, or write ${LITERAL_BRACES} to keep {{ as text.`;
    throw new AgentdError('usage', `The check names the field "${oneLine(missing, 60)}", which an item lacks. ${fix}`);
  }
  if (promptMeasure(template)(item) > MAX_FILLED_CHARS)
    throw new AgentdError('usage', `An item makes the check longer than ${MAX_FILLED_CHARS} characters. Name a file.`);
  return fillTemplate(template, item, (text, before) => {
    const word = shellWord(text);
    if (word === text) return text;
    const intricate = INTRICATE.exec(before)?.[0].trim();
    if (intricate) {
      throw new AgentdError(
        'usage',
        `An item needs quotes in the check, and that is not safe after ${intricate}. Begin the command with x={{item}}; and write "$x" there.`,
      );
    }
    // Any quote that is open is closed before the word, and opened again after it.
    const quote = openQuoteIn(before);
    return quote + word + quote;
  });
}

function openQuoteIn(script: string): string {
  const open: string[] = [];
  for (let at = 0; at < script.length; at++) {
    const [char = '', inner] = [script[at], open.at(-1)];
    if (char === inner) open.pop();
    else if (inner === "'") continue;
    else if (char === '\\') at++;
    else if (char === '(' && (inner !== '"' || script[at - 1] === '$')) open.push(')');
    else if (inner !== '"' && `'"`.includes(char)) open.push(char);
    // An escaped dollar opens nothing, so the bracket after it is passed over too.
    if (char === '\\' && inner === '"' && script.startsWith('$(', at)) at++;
  }
  return open.at(-1)?.replace(')', '') ?? '';
}
