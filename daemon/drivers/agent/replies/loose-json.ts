import { parseJson } from '../../../../shared/domain/json.ts';

/** A JSON string, which may lack its closing quote. */
export const STRING = /"[^"\\]*(?:\\[^][^"\\]*)*"?/.source;
const STRING_OR_LAST_COMMA = new RegExp(`${STRING}|,(?=\\s*[}\\]])`, 'g');
const KEY_OR_BRACE = new RegExp(`(${STRING})(\\s*:)?|[{}]`, 'g');
const STRING_OR_NUMBER = new RegExp(`${STRING}|(-?\\d[\\d.eE+-]*)`, 'g');
const ESCAPE = /\\(?:u[\da-fA-F]{4}|[^])/g;
const VALID_ESCAPE = /^\\(?:u.{4}|["\\/bfnrt])$/;
const WINDOWS_PATH = /\b[A-Z]:\\[^\\"]/;

/**
 * Parses JSON, fixing only unambiguous mistakes: raw control characters in a string, a backslash that begins no escape,
 * and a trailing comma. It never closes or completes anything, since half a call must not run.
 */
export function parseLooseJson(text: string): unknown {
  if (repeatedKey(text)) return undefined;
  const repair = (token: string) => (token === ',' ? '' : repairString(token));
  return parseJson(text) ?? parseJson(text.replace(STRING_OR_LAST_COMMA, repair));
}

/** A key that one object has twice. `JSON.parse` would drop the first value. */
export function repeatedKey(json: string): string | undefined {
  const open: Set<string>[] = [];
  for (const [token, key = '', colon] of json.matchAll(KEY_OR_BRACE)) {
    if (token === '{') open.push(new Set());
    else if (token === '}') open.pop();
    else if (colon && open.at(-1)?.has(key)) return key;
    else if (colon) open.at(-1)?.add(key);
  }
  return undefined;
}

/** The numbers as written. Parsing would turn 2.0 into 2, and round very long ones. */
export const numbersIn = (json: string): string[] =>
  [...json.matchAll(STRING_OR_NUMBER)].flatMap(([, number]) => number ?? []);

function repairString(literal: string): string {
  const escapes: string[] = literal.match(ESCAPE) ?? [];
  const hasInvalidEscape = escapes.some((escape) => !VALID_ESCAPE.test(escape));
  // Next to a real newline, or in C:\Users\new, \n may mean a backslash and an n.
  const mayBeLiteral = literal.includes('\n') || (hasInvalidEscape && WINDOWS_PATH.test(literal));
  if (mayBeLiteral && escapes.some((escape) => /^\\[nrt]/.test(escape))) return literal;
  // Beside a \d, a \b is a word boundary. \' stays an error: it may mean an apostrophe, or both characters.
  const isLiteral = (escape: string) => (VALID_ESCAPE.test(escape) ? /^\\[bf]/.test(escape) : escape !== "\\'");
  return literal
    .replace(ESCAPE, (escape) => (hasInvalidEscape && isLiteral(escape) ? `\\${escape}` : escape))
    .replace(/\p{Cc}/gu, (character) => JSON.stringify(character).slice(1, -1));
}
