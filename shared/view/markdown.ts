import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import stringWidth from 'string-width';
import { alignColumns, widthOf } from './columns.ts';
import { diffTone } from './diff.ts';
import { type CodeKind, highlight } from './highlight.ts';
import { decodeEntities } from './entities.ts';
import { dim, type Line, printable, type Span, spansOf, textOf, type Tone, toned, withText } from './text.ts';

/** Reading Markdown can take quadratic time, so a longer text is shown as it was written. */
const MAX_MARKDOWN_CHARS = 100_000;
const MAX_MARKS_IN_A_BLOCK = 2000;

const CODE_TONES: Record<Exclude<CodeKind, 'plain'>, Tone> = {
  comment: 'dim',
  keyword: 'keyword',
  string: 'good',
  number: 'warn',
  name: 'name',
  type: 'accent',
};

/** Markdown as lines of any length. HTML stays text, and a link shows its address. */
export const markdownLines = (text: string): Span[][] => blocks(lex(printable(text)), true);

/** Where the last block begins in a printable text. What stands before it stays as it is when the text grows. */
export function lastBlockAt(text: string): number {
  const last = lex(text).findLast(({ type }) => type !== 'space');
  return last ? Math.max(0, text.lastIndexOf(last.raw.trimEnd())) : 0;
}

function lex(text: string): Token[] {
  const asWritten = [{ type: 'text', raw: text, text }];
  const isDense = (block: string) => (block.match(/[*_~[<>]/g)?.length ?? 0) > MAX_MARKS_IN_A_BLOCK;
  if (text.length > MAX_MARKDOWN_CHARS || text.split('\n\n').some(isDense)) return asWritten;
  try {
    return Lexer.lex(text);
  } catch {
    // Nested deeper than the stack.
    return asWritten;
  }
}

const blocks = (tokens: Token[], isSpaced: boolean): Span[][] =>
  tokens
    .map((token) => block(token as MarkedToken))
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index && isSpaced ? [[], ...lines] : lines));

function block(token: MarkedToken): Span[][] {
  switch (token.type) {
    case 'space':
    case 'def':
      return [];
    case 'heading':
      return splitLines(inline(token.tokens, token.depth <= 2 ? 'accent' : 'strong'));
    case 'code':
      return codeLines(token).map((line) => [dim('│ '), ...spansOf(line)]);
    case 'blockquote':
      return blocks(token.tokens, true).map((line) => [dim('> '), ...line]);
    case 'list':
      return token.items.flatMap((item, index) => listItem(item, token.ordered ? `${+token.start + index}. ` : '• '));
    case 'table':
      return table(token);
    case 'hr':
      return [[dim('─'.repeat(20))]];
    case 'html':
      return splitLines([token.text.trimEnd()]);
    default:
      return splitLines(inline([token]));
  }
}

function codeLines({ text, lang = '' }: Tokens.Code): Line[] {
  if (lang === 'diff') return text.split('\n').map(diffTone);
  return highlight(text, lang).map((line) =>
    line.map(({ text, kind }) => (kind === 'plain' ? text : toned(CODE_TONES[kind], text))),
  );
}

function listItem({ tokens, task, checked }: Tokens.ListItem, bullet: string): Span[][] {
  const box = task ? (checked ? '[x] ' : '[ ] ') : '';
  const [first = [], ...rest] = blocks(tokens, false);
  return [[bullet + box, ...first], ...rest.map((line) => [' '.repeat(bullet.length), ...line])];
}

function table({ header, rows }: Tokens.Table): Span[][] {
  const cells: Line[][] = [
    header.map(({ tokens }) => inline(tokens, 'strong')),
    ...rows.map((row) => row.map(({ tokens }) => inline(tokens))),
  ];
  const [titles = [], ...body] = alignColumns(cells, stringWidth);
  return [titles, [dim('─'.repeat(widthOf(titles, stringWidth)))], ...body];
}

function inline(tokens: Token[], tone?: Tone): Span[] {
  const plain = (text: string) => (tone ? toned(tone, text) : text);
  return (tokens as MarkedToken[]).flatMap((token): Span[] => {
    if (token.type === 'strong' || token.type === 'em') return inline(token.tokens, 'strong');
    if (token.type === 'del') return [dim(token.raw)];
    if (token.type === 'codespan') return [toned('accent', token.text)];
    if (token.type === 'br') return ['\n'];
    if (token.type === 'link' || token.type === 'image') {
      return token.href.endsWith(token.text) && token.raw === token.text
        ? [plain(token.text)]
        : [...inline(token.tokens, tone), dim(token.href === token.text ? '' : ` (${decodeEntities(token.href)})`)];
    }
    if ('tokens' in token && token.tokens) return inline(token.tokens, tone);
    if (token.type === 'text') return [plain(decodeEntities(token.text))];
    return [plain('text' in token ? token.text : token.raw)];
  });
}

function splitLines(spans: Span[]): Span[][] {
  const lines: Span[][] = [[]];
  for (const span of spans) {
    for (const [index, text] of textOf(span).split('\n').entries()) {
      if (index) lines.push([]);
      if (text) lines.at(-1)?.push(withText(span, text));
    }
  }
  return lines;
}
