// Separates a reply's reasoning from its answer when the server sends both as text, with tags such as <think>.

type Emit = (channel: 'text' | 'thinking', text: string) => void;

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
/** A closing tag with no opening one counts only at the end of a sentence or line. Elsewhere it is just mentioned. */
const LONE_CLOSING = /(?<=^|[.!?。\n])<\/think>|(?<![ `'"(])<\/think>(?=\n|$)/;
const BEFORE_ANSWER = /^\s*(?:<\|start\|>assistant<\|channel\|>final<\|message\|>\s*)?/;
const MAX_UNDECIDED_CHARS = 64;

/** The opening tag at the start of a text. `length` includes the whitespace before it. */
function openingTagOf(text: string): { length: number; closing: string } | undefined {
  const trimmed = text.trimStart();
  const [opening, closing] = Object.entries(TAGS).find(([tag]) => trimmed.startsWith(tag)) ?? [];
  return opening && closing ? { length: text.length - trimmed.length + opening.length, closing } : undefined;
}

/** `isOpen`: the chat template opened the tag in the prompt, so a truncated reply with no tag is all reasoning. */
export function splitThinking(content: string, isOpen = false, isTruncated = false): Parts {
  const { length: start = 0, closing = CLOSING } = openingTagOf(content) ?? {};
  const end = start || isOpen ? content.indexOf(closing, start) : loneClosingIn(content);
  if (end < 0 && !start && !(isOpen && isTruncated)) return { thinking: '', answer: content, preamble: '' };
  if (end < 0) return { thinking: content.slice(start).trim(), answer: '', preamble: content + closing };
  const rest = content.slice(end + closing.length).replace(BEFORE_ANSWER, '');
  const { thinking, answer } = openingTagOf(rest) ? splitThinking(rest) : { thinking: '', answer: rest };
  const preamble = content.slice(0, content.length - answer.length);
  return { thinking: `${content.slice(start, end).trim()}\n${thinking}`.trim(), answer, preamble };
}

/** Whether a preamble's tag was opened by the template, in the prompt. */
export const wasOpenedByTemplate = (preamble: string): boolean => preamble !== '' && !openingTagOf(preamble);

function loneClosingIn(content: string): number {
  const end = content.search(LONE_CLOSING);
  const before = content.slice(0, Math.max(end, 0));
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const isInside = (text: string, mark: string) => text.split(mark).length % 2 === 0;
  const isQuoted = isInside(before, '```') || isInside(line, '`') || isInside(line, '"');
  return before.includes('<think>') || isQuoted ? -1 : end;
}

/** The streaming form of `splitThinking`, for display. It buffers text that may be the start of a tag. */
export class ThinkingSplitter {
  readonly #emit: Emit;
  #state: 'start' | 'thinking' | 'closed' | 'answer' = 'start';
  #closing: string | undefined;
  #buffer = '';

  constructor(isOpen: boolean, emit: Emit) {
    this.#closing = isOpen ? CLOSING : undefined;
    this.#emit = emit;
  }

  add(text: string): void {
    this.#buffer += text;
    if (this.#state === 'start') this.#readStart();
    if (this.#state === 'thinking') this.#readThinking(this.#closing ?? '');
    if (this.#state === 'closed' && (this.#buffer = this.#buffer.trimStart())) this.#state = 'answer';
    if (this.#state === 'answer') this.flush();
  }

  flush(length = this.#buffer.length): void {
    if (length) this.#emit(this.#state === 'thinking' ? 'thinking' : 'text', this.#buffer.slice(0, length));
    this.#buffer = this.#buffer.slice(length);
  }

  #readStart(): void {
    const opening = openingTagOf(this.#buffer);
    const trimmed = this.#buffer.trimStart();
    if (
      !opening &&
      this.#buffer.length < MAX_UNDECIDED_CHARS &&
      Object.keys(TAGS).some((tag) => tag.startsWith(trimmed))
    )
      return;
    this.#closing = opening?.closing ?? this.#closing;
    this.#buffer = this.#buffer.slice(opening?.length);
    this.#state = this.#closing ? 'thinking' : 'answer';
  }

  #readThinking(closing: string): void {
    const end = this.#buffer.indexOf(closing);
    if (end < 0) {
      const last = this.#buffer.lastIndexOf(closing.charAt(0));
      return this.flush(last >= 0 && closing.startsWith(this.#buffer.slice(last)) ? last : undefined);
    }
    this.flush(end);
    this.#buffer = this.#buffer.slice(closing.length);
    this.#state = 'closed';
  }
}
