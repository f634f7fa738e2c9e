// Writes Markdown in which no text can end its block, open a tag or load an image.
import type { MarkedToken, Token, Tokens } from 'marked';
import { decodeEntities } from '../../shared/view/entities.ts';
import { codeBlock, printable } from '../../shared/view/text.ts';
import { safeLink, tokensOf } from '../web/render/tokens.ts';

/** Viewers disagree on whether the last two end a line. */
const clean = (text: string): string => printable(text).replace(/[\u2028\u2029]/g, '\n');

/** On one line. `<` is an entity, since not every viewer takes a backslash before it. */
export const escaped = (text: string): string =>
  clean(text)
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]>|~#&$]|!$/g, '\\$&')
    .replaceAll('<', '&lt;')
    .replace(/^( ?)([-+=])/, '$1\\$2')
    .replace(/^( ?\d+)([.)])/, '$1\\$2');

export const fenced = (text: string, language = 'text'): string => codeBlock(clean(text), language);

/** A model's Markdown, written anew from its tokens. Headings become bold, so that none passes for the document's. */
export function rewritten(text: string): string {
  const tokens = tokensOf(clean(text));
  return tokens ? blocks(tokens) : fenced(text);
}

const blocks = (tokens: Token[]): string => (tokens as MarkedToken[]).map(block).filter(Boolean).join('\n\n');

function block(token: MarkedToken): string {
  switch (token.type) {
    case 'space':
    case 'def':
      return '';
    case 'paragraph':
    case 'text':
      return token.tokens ? inline(token.tokens).trim() : escaped(token.text).trim();
    case 'heading':
      return token.text ? `**${inline(token.tokens).trim()}**` : '';
    case 'blockquote':
      return blocks(token.tokens).replace(/^/gm, '> ');
    case 'code':
      return fenced(token.text, /^[\w+-]+$/.exec(token.lang ?? '')?.[0]);
    case 'list':
      return token.items
        .map((each, index) => item(each, token.ordered ? `${Number(token.start) + index}. ` : '- '))
        .join('\n');
    case 'table':
      return [cells(token.header), row(token.header.map(() => '---')), ...token.rows.map(cells)].join('\n');
    case 'hr':
      return '___';
    default:
      return fenced(token.raw.trimEnd());
  }
}

function item({ task, checked, tokens }: Tokens.ListItem, mark: string): string {
  const box = task ? (checked ? '☑ ' : '☐ ') : '';
  // A fence has to begin its line, and only a paragraph can stand beside the mark in every viewer.
  const lead = ['text', 'paragraph'].includes(tokens[0]?.type ?? '') ? box : `${box || '&nbsp;'}\n\n`;
  return mark + (lead + blocks(tokens)).replaceAll('\n', `\n${' '.repeat(mark.length)}`);
}

export const row = (texts: string[]): string => `| ${texts.join(' | ')} |`;
const cells = (line: Tokens.TableCell[]): string => row(line.map(({ tokens }) => inline(tokens)));

const inline = (tokens: Token[]): string => (tokens as MarkedToken[]).map(span).join('');

function span(token: MarkedToken): string {
  switch (token.type) {
    case 'strong':
      return `**${inline(token.tokens)}**`;
    case 'em':
      return `*${inline(token.tokens)}*`;
    // Nothing can be escaped in a code span, so one that would be markup if a viewer missed its start is plain text.
    case 'codespan':
      return /[<[`|\\]|^\s*$/.test(token.text) ? escaped(token.text) : `\`${token.text}\``;
    case 'link':
      return link(token, decodeEntities(token.text));
    case 'image':
      return link(token, `image: ${decodeEntities(token.text)}`);
    case 'text':
      return escaped(decodeEntities(token.text));
    case 'escape':
      return escaped(token.text);
    default:
      return escaped(token.raw);
  }
}

function link({ href, raw }: Tokens.Link | Tokens.Image, label: string): string {
  const url = safeLink(href)?.replace(/[\s()<>[\]`|\\]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  // Some viewers unescape the brackets in a label, and then read it again.
  return url ? `[${escaped(label.replaceAll('[', '(').replaceAll(']', ')'))}](${url})` : escaped(raw);
}
