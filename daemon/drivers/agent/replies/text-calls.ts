// Reads calls from markup. Every model family wraps its own tokens around one of three forms: JSON that holds the
// name, a name and then JSON, or a name and then a tag for each argument.
import { isObject, type JsonObject, objectOf } from '../../../../shared/domain/json.ts';
import type { ToolCall } from '../../../../shared/domain/message.ts';
import { coerce } from './coerce.ts';
import { parseLooseJson, STRING } from './loose-json.ts';

/** Tokens between calls that can be skipped, including surplus brackets. */
const WRAPPING = anyOf(
  /[\s,;}\]]+|```(?:json)?/,
  /<\/?(?:\w+:|｜DSML｜)?(?:tool_?calls?|function_calls)>|<\/(?:function|(?:｜DSML｜)?invoke)>/,
  /\[(?:TOOL_CALLS|(?:END_)?TOOL_REQUEST|ARGS)\]|\[CALL_ID\]\w+/,
  /<\|start\|>assistant|<\|channel\|>\w+|(?:<\|constrain\|> ?)?json\b|function<｜tool▁sep｜>|<[|｜][\w▁]+[|｜]>/,
);
const NAME = anyOf(/<function=([^>]+)>/, /<(?:｜DSML｜)?invoke name="([^"]+)">/, /(?:to=)?([\w.:-]+)/);
const ARGUMENT = anyOf(
  /\s*<parameter=([^>]+)>\n?([^]*?)\n?<\/parameter>/,
  /\s*<(?:｜DSML｜)?parameter name="([^"]+)"[^>]*>([^]*?)<\/(?:｜DSML｜)?parameter>/,
  /\s*<arg_key>([^<]+)<\/arg_key>\s*<arg_value>([^]*?)<\/arg_value>/,
);
/** Inside a value, it shows that a closing tag is missing. */
const ARGUMENT_OPENING = /<(?:｜DSML｜)?parameter[= ]|<arg_key>/;
const JSON_TOKEN = new RegExp(`${STRING}|[{}[\\]<]`, 'g');
const CLOSERS: Record<string, string> = { '{': '}', '[': ']' };

/** Undefined unless the whole text parses as calls, since a misread call would do the wrong thing. */
export function callsInMarkup(text: string): ToolCall[] | undefined {
  let at = 0;

  function take(pattern: RegExp): string[] | undefined {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match?.slice(1).filter((group) => group !== undefined);
  }

  function hasMore(): boolean {
    while (take(WRAPPING));
    return at < text.length;
  }

  /** Small models often leave out the last brackets, so those that are open at the next tag are closed. */
  function takeJson(): unknown {
    const start = at;
    const open: string[] = [];
    JSON_TOKEN.lastIndex = at;
    do {
      const match = JSON_TOKEN.exec(text);
      const token = match?.[0] ?? '<';
      const isMismatched = (token === '}' || token === ']') && token !== open.at(-1);
      at = token === '<' || isMismatched ? (match?.index ?? text.length) : JSON_TOKEN.lastIndex;
      if (token === '<' || isMismatched) break;
      if (CLOSERS[token]) open.push(CLOSERS[token]);
      else if (token === open.at(-1)) open.pop();
    } while (open.length > 0);
    const json = text.slice(start, at).trimEnd();
    // After a trailing comma, or at the end of the text, the call may be incomplete.
    const stopsShort = json.endsWith(',') || (at === text.length && !(open.length === 1 && json.endsWith('}')));
    return open.length > 0 && stopsShort ? undefined : parseLooseJson(json + open.toReversed().join(''));
  }

  function takeTaggedArguments(): JsonObject | undefined {
    const args = new Map<string, string>();
    for (let pair = take(ARGUMENT); pair; pair = take(ARGUMENT)) {
      const [key = '', value = ''] = pair;
      if (args.has(key) || ARGUMENT_OPENING.test(value)) return undefined;
      args.set(key, value);
    }
    return Object.fromEntries(args);
  }

  function takeCalls(): (ToolCall | undefined)[] {
    if (/[{[]/.test(text.charAt(at))) return [takeJson()].flat().map(callInEnvelope);
    const [name] = take(NAME) ?? [];
    const isClosed = /^\s*<\//.test(text.slice(at, at + 20));
    if (isClosed || !hasMore()) return [isClosed ? callOf(name, {}) : undefined];
    if (text[at] === '{') return [callOf(name, takeJson())];
    const before = at;
    const args = takeTaggedArguments();
    return [at > before ? callOf(name, args) : undefined];
  }

  const calls: ToolCall[] = [];
  while (hasMore()) {
    for (const call of takeCalls()) {
      if (!call) return undefined;
      calls.push(call);
    }
  }
  return calls.length > 0 ? calls : undefined;
}

/** Reads `{name, arguments}` and its variants. Any other key is taken as a misplaced argument. */
function callInEnvelope(envelope: unknown): ToolCall | undefined {
  const { id, type, function: inner, ...outer } = objectOf(envelope);
  const { name = inner, ...rest } = { ...outer, ...objectOf(inner) };
  const key = ['arguments', 'parameters', 'args', 'input'].find((candidate) => candidate in rest) ?? '';
  const { [key]: given = {}, ...beside } = rest as JsonObject;
  const args = coerce(given, { type: 'object' });
  const isClear = isObject(args) && Object.keys(beside).every((other) => !(other in args));
  return isClear ? callOf(name, { ...args, ...beside }) : undefined;
}

const callOf = (name: unknown, args: unknown): ToolCall | undefined =>
  typeof name === 'string' && name && isObject(args) ? { id: '', name, arguments: JSON.stringify(args) } : undefined;

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'iy');
}
