// Scrolls through blocks of rows. Only the blocks on the screen are asked for, so a long transcript costs no more than a short one.
import type { Line } from '../../../shared/view/text.ts';

export interface Blocks {
  count: number;
  rowsAt(block: number): Line[];
}

/** The first row on the screen, or `end` to stay with what arrives. */
export type Position = { block: number; row: number } | 'end';

export const START = { block: 0, row: 0 };

/** How many rows a key moves by; 0 for any other key. */
export function stepOf(key: string, room: number): number {
  const steps: Record<string, number> = {
    down: 1,
    j: 1,
    pagedown: room,
    end: Infinity,
    G: Infinity,
    up: -1,
    k: -1,
    pageup: -room,
    home: -Infinity,
    g: -Infinity,
  };
  return steps[key] ?? 0;
}

export function visibleRows(blocks: Blocks, position: Position, room: number): Line[] {
  const { block, row } = position === 'end' ? lastStart(blocks, room) : position;
  const rows: Line[] = [];
  for (let at = block; at < blocks.count && rows.length < room; at++) {
    const from = at === block ? row : 0;
    rows.push(...blocks.rowsAt(at).slice(from, from + room - rows.length));
  }
  return rows;
}

/** It gives `end` once the last row is in sight. */
export function scrolled(blocks: Blocks, position: Position, step: number, room: number): Position {
  if (step === Infinity) return 'end';
  const last = lastStart(blocks, room);
  const next = step === -Infinity ? START : moved(blocks, position === 'end' ? last : position, step);
  return (next.block - last.block || next.row - last.row) >= 0 ? 'end' : next;
}

const lastStart = (blocks: Blocks, room: number) => moved(blocks, { block: blocks.count, row: 0 }, -room);

function moved(blocks: Blocks, from: typeof START, step: number): typeof START {
  let { block } = from;
  let row = from.row + step;
  while (row < 0 && block > 0) row += blocks.rowsAt(--block).length;
  while (block < blocks.count && row >= blocks.rowsAt(block).length) row -= blocks.rowsAt(block++).length;
  return { block, row: Math.max(0, row) };
}
