// The message that is being typed.
import type { Measure } from '../../shared/view/columns.ts';
import { counted } from '../../shared/view/numbers.ts';
import { graphemes } from '../../shared/view/wrap.ts';
import type { Key } from './keys.ts';

/** A longer paste stands in the editor as a label. */
const PASTE_LINES = 8;
const PASTE_CHARS = 1000;
const LABEL = /\[paste \d+: [^\]]+\]/g;
const NEAR_CHARS = 64;

export interface TextEditor {
  text: string;
  cursor: number;
  /** What was last cut, for Ctrl-Y. */
  cut: string;
  /** By label. */
  pastes: Map<string, string>;
  /** Earlier messages, the latest last. */
  history: string[];
  /** Set while one of them is shown: which, and what had been typed before. */
  recall: { index: number; typed: string } | null;
}

export const createEditor = (history: string[]): TextEditor => ({
  text: '',
  cursor: 0,
  cut: '',
  pastes: new Map(),
  history,
  recall: null,
});

type Motion = (editor: TextEditor) => number;

const before = ({ text, cursor }: TextEditor) => text.slice(Math.max(0, cursor - NEAR_CHARS), cursor);
const after = ({ text, cursor }: TextEditor) => text.slice(cursor, cursor + NEAR_CHARS);

/** A paste's label counts as one character. */
function characters(editor: TextEditor, text: string): string[] {
  const parts = text.split(new RegExp(`(${LABEL.source})`));
  return parts.flatMap((part) => (editor.pastes.has(part) ? [part] : [...graphemes(part)]));
}

const left: Motion = (editor) => editor.cursor - (characters(editor, before(editor)).at(-1)?.length ?? 0);
const right: Motion = (editor) => editor.cursor + (characters(editor, after(editor))[0]?.length ?? 0);
const wordLeft: Motion = ({ text, cursor }) =>
  text
    .slice(0, cursor)
    .trimEnd()
    .search(/(?<!\S)\S*$/);
const wordRight: Motion = ({ text, cursor }) => cursor + (/^\s*\S*/.exec(text.slice(cursor))?.[0].length ?? 0);
const lineStart: Motion = ({ text, cursor }) => text.slice(0, cursor).lastIndexOf('\n') + 1;
const lineEnd: Motion = ({ text, cursor }) => `${text}\n`.indexOf('\n', cursor);

const MOVES: Record<string, Motion> = {
  left,
  right,
  home: lineStart,
  end: lineEnd,
  'ctrl-b': left,
  'ctrl-f': right,
  'ctrl-a': lineStart,
  'ctrl-e': lineEnd,
  'alt-b': wordLeft,
  'alt-f': wordRight,
  'alt-left': wordLeft,
  'alt-right': wordRight,
  'ctrl-left': wordLeft,
  'ctrl-right': wordRight,
};
const DELETES: Record<string, Motion> = { backspace: left, delete: right, 'ctrl-d': right };
const CUTS: Record<string, Motion> = {
  'ctrl-w': wordLeft,
  'alt-backspace': wordLeft,
  'alt-d': wordRight,
  'ctrl-u': lineStart,
  'ctrl-k': lineEnd,
};

export function edit(editor: TextEditor, { name, text }: Key): void {
  const erase = DELETES[name] ?? CUTS[name];
  if (erase) {
    const gone = replace(editor, erase(editor), '');
    if (gone && name in CUTS) editor.cut = gone;
  } else if (name === 'text') insert(editor, text);
  else if (name === 'paste') insert(editor, labelled(editor, text));
  // `enter` is Ctrl-J.
  else if (name === 'enter' || name === 'alt-return') insert(editor, '\n');
  else if (name === 'ctrl-y') insert(editor, editor.cut);
  else if (name === 'up' || name === 'ctrl-p') changeLine(editor, -1);
  else if (name === 'down' || name === 'ctrl-n') changeLine(editor, 1);
  else if (name === 'ctrl-r') recall(editor, -1, editor.recall?.typed ?? editor.text);
  else editor.cursor = MOVES[name]?.(editor) ?? editor.cursor;
}

/** Empties the editor, and gives its text with every paste in full. */
export function takeText(editor: TextEditor): string {
  const text = editor.text.replace(LABEL, (label) => editor.pastes.get(label) ?? label);
  setText(editor, '');
  return text;
}

export function setText(editor: TextEditor, text: string): void {
  Object.assign(editor, { text, cursor: text.length, recall: null });
}

/** Puts back a message that could not be sent, after whatever has been put back or typed since. */
export function restoreText(editor: TextEditor, text: string): void {
  setText(editor, [editor.text, labelled(editor, text)].filter(Boolean).join('\n'));
}

const insert = (editor: TextEditor, text: string) => replace(editor, editor.cursor, text);

/** Replaces what lies between the cursor and `to`, and gives that. */
function replace(editor: TextEditor, to: number, added: string): string {
  const { text, cursor } = editor;
  const [start, end] = [Math.min(cursor, to), Math.max(cursor, to)];
  setText(editor, text.slice(0, start) + added + text.slice(end));
  editor.cursor = start + added.length;
  return text.slice(start, end);
}

function labelled({ pastes }: TextEditor, text: string): string {
  const lines = text.trimEnd().split('\n').length;
  if (lines <= PASTE_LINES && text.length <= PASTE_CHARS) return text;
  const label = `[paste ${pastes.size + 1}: ${lines > 1 ? counted(lines, 'line') : counted(text.length, 'character')}]`;
  pastes.set(label, text);
  return label;
}

/** Past the first or the last line lies the history. */
function changeLine(editor: TextEditor, step: number): void {
  const cursor = step < 0 ? lineStart(editor) - 1 : lineEnd(editor) + 1;
  if (cursor < 0 || cursor > editor.text.length) return recall(editor, step, '');
  const column = [...graphemes(editor.text.slice(lineStart(editor), editor.cursor))].length;
  const [start, end] = [lineStart({ ...editor, cursor }), lineEnd({ ...editor, cursor })];
  editor.cursor = start + [...graphemes(editor.text.slice(start, end))].slice(0, column).join('').length;
}

function recall(editor: TextEditor, step: number, containing: string): void {
  const { history } = editor;
  const { index: from, typed } = editor.recall ?? { index: history.length, typed: editor.text };
  const index = step > 0 ? from + 1 : history.findLastIndex((text, at) => at < from && text.includes(containing));
  if (index < 0 || index > history.length) return;
  const earlier = history[index];
  setText(editor, earlier === undefined ? typed : labelled(editor, earlier));
  if (earlier !== undefined) editor.recall = { index, typed };
}

/** The text in rows of at most `width` cells, broken between words where it can be, and the cell of the cursor. */
export function layOut({ text, cursor }: TextEditor, width: number, measure: Measure) {
  const rows: string[] = [];
  let [row, used, offset] = ['', 0, 0];
  let index = { row: 0, column: 0 };
  function breakRow(): void {
    rows.push(row);
    [row, used] = ['', 0];
  }
  for (const word of `${text}\n`.match(/[^ \n]*[ \n]/g) ?? []) {
    // With a cell for the space or the cursor after it.
    const cells = word.length > 2 * width ? Infinity : measure(word.slice(0, -1)) + 1;
    if (word.length > 1 && cells <= width && used + cells > width) breakRow();
    for (const character of graphemes(word)) {
      const shown = character === '\t' ? '  ' : character === '\n' ? '' : character;
      if (used + measure(shown) > width) breakRow();
      if (offset <= cursor) index = { row: rows.length, column: used };
      [row, used, offset] = [row + shown, used + measure(shown), offset + character.length];
      if (character === '\n') breakRow();
    }
  }
  return { rows, cursor: index };
}
