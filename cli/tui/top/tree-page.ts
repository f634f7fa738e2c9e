import { isRunning } from '../../../shared/domain/record.ts';
import type { Resources } from '../../../shared/protocol/api.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { dim, type Line } from '../../../shared/view/text.ts';
import { agentHints, openNextRequest, runAgentKey } from './actions.ts';
import type { App, Page } from './page.ts';
import { stepOf } from './pager.ts';
import { ORDERS, type Row, rowsOf, type TreeState } from './rows.ts';
import { ruleLine, selectionLines, totalsLine } from './summary.ts';
import { tableLines } from './table.ts';
import { detailsPage } from './text-pages.ts';
import { transcriptPage } from './transcript-page.ts';

/** The totals and the titles. */
const HEAD_LINES = 2;
const SELECTION_LINES = 3;
const OUTPUT_LINES = 4;
const SAMPLE_EVERY_MS = 2000;
const UNMEASURED: Resources = { agents: {}, daemon: null };

/** Only a key moves the selection. Its row stays when the agent ends, and if that is removed nothing is selected. */
export function treePage(app: App, { all }: { all?: boolean }): Page {
  const { agents } = app.store;
  const sampleResources = resourceSampler(app);
  const state: TreeState = { selected: null, folded: new Set(), filter: '', showsEnded: false, order: 'age' };
  /** As last drawn. `line` is the selection's position on the screen, which it keeps as rows come and go. */
  let rows: Row[] = [];
  let [index, first, line, room] = [-1, 0, 0, 1];

  function select(wanted: number): void {
    index = Math.max(0, Math.min(rows.length - 1, wanted));
    state.selected = rows[index]?.record.id ?? null;
    line = index - first;
  }

  function filterBy(filter: string): void {
    if (filter !== state.filter && filter) state.selected = null;
    state.filter = filter;
    // What the filter found must not vanish into a fold.
    const record = agents.get(state.selected ?? '');
    for (const { id } of record && !filter ? agents.lineage(record).slice(1) : []) state.folded.delete(id);
  }

  function toggleEnded(): void {
    state.showsEnded = !state.showsEnded;
    if (!state.showsEnded) return;
    app.say(dim('Reading the ended agents…'));
    const describe = ({ leftOut }: { leftOut: number }) =>
      leftOut ? `${counted(leftOut, 'agent is', 'agents are')} left out. "agentd ps -a" tells of them.` : '';
    app.report(app.store.loadEnded().then(describe));
  }

  const selectAbove = (isWanted: (row: Row) => boolean) => select(rows.slice(0, index + 1).findLastIndex(isWanted));

  function foldAll(): void {
    if (rows.some(({ hidden }) => hidden)) return state.folded.clear();
    if (index >= 0) selectAbove(({ branch }) => !branch);
    for (const { record, branch, hasChildren } of rows) if (!branch && hasChildren) state.folded.add(record.id);
  }

  function pressOn({ record, branch, hasChildren, hidden }: Row, key: string): void {
    if (key === 'return') app.open((record.members || record.queue ? detailsPage : transcriptPage)(app, record.id));
    else if (key === 'right' || key === 'l' || (key === ' ' && hidden)) state.folded.delete(record.id);
    else if (!['left', 'h', ' '].includes(key)) runAgentKey(app, record, key);
    else if (hasChildren && !hidden && !state.filter) state.folded.add(record.id);
    else if (key !== ' ' && branch) selectAbove((row) => row.branch.length < branch.length);
  }

  const keys: Record<string, () => void> = {
    '/': () =>
      app.ask({
        label: 'Filter:',
        text: state.filter,
        change: filterBy,
        submit: filterBy,
        cancel: () => filterBy(''),
      }),
    escape: () => filterBy(''),
    e: toggleEnded,
    s: () => (state.order = ORDERS[ORDERS.indexOf(state.order) + 1] ?? 'age'),
    z: foldAll,
    a: () => openNextRequest(app, state.selected),
  };

  if (all) toggleEnded();
  return {
    draw({ width, height }, now) {
      const isBusy = [...agents.values()].some(isRunning);
      const resources = isBusy ? sampleResources() : UNMEASURED;
      const uses = agents.treeUses(resources.agents);
      const below = height < 14 ? 0 : SELECTION_LINES + (isBusy && height >= 20 ? OUTPUT_LINES : 0);
      room = Math.max(1, height - HEAD_LINES - 1 - below);
      rows = rowsOf(agents, state, uses, now);
      state.selected ??= rows.find(({ isMatch }) => isMatch)?.record.id ?? null;
      index = rows.findIndex(({ record }) => record.id === state.selected);
      if (index >= 0) first = index - Math.max(0, Math.min(line, room - 1));
      first = Math.max(0, Math.min(first, rows.length - room));
      line = index - first;

      const table = tableLines(
        { rows, from: first, to: first + room, selected: state.selected, uses, agents },
        width,
        now,
        app.measure,
      );
      const selected = index >= 0 && below ? agents.get(state.selected ?? '') : undefined;
      return [
        totalsLine(agents, resources),
        ...Array.from({ length: room + 1 }, (_, at) => table[at] ?? (at === 1 ? emptyLine(state) : '')),
        ruleLine(state, index, rows.length, width),
        ...(selected ? selectionLines(selected, agents, now, below - SELECTION_LINES) : []),
      ];
    },
    highlight: () => (index < 0 ? -1 : HEAD_LINES + line),
    hints: () => [
      ['Enter', 'read'],
      ...agentHints(rows[index]?.record),
      ['a', 'answer'],
      ['/', 'filter'],
      ['?', 'help'],
      ['q', 'quit'],
    ],
    press(key) {
      const step = stepOf(key, room);
      const row = rows[index];
      if (step) select(index < 0 ? first : index + step);
      else if (keys[key]) keys[key]();
      else if (row) pressOn(row, key);
    },
  };
}

function emptyLine({ filter, showsEnded }: TreeState): Line {
  if (filter) return dim('  No agent matches. Esc clears the filter.');
  return dim(
    showsEnded ? '  There are no agents. "agentd run" starts one.' : '  No agent is running. e shows ended ones too.',
  );
}

/** Gives a function for the latest figures. Only calling it renews them, so nothing is measured that nobody sees. */
function resourceSampler(app: App): () => Resources {
  let latest = UNMEASURED;
  let dueAt = 0;
  async function renew(): Promise<void> {
    dueAt = Infinity;
    latest = await app.store.request('resources', {}).catch(() => UNMEASURED);
    dueAt = performance.now() + SAMPLE_EVERY_MS;
    app.redraw();
  }
  return () => {
    if (performance.now() >= dueAt) void renew();
    return latest;
  };
}
