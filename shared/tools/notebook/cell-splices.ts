// Changes to a notebook's JSON that leave every other byte alone.
import type { Node } from 'jsonc-parser';
import type { Splice } from '../files/splice.ts';
import { indentOf } from '../match/indentation.ts';
import type { Cell } from './notebook.ts';

export const asSourceLines = (source: string): string[] => source.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** `text` is a valid notebook. */
export async function cellSplices(text: string) {
  const { parseTree, findNodeAtLocation } = await import('jsonc-parser');
  const list = findNodeAtLocation(parseTree(text) as Node, ['cells']) as Node;
  const cells = list.children ?? [];
  const step = /\n([ \t]+)/.exec(text)?.[1] ?? '';
  const endOf = ({ offset, length }: Node): number => offset + length;
  /** A line end and the indentation of a node's line, or nothing in a notebook of one line. */
  const breakAt = ({ offset }: Node): string =>
    step && `\n${indentOf(text.slice(text.lastIndexOf('\n', offset) + 1, offset))}`;
  const json = (value: unknown, lineBreak: string): string =>
    JSON.stringify(value, null, step).replaceAll('\n', lineBreak);
  const set = (node: Node, value: unknown): Splice => ({
    start: node.offset,
    end: endOf(node),
    text: json(value, breakAt(node)),
  });

  return {
    /** Also clears the cell's output. */
    setSource: (index: number, source: string): Splice[] =>
      (cells[index]?.children ?? []).flatMap(({ children: [key, node] = [] }) => {
        if (!node) return [];
        if (key?.value === 'source') return set(node, node.type === 'string' ? source : asSourceLines(source));
        if (key?.value === 'outputs') return set(node, []);
        return key?.value === 'execution_count' ? set(node, null) : [];
      }),
    replace: (index: number, cell: Cell): Splice => set(cells[index] as Node, cell),
    insert(index: number, cell: Cell): Splice {
      const [before, after] = [cells[index - 1], cells[index]];
      if (before)
        return { start: endOf(before), end: endOf(before), text: `,${breakAt(before)}${json(cell, breakAt(before))}` };
      if (after)
        return { start: after.offset, end: after.offset, text: `${json(cell, breakAt(after))},${breakAt(after)}` };
      return set(list, [cell]);
    },
    remove(index: number): Splice {
      const [before, cell, after] = [cells[index - 1], cells[index] as Node, cells[index + 1]];
      if (before) return { start: endOf(before), end: endOf(cell), text: '' };
      return after ? { start: cell.offset, end: after.offset, text: '' } : set(list, []);
    },
  };
}
