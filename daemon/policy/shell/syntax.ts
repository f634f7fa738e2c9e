// The grammar is made for editors, and reads some text otherwise than bash does. So each piece that it gives is checked
// to be what it is said to be, and so is the text between the pieces.
import type { Node } from 'web-tree-sitter';

/** A node as plain data, since each look at one of the parser's own is a call into WebAssembly. */
export interface Piece {
  type: string;
  text: string;
  /** The text between it and the piece before. */
  gap: string;
  children: Piece[];
}

const MAX_DEPTH = 200;
const MAX_PIECES = 20_000;

/** Throws a RangeError if it is too deep or has too many pieces. */
export function piecesOf(root: Node, script: string): Piece {
  let count = 0;
  const copy = (node: Node, from: number, depth: number): Piece => {
    count += node.childCount;
    if (depth > MAX_DEPTH || count > MAX_PIECES) throw new RangeError('Too much syntax.');
    const [start, end] = depth === 0 ? [0, script.length] : [node.startIndex, node.endIndex];
    let at = start;
    const children = node.children.flatMap((child) => {
      if (!child) return [];
      const piece = copy(child, at, depth + 1);
      at = child.endIndex;
      return [piece];
    });
    if ((children.length || depth === 0) && at < end)
      children.push({ type: 'end', text: '', gap: script.slice(at, end), children: [] });
    return { type: node.type, text: script.slice(start, end), gap: script.slice(from, start), children };
  };
  return copy(root, 0, 0);
}

/** Between two words. A continued line alone would join them. */
export const isSpace = (gap: string): boolean => /^[ \t]+$/.test(gap.replaceAll('\\\n', ''));

export const isBlank = (gap: string): boolean => gap === '' || /^[ \t\n]+$/.test(gap.replaceAll('\\\n', ''));

/** Unquoted text in which bash finds no expansion but patterns, and no end of the word. */
export const isBareText = (text: string): boolean => !/[ \t\n`'"<>()|&;\\]|\$./s.test(text.replace(/\\[^\n]/g, '%'));

/** Text in double quotes or a here-document, in which bash finds nothing to expand. */
export const isQuotedText = (text: string): boolean => !/`|\$[\w({[@*#?$!\\-]/.test(text.replace(/\\[^\n]/g, '%'));

/** `$name`, or `${name}` with a fixed default, pattern or range. Other forms can assign, or evaluate a value as code. */
export const isPlainExpansion = (text: string): boolean =>
  /^\$(\w+|[?#$@*!]|\{#?\w+\}|\{\w+((:?[-+]|[#%/^,])[\w ./*?#%:,+=@^-]*|:\d+(:\d+)?)\})$/.test(text);

/** Arithmetic evaluates a variable's value as code, so only numbers are safe. */
export const isPlainArithmetic = (text: string): boolean => /^\$\(\([\d\s+*/%-]*\)\)$/.test(text);

/** Whether bash ends a here-document where the grammar does, and expands nothing in it but plain variables. */
export function isPlainHereDocument({ text, children }: Piece): boolean {
  const start = children.find(({ type }) => type === 'heredoc_start')?.text ?? '';
  const [, quoted, delimiter] = /^(['"]?)([\w-]+)\1$/.exec(start) ?? [];
  const stripsTabs = children.some(({ type }) => type === '<<-');
  const [first = '', ...lines] = text.split('\n').map((line) => (stripsTabs ? line.replace(/^\t+/, '') : line));
  // The rest of the first line must end there, so it may open no quote or group and must not be continued.
  const opens = /[\\`'"({]|<<|[|&]\s*$/.test(
    first.slice(first.indexOf(start) + start.length).replace(/'[^'"]*'|"[^'"`$\\]*"/g, ''),
  );
  if (!delimiter || opens || lines.indexOf(delimiter) !== lines.length - 1 || lines.length === 0) return false;
  // Inside `$(…)`, bash also ends it at a line such as `END)`.
  if (lines.slice(0, -1).some((line) => line.startsWith(delimiter) && line.includes(')'))) return false;
  const body = lines.join('\n');
  return Boolean(quoted) || (!body.includes('\\') && isQuotedText(body.replace(/\$(\w+|\{\w+\})/g, '%')));
}
