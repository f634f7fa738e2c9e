import { EventEmitter } from 'node:events';
import { emitKeypressEvents, type Interface, type Key as Parsed } from 'node:readline';
import { printable } from '../../shared/view/text.ts';

const PASTE_END = '\x1b[201~';
/** How long an escape waits for the rest of a sequence before it counts as the Esc key. */
const ESCAPE_MS = 50;

/** `name` is `text`, `paste`, or one such as `up`, `ctrl-a` or `alt-return`. */
export interface Key {
  name: string;
  text: string;
}

/** Gives a function that takes what the terminal sends. A paste is one key, whatever it holds. */
export function keyReader(onKey: (key: Key) => void): (input: string) => void {
  const parser = new EventEmitter();
  let pasted: string[] | null = null;
  let undecided = '';
  emitKeypressEvents(parser as NodeJS.ReadableStream, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
  parser.on('keypress', (_, { name, ctrl, meta, shift, sequence = '' }: Parsed) => {
    if (name === 'paste-start') pasted = [];
    else if (printable(sequence) === sequence && !/\s/.test(sequence.replace(/\p{Zs}/u, '')))
      onKey({ name: 'text', text: sequence });
    else if (name === 'escape') onKey({ name, text: '' });
    else onKey({ name: `${ctrl ? 'ctrl-' : meta ? 'alt-' : shift ? 'shift-' : ''}${name}`, text: '' });
  });

  /** Gives what follows the paste. */
  function readPaste(pieces: string[], input: string): string {
    const text = undecided + input;
    const end = text.indexOf(PASTE_END);
    // The mark may be split between two reads.
    undecided = end < 0 ? text.slice(-PASTE_END.length) : '';
    pieces.push(text.slice(0, end < 0 ? -PASTE_END.length : end));
    if (end < 0) return '';
    pasted = null;
    onKey({ name: 'paste', text: printable(pieces.join('').replace(/\r\n?/g, '\n')) });
    return text.slice(end + PASTE_END.length);
  }

  return (input) => {
    for (let rest = input; rest; ) {
      if (pasted) rest = readPaste(pasted, rest);
      else {
        const [character = ''] = rest;
        rest = rest.slice(character.length);
        parser.emit('data', character);
      }
    }
  };
}
