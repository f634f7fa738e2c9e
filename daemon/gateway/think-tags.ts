// Reasoning that a server left in the content, between tags.

type Say = (channel: 'text' | 'thinking', text: string) => void;

interface Parts {
  thinking: string;
  answer: string;
  /** All that came before the answer, tags included. */
  preamble: string;
}

/** Each opening tag, and its closing one. */
const TAGS: Record<string, string> = {
  '<think>': '</think>',
  '<thinking>': '</thinking>',
  '<seed:think>': '</seed:think>',
  '[THINK]': '[/THINK]',
  '◁think▷': '◁/think▷',
  '<|channel>thought': '<channel|>',
  '<|channel|>analysis<|message|>': '<|end|>',
};
const CLOSING = '</think>';
/** One that ends a sentence or a line. Elsewhere it is being spoken of. */
const LONE_CLOSING = /(?<=^|[.!?。\n])<\/think>|(?<![ `'"(])<\/think>(?=\n|$)/;
const BEFORE_ANSWER = /^\s*(?:<\|start\|>assistant<\|channel\|>final<\|message\|>\s*)?/;
const LONGEST_UNDECIDED = 64;

/** The tag that a text begins with, and how far it reaches. */
function openingOf(text: string): { length: number; closing: string } | undefined {
  const trimmed = text.trimStart();
  const [opening, closing] = Object.entries(TAGS).find(([tag]) => trimmed.startsWith(tag)) ?? [];
  return opening && closing ? { length: text.length - trimmed.length + opening.length, closing } : undefined;
}

/** With `isOpen`, the server's template is known to have opened a tag, so a cut reply without one is all reasoning. */
export function splitThinking(content: string, isOpen = false, isCut = false): Parts {
  const { length: start = 0, closing = CLOSING } = openingOf(content) ?? {};
  const end = start || isOpen ? content.indexOf(closing, start) : loneClosingIn(content);
  if (end < 0 && !start && !(isOpen && isCut)) return { thinking: '', answer: content, preamble: '' };
  if (end < 0) return { thinking: content.slice(start).trim(), answer: '', preamble: content + closing };
  const rest = content.slice(end + closing.length).replace(BEFORE_ANSWER, '');
  const { thinking, answer } = openingOf(rest) ? splitThinking(rest) : { thinking: '', answer: rest };
  const preamble = content.slice(0, content.length - answer.length);
  return { thinking: `${content.slice(start, end).trim()}\n${thinking}`.trim(), answer, preamble };
}

/** Whether a preamble's tag was opened by the template, in the prompt. */
export const wasOpenedBefore = (preamble: string): boolean => preamble !== '' && !openingOf(preamble);

function loneClosingIn(content: string): number {
  const end = content.search(LONE_CLOSING);
  const before = content.slice(0, Math.max(end, 0));
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const isInside = (text: string, mark: string) => text.split(mark).length % 2 === 0;
  const isQuoted = isInside(before, '```') || isInside(line, '`') || isInside(line, '"');
  return before.includes('<think>') || isQuoted ? -1 : end;
}

/** Sorts content into its two channels as it comes, holding back what may be part of a tag. */
export class ThinkingSorter {
  readonly #say: Say;
  #state: 'start' | 'thinking' | 'closed' | 'answer' = 'start';
  #closing: string | undefined;
  #held = '';

  constructor(isOpen: boolean, say: Say) {
    this.#closing = isOpen ? CLOSING : undefined;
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
    const opening = openingOf(this.#held);
    const begun = this.#held.trimStart();
    if (!opening && this.#held.length < LONGEST_UNDECIDED && Object.keys(TAGS).some((tag) => tag.startsWith(begun)))
      return;
    this.#closing = opening?.closing ?? this.#closing;
    this.#held = this.#held.slice(opening?.length);
    this.#state = this.#closing ? 'thinking' : 'answer';
  }

  #think(closing: string): void {
    const end = this.#held.indexOf(closing);
    if (end < 0) {
      const last = this.#held.lastIndexOf(closing.charAt(0));
      return this.flush(last >= 0 && closing.startsWith(this.#held.slice(last)) ? last : undefined);
    }
    this.flush(end);
    this.#held = this.#held.slice(closing.length);
    this.#state = 'closed';
  }
}
