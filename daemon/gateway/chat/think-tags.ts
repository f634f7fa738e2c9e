// Reasoning that a server left in the content, between tags.

type Say = (channel: 'text' | 'thinking', text: string) => void;

interface Parts {
  thinking: string;
  answer: string;
  /** All that came before the answer, tags included. */
  preamble: string;
}

const OPENING = /^\s*<(think|thinking)>/;
/** After a space or a quotation mark, a tag is being spoken of. */
const LONE_CLOSING = /(?<![ `'"(])<\/think>/;
const LONGEST_UNDECIDED = 64;

/** With `isOpen`, the server's template is known to have opened a tag, so a reply without one is all reasoning. */
export function splitThinking(content: string, isOpen: boolean): Parts {
  const [opening = '', name = 'think'] = OPENING.exec(content) ?? [];
  const closing = `</${name}>`;
  const end = opening ? content.indexOf(closing) : loneClosingIn(content);
  if (end < 0 && !opening && !isOpen) return { thinking: '', answer: content, preamble: '' };
  if (end < 0) return { thinking: content.slice(opening.length).trim(), answer: '', preamble: content + closing };
  const answer = content.slice(end + closing.length).trimStart();
  const preamble = content.slice(0, content.length - answer.length);
  return { thinking: content.slice(opening.length, end).trim(), answer, preamble };
}

/** Whether a preamble's tag was opened by the template, in the prompt. */
export const wasOpenedBefore = (preamble: string): boolean => preamble !== '' && !OPENING.test(preamble);

function loneClosingIn(content: string): number {
  const end = content.search(LONE_CLOSING);
  const before = content.slice(0, Math.max(end, 0));
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const isInside = (text: string, mark: string) => text.split(mark).length % 2 === 0;
  return before.includes('<think>') || isInside(before, '```') || isInside(line, '`') ? -1 : end;
}

/** Sorts content into its two channels as it comes, holding back what may be part of a tag. */
export class ThinkingSorter {
  readonly #say: Say;
  #state: 'start' | 'thinking' | 'closed' | 'answer' = 'start';
  #closing: string | undefined;
  #held = '';

  constructor(isOpen: boolean, say: Say) {
    this.#closing = isOpen ? '</think>' : undefined;
    this.#say = say;
  }

  add(text: string): void {
    this.#held += text;
    if (this.#state === 'start') this.#start();
    if (this.#state === 'thinking') this.#think(this.#closing ?? '');
    if (this.#state === 'closed' && (this.#held = this.#held.trimStart())) this.#state = 'answer';
    if (this.#state === 'answer') this.flush();
  }

  flush(length = this.#held.length): void {
    if (length) this.#say(this.#state === 'thinking' ? 'thinking' : 'text', this.#held.slice(0, length));
    this.#held = this.#held.slice(length);
  }

  #start(): void {
    const [opening = '', name] = OPENING.exec(this.#held) ?? [];
    const mayOpen = this.#held.length < LONGEST_UNDECIDED && '<thinking>'.startsWith(this.#held.trimStart());
    if (!name && mayOpen) return;
    if (name) this.#closing = `</${name}>`;
    this.#held = this.#held.slice(opening.length);
    this.#state = this.#closing ? 'thinking' : 'answer';
  }

  #think(closing: string): void {
    const end = this.#held.indexOf(closing);
    if (end < 0) {
      const last = this.#held.lastIndexOf('<');
      return this.flush(last >= 0 && closing.startsWith(this.#held.slice(last)) ? last : undefined);
    }
    this.flush(end);
    this.#held = this.#held.slice(closing.length);
    this.#state = 'closed';
  }
}
