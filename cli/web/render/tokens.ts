// Markdown as tokens, for the page and both kinds of export. No HTML text is ever made from it.
import { Lexer, type MarkedToken } from 'marked';

const MAX_CHARS = 100_000;
/** The lexer's time grows with the square of the marks in one paragraph, and it recurses on quotes and lists. */
const MAX_PARAGRAPH_MARKS = 1000;
const TOO_DEEP = /^(?:[ \t]*(?:>|[-+*] |\d{1,9}[.)] )){20}/m;

/** Null for text that is to be shown as it is. */
export function tokensOf(text: string): MarkedToken[] | null {
  if (text.length > MAX_CHARS || TOO_DEEP.test(text)) return null;
  if (text.split('\n\n').some((part) => part.replace(/[^*_~[<`]/g, '').length > MAX_PARAGRAPH_MARKS)) return null;
  return Lexer.lex(text, { gfm: true }) as MarkedToken[];
}

/** Null for a link that could run something, or that would lead into the page's own origin by a relative path. */
export const safeLink = (href: string): string | null =>
  /^(?:https?:\/\/|mailto:)/i.test(href) && URL.canParse(href) ? new URL(href).href : null;
