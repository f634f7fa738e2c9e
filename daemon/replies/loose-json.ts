import { parseJson } from '../gateway/json.ts';

/** A string, closed or not, or a comma before a closing bracket. */
const TOKEN = /"[^"\\]*(?:\\[^][^"\\]*)*"?|,(?=\s*[}\]])/g;
const ESCAPE = /\\(?:u[\da-fA-F]{4}|[^])/g;
const VALID_ESCAPE = /^\\(?:u.{4}|["\\/bfnrt])$/;

/**
 * JSON with the slips that have only one reading: raw control characters in a string, a backslash that begins no
 * escape, and a trailing comma. Nothing is ever closed or completed, since half a call must not run.
 */
export const parseLooseJson = (text: string): unknown =>
  parseJson(text) ?? parseJson(text.replace(TOKEN, (token) => (token === ',' ? '' : repairString(token))));

function repairString(literal: string): string {
  const isRaw = literal.match(ESCAPE)?.some((escape) => !VALID_ESCAPE.test(escape));
  // Beside a \d, a \b is a word boundary. \' stays an error: it may mean an apostrophe, or both characters.
  const isLiteral = (escape: string) => (VALID_ESCAPE.test(escape) ? /^\\[bf]/.test(escape) : escape !== "\\'");
  return literal
    .replace(ESCAPE, (escape) => (isRaw && isLiteral(escape) ? `\\${escape}` : escape))
    .replace(/\p{Cc}/gu, (character) => JSON.stringify(character).slice(1, -1));
}
