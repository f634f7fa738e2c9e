// One call of an external agent's, put together from its updates, and told in the words of agentd's own tools.
import type { AgentdError } from '../../../shared/domain/errors.ts';
import { at, isObject, type JsonObject, listOf, objectOf, parseJson, textOf } from '../../../shared/domain/json.ts';
import type { ToolCall, ToolResult } from '../../../shared/domain/message.ts';
import { cutMiddle, oneLine, tail } from '../../../shared/domain/truncate.ts';
import { shellWord } from '../../../shared/domain/shell-word.ts';
import { diffOf } from '../../../shared/node/diff.ts';
import type { Masker } from '../../../shared/node/masking/masker.ts';
import { END_READ_BYTES } from '../../../shared/node/masking/stream.ts';
import { OTHER_TOOL } from '../../policy/rules.ts';
import { Denial } from '../../runtime/denials.ts';

const RESULT_CHARS = 30_000;
const ARGUMENTS_CHARS = 60_000;
/** Of a command's output, so much is held until it ends. */
const STREAMED_CHARS = 1_000_000;
const MAX_DIFFS = 20;
const MAX_DEPTH = 32;

const NAMES: Record<string, string> = {
  execute: 'Bash',
  read: 'Read',
  edit: 'Edit',
  delete: 'Edit',
  move: 'Edit',
  search: 'Grep',
  fetch: 'FetchURL',
};

export interface Diff {
  path: string;
  /** Null for a new file. Some give only the part of the file that changes. */
  oldText: string | null;
  newText: string;
}

export class ReportedCall {
  readonly id: string;
  kind = '';
  title = '';
  status = '';
  input: JsonObject = {};
  diffs: Diff[] = [];
  /** Why agentd has refused it. */
  refusal: AgentdError | undefined;
  #locations: string[] = [];
  #hasRawInput = false;
  #text = '';
  #rawOutput: unknown;
  #streamed = '';
  #streamedEnd = '';

  constructor(id: string) {
    this.id = id;
  }

  get isOver(): boolean {
    return this.status === 'completed' || this.status === 'failed';
  }

  get name(): string {
    return Object.hasOwn(NAMES, this.kind) ? (NAMES[this.kind] ?? '') : OTHER_TOOL;
  }

  get command(): string {
    const { command = this.input.cmd } = this.input;
    return (
      (Array.isArray(command) ? command.map((word) => shellWord(textOf(word))).join(' ') : textOf(command)) ||
      this.title
    );
  }

  get paths(): string[] {
    const named = ['path', 'file_path', 'filePath'].map((key) => textOf(this.input[key]));
    const found = [...this.diffs.map(({ path }) => path), ...this.#locations];
    return [...new Set(found.length > 0 ? found : named)].filter(Boolean);
  }

  /** The end of what a command has printed so far, unmasked. Before it runs, some give its description as content. */
  get printed(): string {
    if (this.kind !== 'execute') return '';
    return this.#streamedEnd || (this.status === 'in_progress' ? tail(this.#text, END_READ_BYTES) : '');
  }

  /** Each update has only the fields that have changed. */
  update({ kind, title, status, rawInput, rawOutput, locations, content, _meta: more }: JsonObject): void {
    this.kind = textOf(kind) || this.kind;
    this.title = textOf(title) || this.title;
    this.status = textOf(status) || this.status;
    this.#rawOutput = rawOutput ?? this.#rawOutput;
    if (Array.isArray(locations)) this.#locations = locations.map((place) => textOf(at(place, 'path')));
    const streamed = textOf(at(more, 'terminal_output_delta.data') ?? at(more, 'terminal_output.data'));
    if (this.#streamed.length < STREAMED_CHARS) this.#streamed += streamed;
    if (streamed) this.#streamedEnd = tail(this.#streamedEnd + streamed, END_READ_BYTES);
    const parts = listOf(content).map(objectOf);
    // A later update often replaces the diff with a sentence.
    const diffs = parts.filter(({ type }) => type === 'diff').map(diffIn);
    if (diffs.length > 0) this.diffs = diffs;
    if (Array.isArray(content))
      this.#text = parts
        .map((part) => textOf(at(part, 'content.text')))
        .filter(Boolean)
        .join('\n');
    // Some stream the input as the content, and give it as such only once it is permitted.
    const isStreamedInput = !this.isOver && !this.#hasRawInput && this.#text.endsWith('}');
    const input = rawInput ?? (isStreamedInput ? parseJson(this.#text) : undefined);
    if (!isObject(input) || Object.keys(input).length === 0 || !isShallow(input)) return;
    this.input = input;
    this.#hasRawInput = input === rawInput;
  }

  toCall({ mask }: Masker): ToolCall {
    const [path] = this.paths;
    const subject = this.kind === 'execute' ? { command: this.command } : path ? { path } : { description: this.title };
    const shorten = (length: number) => (_: string, value: unknown) =>
      typeof value === 'string' ? cutMiddle(mask(value), length) : value;
    const whole = JSON.stringify({ ...this.input, ...subject }, shorten(ARGUMENTS_CHARS / 3));
    const json = whole.length <= ARGUMENTS_CHARS ? whole : JSON.stringify(subject, shorten(ARGUMENTS_CHARS / 3));
    return { id: oneLine(mask(this.id), 100), name: this.name, arguments: json };
  }

  async toResult({ mask }: Masker): Promise<ToolResult> {
    const raw = textOf(this.#rawOutput) || textOf(at(this.#rawOutput, 'output'));
    const isError = this.status === 'failed' || this.refusal !== undefined;
    const text = this.refusal?.message ?? ((this.kind === 'execute' && (this.#streamed || raw)) || this.#text || raw);
    const diffs = isError ? [] : this.diffs.slice(0, MAX_DIFFS);
    const shown = await Promise.all(
      diffs.map(({ path, oldText, newText }) => diffOf(mask(path), mask(oldText ?? ''), mask(newText))),
    );
    return {
      content: cutMiddle(mask(text), RESULT_CHARS) || '[No output.]',
      ...(isError && { isError }),
      ...(this.refusal instanceof Denial && { isDenied: true }),
      ...(shown.length > 0 && { diff: shown.join('') }),
    };
  }
}

const diffIn = ({ path, oldText, newText }: JsonObject): Diff => ({
  path: textOf(path),
  oldText: typeof oldText === 'string' ? oldText : null,
  newText: textOf(newText),
});

/** A deeper value might not be written as JSON. */
const isShallow = (value: unknown, depth = 0): boolean =>
  typeof value !== 'object' ||
  (depth < MAX_DEPTH && Object.values(value ?? {}).every((inner) => isShallow(inner, depth + 1)));
