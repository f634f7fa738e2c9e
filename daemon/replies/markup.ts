// Finds where a model began to write tool calls into its text, because the server did not parse them.

const OPENINGS = [
  /<\/?(?:\w+:)?tool_?calls?>/, // Hermes, Qwen, GLM, MiniMax, Nemotron
  /<function=|<function_calls>|<invoke name=|<｜DSML｜/, // Qwen Coder, Llama, Claude, DeepSeek
  /\[TOOL_CALLS\]|\[TOOL_REQUEST\]/, // Mistral, LM Studio
  /<[|｜](?:tool[_▁]call|python_tag)[\w▁]*[|｜]?>|<start_function_call>/, // Kimi, DeepSeek, Granite, Llama, Gemma
  /(?:<\|start\|>assistant ?)?(?:<\|channel\|>\w{1,20} ?)?to=functions\./, // gpt-oss
  /^\[?\s{0,20}\{\s{0,20}"(?:name|type|function)"\s{0,20}:/, // bare JSON
];
const CODE = /^ {0,8}(`{3,9}|~{3,9})[^]*?(?:^ {0,8}\1|(?![^]))|`[^`\n]*`/;
const OPENING_OR_CODE = new RegExp(`${CODE.source}|(${OPENINGS.map(({ source }) => source).join('|')})`, 'gim');
/** What follows a tag that a sentence only mentions. */
const PROSE = /^[ ,.;:)'"]+(?![\s{[<])/;

/** Its place in the text. Code and fences are passed over, so that a quoted example is never run. */
export function findMarkup(text: string, isTool: (name: string) => boolean): number | undefined {
  for (const { 2: opening, index: start } of text.matchAll(OPENING_OR_CODE)) {
    if (!opening) continue;
    const isBare = opening.endsWith(':');
    const next = text.slice(start + opening.length, start + opening.length + 20);
    const isMention = start > 0 && text[start - 1] !== '\n' && /[>\]]$/.test(opening) && PROSE.test(next);
    if (isBare ? beginsJsonCall(text.slice(start, start + 200), isTool) : !isMention) return start;
  }
  return undefined;
}

/** A reply that is nothing but a call, in a form that is not safe to read as one. */
export function isCallAlone(text: string, isTool: (name: string) => boolean): boolean {
  const fenced = /^```\w*\n((?:(?!```)[^])*)```$/.exec(text)?.[1]?.trim();
  const [, pythonic] = /^\[?(?:print\()?([\w.]+)\(\s*\w+=[^]*\)\]?$/.exec(fenced ?? text) ?? [];
  return pythonic ? isTool(pythonic) : fenced !== undefined && findMarkup(fenced, isTool) === 0;
}

function beginsJsonCall(text: string, isTool: (name: string) => boolean): boolean {
  const [, name] = /"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters|args|input)"/.exec(text) ?? [];
  return name !== undefined && isTool(name);
}
