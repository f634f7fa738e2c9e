import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine, tail } from '../../../shared/domain/truncate.ts';
import type { Conversation, Entry } from '../../../shared/view/conversation.ts';
import { entryLines } from '../../../shared/view/entries.ts';
import { runningLines } from '../../../shared/view/output.ts';
import { dim, type Line, toned } from '../../../shared/view/text.ts';
import { wrap } from '../../../shared/view/wrap.ts';
import { agentHints, runAgentKey, openNextRequest } from './actions.ts';
import type { App, Page } from './page.ts';
import { type Blocks, type Position, scrolled, stepOf, visibleRows } from './pager.ts';
import { titleLine } from './summary.ts';

/** Only the end of a streaming reply is shown, since it is laid out again at every frame. */
const DRAFT_CHARS = 8000;

export function transcriptPage(app: App, id: string): Page {
  const { store, measure } = app;
  let conversation: Conversation | undefined;
  let absence: Line = dim('Reading…');
  let position: Position = 'end';
  let laidOut = new WeakMap<Entry, Line[]>();
  let [full, width, room] = [false, 0, 1];
  let record = store.agents.get(id);

  void store
    .follow(id)
    .then(
      (followed) => (conversation = followed),
      (error) => (absence = toned('bad', messageOf(error))),
    )
    .then(() => app.redraw());

  function rowsOf(entry: Entry): Line[] {
    let rows = laidOut.get(entry);
    if (!rows) {
      const lines = entryLines(entry, { full });
      const gap = lines.length && entry.kind !== 'step' ? [''] : [];
      rows = [...gap, ...lines.flatMap((line) => wrap(line, width, measure))];
      laidOut.set(entry, rows);
    }
    return rows;
  }

  function blocksOf({ entries, draft, unheard }: Conversation): Blocks {
    const coming: Entry = {
      kind: 'reply',
      text: tail(draft.text, DRAFT_CHARS),
      thinking: tail(draft.thinking, DRAFT_CHARS),
      at: '',
    };
    const last = [...runningLines(store.agents.outputOf(id), Infinity), ...[coming, ...unheard].flatMap(rowsOf)];
    return { count: entries.length + 1, rowsAt: (block) => (entries[block] ? rowsOf(entries[block]) : last) };
  }

  function layOutAgain(): void {
    laidOut = new WeakMap();
    if (position !== 'end') position = { block: position.block, row: 0 };
  }

  function lastLine(): Line {
    const [request] = record?.requests ?? [];
    if (request) return toned('warn', `Asks (a): ${oneLine(request.summary, 400)}`);
    return dim(position === 'end' ? '' : '↓ End follows the latest');
  }

  return {
    draw(size, now) {
      if (size.width !== width) layOutAgain();
      [width, room] = [size.width, Math.max(1, size.height - 2)];
      record = store.agents.get(id);
      const rows = conversation ? visibleRows(blocksOf(conversation), position, room) : [absence];
      return [
        record ? titleLine(record, now) : dim(`${id} has been removed.`),
        ...Array.from({ length: room }, (_, at) => rows[at] ?? ''),
        lastLine(),
      ];
    },
    hints: () => [
      ['↑↓', 'scroll'],
      ['f', full ? 'brief' : 'full'],
      ...agentHints(record),
      ['a', 'answer'],
      ['Esc', 'back'],
    ],
    press(key) {
      const step = stepOf(key, room);
      if (step && conversation) position = scrolled(blocksOf(conversation), position, step, room);
      else if (key === 'f') {
        full = !full;
        layOutAgain();
      } else if (key === 'a') openNextRequest(app, id);
      else if (record) runAgentKey(app, record, key);
    },
    close: () => store.unfollow(id),
  };
}
