// Reasoning is stored under the field names that it arrived in, because servers expect it back in the same fields.
import { isObject, type JsonObject, listOf, objectOf, textOf } from '../../../../shared/domain/json.ts';

const TEXT_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_text'];

/** Adds one delta's reasoning to `fields`. Returns its readable text once, even if several fields repeat it. */
export function addReasoning(fields: JsonObject, delta: JsonObject): string {
  let readable = '';
  for (const name of TEXT_FIELDS) {
    const text = delta[name];
    if (typeof text !== 'string') continue;
    fields[name] = textOf(fields[name]) + text;
    readable ||= text;
  }
  if (delta.extra_content) fields.extra_content = delta.extra_content;
  const inDetails = listOf(delta.reasoning_details)
    .filter(isObject)
    .map((detail) => addDetail(fields, detail));
  const inBlocks = listOf(delta.content)
    .filter(isObject)
    .map((block) => addThinkingBlock(fields, block));
  return readable || inDetails.join('') || inBlocks.join('');
}

/** OpenRouter streams each readable detail in pieces, and its signature last. Encrypted ones come whole. */
function addDetail(fields: JsonObject, detail: JsonObject): string {
  const details = listOf((fields.reasoning_details ??= []));
  const last = details.at(-1);
  const key = detail.type === 'reasoning.summary' ? 'summary' : 'text';
  const text = textOf(detail[key]);
  if (isObject(last) && !detail.data && !last.signature && last.type === detail.type && last.index === detail.index) {
    const given = Object.entries(detail).filter(([, value]) => value !== null && value !== '');
    Object.assign(last, Object.fromEntries(given), { [key]: textOf(last[key]) + text });
  } else {
    details.push(detail);
  }
  return text;
}

/** Mistral puts blocks of thinking in `content`. */
function addThinkingBlock(fields: JsonObject, block: JsonObject): string {
  if (block.type !== 'thinking') return '';
  const text = textIn(block);
  const before = textIn(objectOf(listOf(fields.content)[0]));
  fields.content = [{ ...block, thinking: [{ type: 'text', text: before + text }] }];
  return text;
}

const textIn = ({ thinking }: JsonObject): string =>
  listOf(thinking).reduce<string>((text, part) => text + textOf(objectOf(part).text), textOf(thinking));
