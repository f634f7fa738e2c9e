// The keys that show what an agent changed, merge it and take it back.
import { currentCaller } from '../../../shared/client/caller.ts';
import type { UndoResult } from '../../../shared/domain/changes.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { head } from '../../../shared/domain/truncate.ts';
import type { MergeResult } from '../../../shared/domain/workspace.ts';
import { classifyDiff, diffTone, escapeDiff } from '../../../shared/view/diff.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { dim, type Line, strong, toned } from '../../../shared/view/text.ts';
import { isUnverified } from '../../../shared/view/work-state.ts';
import { wrap } from '../../../shared/view/wrap.ts';
import { mergeRemarks } from '../../attach/merge-report.ts';
import type { App, Page } from './page.ts';
import { textPage } from './text-pages.ts';

const DIFF_LINES = 5000;
const LINE_CHARS = 1000;

export const CHANGE_KEYS: Record<string, (app: App, record: AgentRecord) => void> = { d: diff, M: merge, u: undo };

function diff(app: App, record: AgentRecord): void {
  const page = resultPage(app, `Changes of ${record.id}`, readDiff(app, record.id));
  app.open({
    ...page,
    hints: () => [['M', 'merge'], ['u', 'undo'], ...page.hints()],
    press(key) {
      const now = app.store.agents.get(record.id) ?? record;
      if (key === 'M') merge(app, now);
      else if (key === 'u') undo(app, now);
      else page.press(key);
    },
  });
}

async function readDiff({ store }: App, id: string): Promise<Line[]> {
  const { patches, notes } = await store.request('diff', { id, caller: currentCaller() });
  const lines: Line[] = [];
  let isCut = false;
  for (const patch of patches) {
    if (lines.length > DIFF_LINES) break;
    const page = await store.request('patch', { id: patch.id });
    isCut ||= page.isCut || page.next !== undefined;
    lines.push([toned('accent', patch.id), dim(` · ${counted(patch.files.length, 'file')}`)]);
    lines.push(...patchLines(page.text), '');
  }
  const rest = isCut || lines.length > DIFF_LINES ? [`This is only the start. For all of it: agentd diff ${id}`] : [];
  const all = [...[...rest, ...notes].map((note) => toned('warn', note)), ...lines.slice(0, DIFF_LINES)];
  return all.length > 0 ? all : [dim('No changes are on record.')];
}

const patchLines = (patch: string): Line[] =>
  classifyDiff(escapeDiff(patch).split('\n', DIFF_LINES)).map(({ kind, text: whole }) => {
    const text = whole.length > LINE_CHARS ? `${head(whole, LINE_CHARS)}…` : whole;
    return kind === 'head' ? strong(text) : kind === 'hunk' ? toned('accent', text) : diffTone(text);
  });

function merge(app: App, record: AgentRecord): void {
  const { id } = record;
  const question = `Merge ${id} into your checkout?${isUnverified(record) ? ' No check has passed.' : ''}`;
  confirm(app, record, question, `Merge of ${id}`, async () =>
    mergeLines(id, await app.store.request('merge', { id, caller: currentCaller() })),
  );
}

function mergeLines(id: string, result: MergeResult): Line[] {
  const { merged, files, conflicts } = result;
  const remarks = mergeRemarks(result, (member) => `To take its work as it is: agentd merge ${member}`);
  if (merged.length > 0)
    return [toned('good', `Merged ${counted(files.length, 'file')}, uncommitted.`), ...remarks, ...files];
  if (conflicts.length === 0) return ['There is nothing left to merge.', ...remarks];
  return [toned('bad', 'Nothing was merged.'), ...remarks, `To resolve them yourself: agentd merge --markers ${id}`];
}

function undo(app: App, record: AgentRecord): void {
  const { id } = record;
  confirm(app, record, `Undo all that ${id} changed?`, `Undo of ${id}`, async () =>
    undoLines(id, await app.store.request('undo', { id, caller: currentCaller() })),
  );
}

function undoLines(id: string, { isApplied, files, refs, conflicts, unsure, notes }: UndoResult): Line[] {
  const remarks = notes.map((note) => toned('warn', note));
  if (isApplied) {
    const done = `Took back ${counted(files.length, 'file')}. To reverse this: agentd redo ${id}`;
    return [toned('good', done), ...remarks, ...files, ...refs.map((ref) => `${ref} in git`)];
  }
  const obstacles = [
    ...conflicts.map((path) => [toned('bad', 'conflict: '), path]),
    ...unsure.files.map((path) => [toned('bad', 'unsure: '), path]),
  ];
  if (obstacles.length === 0) return ['There is nothing to undo.', ...remarks];
  return [toned('bad', 'Nothing was changed.'), ...obstacles, ...remarks, `For the ways to go on: agentd undo ${id}`];
}

function confirm(app: App, record: AgentRecord, question: string, title: string, act: () => Promise<Line[]>): void {
  if (isRunning(record)) return app.say(`${record.id} is still running. Wait for it, or kill it first.`);
  app.confirm([toned('warn', question), '  y yes  n no'], { y: () => app.open(resultPage(app, title, act())) });
}

/** It opens at once, so that no answer of the daemon's takes over the screen later. */
function resultPage(app: App, title: string, coming: Promise<Line[]>): Page {
  let lines: Line[] = [dim('Working…')];
  let laidOut: { width: number; rows: Line[] } | undefined;
  void coming
    .catch((error) => [toned('bad', messageOf(error))])
    .then((given) => {
      [lines, laidOut] = [given, undefined];
      app.redraw();
    });
  return textPage(strong(title), (width) => {
    if (laidOut?.width !== width) laidOut = { width, rows: lines.flatMap((line) => wrap(line, width, app.measure)) };
    return laidOut.rows;
  });
}
