// One exchange as a reply and the user's message after it.
import type {
  Base64ImageSource,
  ContentBlockParam,
  MessageParam,
  TextBlockParam,
  ToolUseBlockParam,
} from '@anthropic-ai/sdk/resources/messages';
import { listOf } from '../../../shared/domain/json.ts';
import type { AssistantMessage, Message } from '../../../shared/domain/message.ts';
import { BREAKPOINT } from '../cache-hints.ts';
import { functionOf, idsOf, type Image, openingOf, replyText, sequelOf } from '../repair.ts';
import type { Dialect } from './quirks.ts';

export function wireExchange(exchange: readonly Message[], place: number, dialect: Dialect): MessageParam[] {
  const [reply] = exchange;
  if (reply?.role !== 'assistant') return [wireUser(textBlocks(openingOf(exchange).user), dialect)];

  const ids = idsOf(reply.calls, place, dialect.ownIds || reply.calls.some(({ id }) => /[^\w-]/.test(id)));
  const { results, images, text } = sequelOf(exchange, reply.calls, dialect.vision);
  const failed = new Set(
    exchange.flatMap((message) => (message.role === 'tool' && message.isError ? message.index : [])),
  );
  const answers = results.map(
    (content, index): ContentBlockParam => ({
      type: 'tool_result',
      tool_use_id: ids[index] ?? '',
      content,
      is_error: failed.has(index) || undefined,
    }),
  );
  return [
    { role: 'assistant', content: replyBlocks(reply, ids, dialect) },
    wireUser([...answers, ...images.flatMap(imageBlocks), ...textBlocks(text)], dialect),
  ];
}

function wireUser(blocks: ContentBlockParam[], { isRecent }: Dialect): MessageParam {
  const content = blocks.map((block) => (isRecent && block === blocks.at(-1) ? { ...block, ...BREAKPOINT } : block));
  return { role: 'user', content };
}

/** A blank one is refused. */
const textBlocks = (text: string): TextBlockParam[] => (text.trim() ? [{ type: 'text', text }] : []);

const imageBlocks = ({ caption, mediaType, base64 }: Image): ContentBlockParam[] => [
  ...textBlocks(caption),
  { type: 'image', source: { type: 'base64', media_type: mediaType as Base64ImageSource['media_type'], data: base64 } },
];

/** Thinking must go back in its old place among the other blocks, so a reply that has any keeps them all. */
function replyBlocks({ content, calls, echo }: AssistantMessage, ids: string[], dialect: Dialect): ContentBlockParam[] {
  const uses = calls.map((call, index): ToolUseBlockParam => {
    const { name, arguments: json } = functionOf(call);
    return { type: 'tool_use', id: ids[index] ?? '', name, input: JSON.parse(json) };
  });
  const isOwn = echo?.origin === dialect.origin && !dialect.noReasoning;
  const kept = listOf(isOwn && echo.fields.blocks) as ContentBlockParam[];
  const text = replyText(content, calls);
  const isUnchanged =
    kept.map((block) => (block.type === 'text' ? block.text : '')).join('') === content &&
    kept.filter(({ type }) => type === 'tool_use').length === uses.length;
  if (!isUnchanged || (text && text !== content))
    return [...kept.filter(({ type }) => type.endsWith('thinking')), ...textBlocks(text), ...uses];
  return kept.flatMap((block): ContentBlockParam[] =>
    block.type === 'tool_use' ? uses.splice(0, 1) : block.type === 'text' ? textBlocks(block.text) : [block],
  );
}
