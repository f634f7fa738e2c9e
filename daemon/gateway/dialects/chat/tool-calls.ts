import { isObject, type JsonObject, objectOf, parseJson, textOf } from '../../../../shared/domain/json.ts';
import type { ToolCall } from '../../../../shared/domain/message.ts';
import { finishCall } from '../decode.ts';
import { argumentsText } from '../openai.ts';

/** Joins streamed fragments into tool calls. Neither `index` nor `id` alone tells one call from the next. */
export class CallCollector {
  chars = 0;
  readonly #calls: ToolCall[] = [];
  readonly #byIndex = new Map<unknown, ToolCall>();

  get count(): number {
    return this.#calls.length;
  }

  /** `areWhole` is for a reply that was not streamed. */
  add(fragments: JsonObject[], areWhole: boolean): void {
    for (const fragment of fragments) {
      const { name, arguments: given } = objectOf(fragment.function);
      const piece = { id: textOf(fragment.id), name: textOf(name), arguments: argumentsText(given) };
      const open = areWhole ? undefined : this.#openCall(fragment.index, piece);
      const call = open && !startsAnother(open, piece) ? open : this.#start();
      this.#byIndex.set(fragment.index, call);

      call.id ||= piece.id;
      call.name ||= piece.name;
      call.arguments += piece.arguments;
      if (fragment.extra_content) call.echo = { extra_content: fragment.extra_content };
      this.chars += piece.id.length + piece.name.length + piece.arguments.length;
    }
  }

  finish(): ToolCall[] {
    return this.#calls.filter((call) => call.name || call.arguments).map(finishCall);
  }

  #openCall(index: unknown, { id, name }: ToolCall): ToolCall | undefined {
    if (typeof index === 'number') return this.#byIndex.get(index);
    return (id && !name && this.#calls.findLast((call) => call.id === id)) || this.#calls.at(-1);
  }

  #start(): ToolCall {
    const call = { id: '', name: '', arguments: '' };
    this.#calls.push(call);
    return call;
  }
}

/** A new call always has a name, but some servers repeat the name in every fragment, so a name is not enough. */
function startsAnother(open: ToolCall, piece: ToolCall): boolean {
  if (!piece.name || !open.name) return false;
  if (piece.name !== open.name || (piece.id && open.id && piece.id !== open.id)) return true;
  const couldStart = piece.arguments.trimStart().startsWith('{');
  return couldStart && open.arguments.trimEnd().endsWith('}') && isObject(parseJson(open.arguments));
}
