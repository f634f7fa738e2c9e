// Pages that are only read.
import { cutMiddle } from '../../../shared/domain/truncate.ts';
import { alignColumns } from '../../../shared/view/columns.ts';
import { detailRows } from '../../../shared/view/details.ts';
import { bodyLines } from '../../../shared/view/swarm.ts';
import { dim, type Line, strong } from '../../../shared/view/text.ts';
import { wrap } from '../../../shared/view/wrap.ts';
import type { App, Page } from './page.ts';
import { stepOf } from './pager.ts';

const RESULT_CHARS = 12_000;

const KEYS = [
  ['↑ ↓  k j', 'Move or scroll. Also PgUp, PgDn, Home or g, and End or G'],
  ['← →  h l', 'Fold and unfold. Space does both, and z for every tree'],
  ['Enter', 'Read the live transcript. There, f shows everything in full'],
  ['i', 'Show the whole record'],
  ['x', 'Kill it and all under it, after asking'],
  ['p', 'Pause it and all under it, or let them go on'],
  ['m', 'Send it a message'],
  ['a', 'Open its request, or the next one, to approve, deny or answer'],
  ['d', 'Read its diff'],
  ['M', 'Merge its worktree into your checkout, after asking'],
  ['u', 'Undo what it changed, after asking'],
  ['/', 'Filter by id, type, model, status, task or activity'],
  ['e', 'Show or hide ended agents'],
  ['s', 'Sort by age, CPU, memory or tokens'],
  ['Esc', 'Go back, or clear the filter'],
  ['q', 'Go back, or quit. Ctrl-C always quits. The agents go on'],
] as const;

const NOTES = [
  'TOKENS, COST, CPU and MEM include the agents under a row. 100% is one core.',
  'TIME is of all turns. LEFT is the time to the deadline. They need a wide window.',
];

/** A title and a text that scrolls. `rowsOf` gives rows that fit the width. */
export function textPage(title: Line, rowsOf: (width: number, now: number) => Line[]): Page {
  let [first, room] = [0, 1];
  return {
    draw({ width, height }, now) {
      const rows = rowsOf(width, now);
      room = Math.max(1, height - 2);
      first = Math.max(0, Math.min(first, rows.length - room));
      const more = rows.length - first - room;
      return [title, ...rows.slice(first, first + room), more > 0 ? strong(`↓ ${more} more`) : ''];
    },
    hints: () => [
      ['↑↓', 'scroll'],
      ['Esc', 'back'],
    ],
    press(key) {
      first = Math.max(0, first + stepOf(key, room));
    },
  };
}

export function helpPage({ measure }: App): Page {
  const lines = [
    '',
    ...alignColumns(
      KEYS.map(([key, does]) => [strong(`  ${key}`), does]),
      measure,
    ),
    '',
    ...NOTES.map(dim),
  ];
  return textPage(strong('Keys'), (width) => lines.flatMap((line) => wrap(line, width, measure)));
}

export const detailsPage = ({ store, measure }: App, id: string): Page =>
  textPage(strong(id), (width, now) => {
    const record = store.agents.get(id);
    if (!record) return [dim('It has been removed.')];
    const result = record.result
      ? ['', dim(record.partial ? 'Partial result' : 'Result'), ...bodyLines(cutMiddle(record.result, RESULT_CHARS))]
      : [];
    return [...alignColumns(detailRows(record, now), measure), ...result].flatMap((line) => wrap(line, width, measure));
  });
