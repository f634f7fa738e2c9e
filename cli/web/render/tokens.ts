// Markdown as tokens, for the page and both kinds of export. No HTML text is ever made from it.
import { Lexer, type MarkedToken, type Token } from 'marked';

const MAX_CHARS = 100_000;
/** On odd text the lexer's time grows with the square of the length. Ordinary text takes a small part of this. */
const MAX_MS = 300;
/** The clock is read only between tokens, so these bound what one token can cost, and how deep it can nest. */
const MAX_PARAGRAPH_MARKS = 2000;
const TOO_DEEP = /^(?:[ \t]*(?:>|[-+*] |\d{1,9}[.)] )){20}/m;

/** Null for text that is to be shown as it is. */
export function tokensOf(text: string): MarkedToken[] | null {
  if (text.length > MAX_CHARS || TOO_DEEP.test(text)) return null;
  if (text.split('\n\n').some((part) => part.replace(/[^*_~[<`\\)]/g, '').length > MAX_PARAGRAPH_MARKS)) return null;
  try {
    return lexerUntil(performance.now() + MAX_MS).lex(text) as MarkedToken[];
  } catch {
    return null;
  }
}

function lexerUntil(deadline: number): Lexer {
  function check(): undefined {
    if (performance.now() > deadline) throw new RangeError('The text takes too long to read.');
  }
  // An extension is asked before each token, and `inline` is called for each cell of a table.
  const extensions = { block: [check], inline: [check], renderers: {}, childTokens: {} };
  const lexer = new Lexer({ gfm: true, extensions });
  const inline = lexer.inline.bind(lexer);
  lexer.inline = (source: string, tokens?: Token[]) => check() ?? inline(source, tokens);
  return lexer;
}

/** Null for a link that could run something, or that would lead into the page's own origin by a relative path. */
export const safeLink = (href: string): string | null =>
  /^(?:https?:\/\/|mailto:)/i.test(href) && URL.canParse(href) ? new URL(href).href : null;
