import { createInterface, emitKeypressEvents, type Interface, type Key } from 'node:readline';
import { PassThrough } from 'node:stream';
import type { Measure } from '../../../shared/view/columns.ts';
import { type Line, printable, strong } from '../../../shared/view/text.ts';
import { graphemes } from '../../../shared/view/wrap.ts';

const ESCAPE_MS = 50;
/** It works even in a paste whose end was lost. */
const CTRL_C = '\x03';
const NEWLINE = '⏎';

/** A paste has no name, so it can never act as keys. */
export interface Input {
  name: string;
  text: string;
  key?: Key;
}

export function readInput(hear: (input: Input) => void): void {
  let pasted: string | null = null;
  emitKeypressEvents(process.stdin, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
  process.stdin.on('keypress', (text = '', key: Key) => {
    if (key.name === 'paste-start') pasted = '';
    else if (key.name === 'paste-end') {
      hear({ name: '', text: pasted ?? '' });
      pasted = null;
    } else if (pasted !== null && text !== CTRL_C) pasted += text;
    else hear({ name: nameOf(text, key), text, key });
  });
}

function nameOf(text: string, { name = '', ctrl, meta }: Key): string {
  if (name === 'return') return 'enter';
  if (ctrl) return `ctrl+${name}`;
  if (meta && name !== 'escape') return `alt+${name}`;
  return /^\P{Cc}$/u.test(text) ? text : name;
}

/** One line of text, which readline edits unseen. */
export function createField(initial: string) {
  const editor = createInterface({ input: new PassThrough(), output: new PassThrough().resume(), terminal: true });
  const insert = (text: string) => editor.write(printable(text.replace(/\r\n?/g, '\n')).replaceAll('\n', NEWLINE));
  insert(initial);
  return {
    text: (): string => editor.line.replaceAll(NEWLINE, '\n'),
    take({ name, text, key }: Input): void {
      if (!key) insert(text);
      else if (name !== 'ctrl+d' || editor.line) editor.write(text, key);
    },
    draw(label: string, width: number, measure: Measure): { line: Line; column: number } {
      const shown = (from: number, to: number) => editor.line.slice(Math.max(0, from), to).replaceAll('\t', ' ');
      const before = [...graphemes(shown(editor.cursor - 4 * width, editor.cursor))];
      while (before.length && measure(`${label} ${before.join('')}`) > width - 2) before.shift();
      const start = ` ${before.join('')}`;
      return {
        line: [strong(label), start, shown(editor.cursor, editor.cursor + 4 * width)],
        column: measure(label + start),
      };
    },
  };
}
