// Finds where a model began to write tool calls into its text, because the server did not parse them.

type IsTool = (name: string) => boolean;

const OPENINGS = [
  /<\/?(?:\w+:)?tool_?calls?>/, // Hermes, Qwen, GLM, MiniMax, Nemotron
  /<function=|<function_calls>|<invoke name=|<｜DSML｜/, // Qwen Coder, Llama, Claude, DeepSeek
  /\[TOOL_CALLS\]|\[TOOL_REQUEST\]/, // Mistral, LM Studio
  /<[|｜](?:tool[_▁]call|python_tag)[\w▁]*[|｜]?>|<start_function_call>/, // Kimi, DeepSeek, Granite, Llama, Gemma
  /(?:<\|start\|>assistant ?)?(?:<\|channel\|>\w{1,20} ?)?to=functions\./, // gpt-oss
];
/** A fence, inline code, and a line that is quoted or indented. */
const QUOTED = /^ {0,8}(`{3,9}|~{3,9})[^]*?(?:^ {0,8}\1|(?![^]))|`[^`\n]*`|^(?: {0,3}>| {4}|\t).*/gm;
const OPENING_OR_QUOTED = new RegExp(`${QUOTED.source}|(${OPENINGS.map(({ source }) => source).join('|')})`, 'gim');
/** What follows an opening in a call, and not in a sentence that mentions one. */
const CALL_CONTINUATION = /^(?:["\n]?\w[\w.:-]*"?>?)?\s*(?:[{[]|<(?!\/tool_?call)|$)/i;
const JSON_START = /^\s*\[?\s*\{/;
const NAME_IN_JSON = /"(?:name|tool|tool_name|function|recipient_name)"\s*:\s*"([^"]+)"/g;
const ARGUMENTS_IN_JSON = /"(?:arguments|parameters|args|input)"\s*:/;
const WINDOW_CHARS = 200;

/** The offset at which the calls begin. Quoted text is skipped, so that an example is never run. */
export function findMarkup(text: string, isTool: IsTool): number | undefined {
  // Plain JSON counts only at the start: after a sentence, it may well be an example.
  if (JSON_START.test(text) && holdsJsonCall(text.slice(0, WINDOW_CHARS), isTool)) return 0;
  for (const { 2: opening, index: start } of text.matchAll(OPENING_OR_QUOTED)) {
    if (!opening) continue;
    const next = text.slice(start + opening.length, start + opening.length + WINDOW_CHARS);
    const startsLine = start === 0 || text[start - 1] === '\n';
    if (!startsLine && !CALL_CONTINUATION.test(next) && !isTool(/^\n?(\w*)/.exec(next)?.[1] ?? '')) continue;
    // Some servers strip the opening tag and leave the rest.
    const json = opening.startsWith('</') ? text.slice(0, start).search(/^\{/m) : -1;
    if (json >= 0 && holdsJsonCall(text.slice(json, start), isTool)) return json;
    if (startsLine || !opening.startsWith('</') || text[start - 1] === '}') return start;
  }
  return undefined;
}

/** Whether the text holds a call that is not safe to run. A real answer would quote it and continue after it. */
export const hasStrayCall = (text: string, isTool: IsTool): boolean =>
  holdsJsonCall(text.replace(QUOTED, ''), isTool) || endsInCall(text, isTool);

function endsInCall(text: string, isTool: IsTool): boolean {
  const fence = text.endsWith('```') ? text.lastIndexOf('```', text.length - 4) : -1;
  const [, language, code] = fence < 0 ? [] : (/^```(\w*)\n([^]*)```$/.exec(text.slice(fence)) ?? []);
  const end = (code ?? text.slice(text.lastIndexOf('\n\n') + 1)).trim();
  if (/[}\]>]$/.test(end) && holdsJsonCall(end, isTool)) return true;
  if (code !== undefined && findMarkup(end, isTool) === 0 && /[}>]$/.test(end)) return true;
  if (code === undefined && end.endsWith('*** End Patch')) return isTool('apply_patch');

  const [, tag] = /<\/\w+>\s*<\/(\w+)>$/.exec(end.slice(-WINDOW_CHARS)) ?? [];
  const isAlone = fence === 0 || language === 'tool_code';
  const [, pythonic] = /^\[?(?:print\()?([\w.]+)\(\s*\w+=[^]*\)\]?$/.exec(isAlone ? end : text) ?? [];
  return isTool(pythonic ?? tag ?? '');
}

const holdsJsonCall = (text: string, isTool: IsTool): boolean =>
  ARGUMENTS_IN_JSON.test(text) && [...text.matchAll(NAME_IN_JSON)].some(([, name = '']) => isTool(name));
