// tree-sitter's grammar is made for editors, and parses some text differently from bash. So we check the text of each
// node against its type, and the text between nodes too.
import type { Node } from 'web-tree-sitter';

/** A plain copy of a parser's node, because reading any property of the original is a call into WebAssembly. */
export interface SyntaxNode {
  type: string;
  text: string;
  /** The text between it and the node before. */
  gap: string;
  children: SyntaxNode[];
}

const MAX_DEPTH = 200;
const MAX_NODES = 20_000;

/** Throws a RangeError if it is too deep or has too many nodes. */
export function copyTree(root: Node, script: string): SyntaxNode {
  let count = 0;
  const copy = (node: Node, from: number, depth: number): SyntaxNode => {
    count += node.childCount;
    if (depth > MAX_DEPTH || count > MAX_NODES) throw new RangeError('Too much syntax.');
    const [start, end] = depth === 0 ? [0, script.length] : [node.startIndex, node.endIndex];
    let at = start;
    const children = node.children.flatMap((child) => {
      if (!child) return [];
      const copied = copy(child, at, depth + 1);
      at = child.endIndex;
      return [copied];
    });
    if ((children.length || depth === 0) && at < end)
      children.push({ type: 'end', text: '', gap: script.slice(at, end), children: [] });
    return { type: node.type, text: script.slice(start, end), gap: script.slice(from, start), children };
  };
  return copy(root, 0, 0);
}

/** Whether a gap separates two words. A line continuation alone does not: it joins them. */
export const isSpace = (gap: string): boolean => /^[ \t]+$/.test(gap.replaceAll('\\\n', ''));

export const isBlank = (gap: string): boolean => gap === '' || /^[ \t\n]+$/.test(gap.replaceAll('\\\n', ''));

/** Unquoted text that bash reads as one word, with no expansion except globs. */
export const isBareText = (text: string): boolean => !/[ \t\n`'"<>()|&;\\]|\$./s.test(text.replace(/\\[^\n]/g, '%'));

/** Text in double quotes or a here-document, in which bash finds nothing to expand. */
export const isQuotedText = (text: string): boolean => !/`|\$[\w({[@*#?$!\\-]/.test(text.replace(/\\[^\n]/g, '%'));

/** `$name`, or `${name}` with a fixed default, pattern or range. Other forms can assign, or run a value as code. */
export const isPlainExpansion = (text: string): boolean =>
  /^\$(\w+|[?#$@*!]|\{#?\w+\}|\{\w+((:?[-+]|[#%/^,])[\w ./*?#%:,+=@^-]*|:\d+(:\d+)?)\})$/.test(text);

/** Arithmetic evaluates a variable's value as code, so only numbers are safe. */
export const isPlainArithmetic = (text: string): boolean => /^\$\(\([\d\s+*/%-]*\)\)$/.test(text);

/** Whether bash ends a here-document where the grammar does, and expands nothing in it but plain variables. */
export function isPlainHereDocument({ text, children }: SyntaxNode): boolean {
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
