// `/diff`, `/undo`, `/redo` and `/merge`: what the conversation has changed in files.
import { relative } from 'node:path';
import type { SentMessage } from '../../../shared/domain/attachment.ts';
import type { Patch, UndoOptions, UndoResult } from '../../../shared/domain/changes.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { diffLines } from '../../../shared/view/entries.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { filesOfPatch } from '../../../shared/view/patch.ts';
import { dim, escapeControls, type Line, spansOf, strong, toned } from '../../../shared/view/text.ts';
import { mergeRemarks } from '../../attach/merge-report.ts';
import { type Chat, idOf, idleIdOf, notify, show } from './chat.ts';
import { cwdOf, recordOf } from './session.ts';

const DIFF_LINES = 1000;
const FILES_LISTED = 12;
const MESSAGE_CHARS = 60;

export async function diff(chat: Chat): Promise<void> {
  const { store, caller } = chat.session;
  const { patches, notes } = await store.request('diff', { id: idOf(chat), caller, withOriginals: true });
  for (const patch of patches) {
    const { text, isCut, next } = await store.request('patch', { id: patch.id });
    const lines = patchLines(patch, text, isCut || next !== undefined);
    show(chat, [...(patches.length > 1 ? [toned('accent', patch.id)] : []), ...lines]);
  }
  for (const note of notes) notify(chat, note, 'warn');
  if (patches.length + notes.length === 0) notify(chat, 'It has changed no files.');
}

function patchLines({ id, files }: Patch, text: string, isStart: boolean): Line[] {
  const lines = text.split(/^(?=diff --git )/m).flatMap((part): Line[] => {
    const [file] = filesOfPatch(part).values();
    if (!file) return [];
    const [counts = '', ...rest] = file.lines.length > 0 ? diffLines(part) : [];
    const title = [strong(escapeControls(file.path)), ' ', ...spansOf(counts)];
    return [[...title, dim(escapeControls(file.facts.map((fact) => ` ${fact}`).join()))], ...rest, ''];
  });
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  const isCut = isStart || lines.length > DIFF_LINES;
  return [
    ...lines.slice(0, DIFF_LINES),
    dim(`${counted(files.length, 'file')}, +${total('added')} -${total('removed')}`),
    ...(isCut ? [toned('warn', `That was only the start. For all of it: agentd diff ${id}`)] : []),
  ];
}

/** Takes back what was changed since the latest message after which anything was. */
export async function undo(chat: Chat, options: UndoOptions = {}): Promise<void> {
  const { messages } = await chat.session.store.request('messages', { id: idleIdOf(chat) });
  let notes: string[] = [];
  for (const message of messages.toReversed()) {
    const plan = await askUndo(chat, message, { ...options, dryRun: true });
    if (changesIn(plan).length > 0) {
      const goOn = () => undoSince(chat, message, options);
      if (cautionsOn(chat, message, plan).length === 0) return goOn();
      showPlan(chat, message, plan);
      return offer(chat, 'Undo all of that?', [['Undo it', goOn]]);
    }
    if (plan.unsure.files.length > 0) return askOfUnsure(chat, plan, 'go further back', (more) => undo(chat, more));
    notes = plan.notes;
  }
  notify(chat, [...notes, 'There is nothing to undo.'].join('\n'));
}

export function askUndo(chat: Chat, { at: since }: SentMessage, options: UndoOptions): Promise<UndoResult> {
  const { store, caller } = chat.session;
  return store.request('undo', { id: idleIdOf(chat), caller, since, withOriginals: true, ...options });
}

const changesIn = ({ files, refs, conflicts }: UndoResult): string[] => [
  ...new Set([...files, ...refs.map((ref) => `${ref} in git`), ...conflicts]),
];

/** Where an undo would take more than what the agent has done since that message. */
function cautionsOn({ session }: Chat, { at }: SentMessage, { files }: UndoResult): string[] {
  const worktree = recordOf(session)?.worktree;
  const isMerged = worktree && files.some((path) => isInside(worktree.origin, path) && !isInside(worktree.root, path));
  return [
    isMerged && 'A merge is taken back as a whole, with the work from before that message.',
    files.length > 0 &&
      session.ranDuringTurnAt >= at &&
      'You ran a command while the agent worked. What that changed may be among these.',
  ].filter((caution) => typeof caution === 'string');
}

export function showPlan(chat: Chat, message: SentMessage, plan: UndoResult): void {
  const changed = listed(chat, [...new Set([...changesIn(plan), ...plan.unsure.files])]);
  notify(chat, `Changed since ${quoted(message)}: ${changed || 'no files'}.`);
  for (const caution of cautionsOn(chat, message, plan)) notify(chat, caution, 'warn');
}

const quoted = ({ text }: SentMessage): string => `"${oneLine(text, MESSAGE_CHARS)}"`;

/** `then` follows unless the person gives up at a conflict. */
export function undoSince(chat: Chat, message: SentMessage, options: UndoOptions, then?: () => void): Promise<void> {
  function done(what: string): void {
    const since = `since ${quoted(message)}`;
    notify(
      chat,
      what ? `Took back what changed ${since}: ${what}. /redo reverses this.` : `There is nothing to undo ${since}.`,
    );
    then?.();
  }
  return reverse(chat, (given) => askUndo(chat, message, given), done, options);
}

export async function redo(chat: Chat): Promise<void> {
  const { store, caller } = chat.session;
  const id = idleIdOf(chat);
  const { forkOf, rewoundTo } = recordOf(chat.session) ?? {};
  const advice = rewoundTo ? ` For the files that /rewind took back, /resume ${forkOf} and /redo there.` : '';
  const ask = ({ markers }: UndoOptions) => store.request('redo', { id, caller, markers });
  await reverse(chat, ask, (what) =>
    notify(chat, what ? `Brought back ${what}.` : `There is nothing to redo.${advice}`),
  );
}

/** Asks the person wherever the daemon would not go on. `done` is told what has changed, if anything. */
async function reverse(
  chat: Chat,
  ask: (options: UndoOptions) => Promise<UndoResult>,
  done: (what: string) => void,
  options: UndoOptions = {},
): Promise<void> {
  const result = await ask(options);
  const { isApplied, conflicts, unsure, notes } = result;
  const again = (more: UndoOptions) => reverse(chat, ask, done, { ...options, ...more });
  if (unsure.files.length > 0) return askOfUnsure(chat, result, 'undo the rest', again);
  for (const note of notes) notify(chat, note, 'warn');
  if (isApplied || conflicts.length === 0) {
    if (conflicts.length > 0) notify(chat, `Resolve the conflict markers in ${listed(chat, conflicts)}.`, 'warn');
    return done(isApplied ? listed(chat, changesIn(result)) : '');
  }
  notify(chat, `Nothing was changed, since later work collides with it in ${listed(chat, conflicts)}.`, 'warn');
  // A branch can hold no markers.
  if (!options.markers && conflicts.every((path) => path.startsWith('/')))
    offerMarkers(chat, () => again({ markers: true }));
}

function askOfUnsure(chat: Chat, { unsure }: UndoResult, next: string, goOn: (options: UndoOptions) => unknown): void {
  const others = unsure.agents.map((id) => ` or ${id}`).join('');
  notify(chat, `It may have been you${others} who changed ${listed(chat, unsure.files)}.`, 'warn');
  offer(chat, 'Undo those changes too?', [
    [`Leave those, and ${next}`, () => goOn({ unsure: 'leave' })],
    ['Undo them too', () => goOn({ unsure: 'take' })],
  ]);
}

export async function merge(chat: Chat, markers = false): Promise<void> {
  const { store, caller } = chat.session;
  const result = await store.request('merge', { id: idleIdOf(chat), caller, markers });
  const { merged, files, conflicts } = result;
  const remarks = mergeRemarks(result, (id) => `To take its work as it is: agentd merge ${id}`);
  if (remarks.length > 0) show(chat, remarks);
  if (merged.length > 0) return notify(chat, `Merged into your checkout, uncommitted: ${listed(chat, files)}.`);
  notify(chat, conflicts.length > 0 ? 'Nothing was merged.' : 'There is nothing to merge.');
  if (conflicts.length > 0 && !markers) offerMarkers(chat, () => merge(chat, true));
}

const offerMarkers = (chat: Chat, goOn: () => unknown): void =>
  offer(chat, 'Go on despite the conflicts?', [['Go on, and leave conflict markers in those files', goOn]]);

/** The first choice changes nothing, so neither does an Enter that was typed ahead. */
function offer(chat: Chat, title: string, choices: [label: string, action: () => unknown][]): void {
  chat.menu = {
    title,
    choices: [{ label: 'Change nothing' }, ...choices.map(([label]) => ({ label }))],
    selected: 0,
    onPick: ([index = 0]) => choices[index - 1]?.[1](),
  };
}

function listed({ session }: Chat, paths: string[]): string {
  const folder = cwdOf(session);
  const names = paths
    .slice(0, FILES_LISTED)
    .map((path) => oneLine(path.startsWith('/') && isInside(folder, path) ? relative(folder, path) : path, 200));
  return names.join(', ') + (paths.length > FILES_LISTED ? ` and ${paths.length - FILES_LISTED} more` : '');
}
