import { isObject, type JsonObject, objectOf, parseJson, textOf } from '../../../shared/domain/json.ts';
import type { ToolCall } from '../../../shared/domain/message.ts';
import { Fault } from '../fault.ts';

/** Joins fragments into calls. No server's `index` or `id` can be trusted alone to tell one call from the next. */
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
      const json = isObject(given) ? JSON.stringify(given) : textOf(given);
      const piece = { id: textOf(fragment.id), name: textOf(name), arguments: json };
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
    const calls = this.#calls.filter((call) => call.name || call.arguments);
    if (calls.some((call) => !call.name)) throw new Fault('transient', 'sent a tool call with no name');
    return calls.map((call) => (call.arguments.trim() ? call : { ...call, arguments: '{}' }));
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

/** A new call always has a name. Some servers repeat that too, so it takes a second sign. */
function startsAnother(open: ToolCall, piece: ToolCall): boolean {
  if (!piece.name || !open.name) return false;
  if (piece.name !== open.name || (piece.id && open.id && piece.id !== open.id)) return true;
  const couldStart = piece.arguments.trimStart().startsWith('{');
  return couldStart && open.arguments.trimEnd().endsWith('}') && isObject(parseJson(open.arguments));
}
