// Corrects the tool calls of a reply. The corrected form is stored, so that the model learns from its own history.
import { isDeepStrictEqual } from 'node:util';
import { jsonIn, parseJson } from '../../../../shared/domain/json.ts';
import type { AssistantMessage, ToolCall } from '../../../../shared/domain/message.ts';
import type { ToolDefinition } from '../../../../shared/tools/definition.ts';
import { findMarkup } from './markup.ts';
import { callsInMarkup } from './text-calls.ts';
import { toolNamed, translateCall } from './translate.ts';

export interface ReplyContext {
  tools: readonly ToolDefinition[];
  cwd: string;
  wantsJson: boolean;
}

export const isToolIn =
  ({ tools }: ReplyContext) =>
  (name: string): boolean =>
    toolNamed(name, tools) !== undefined;

/** An answer that was asked for as JSON may look like a call, or quote one. */
export const isData = (text: string, { wantsJson }: ReplyContext): boolean =>
  wantsJson && parseJson(jsonIn(text)) !== undefined;

export function repairReply(sent: AssistantMessage, context: ReplyContext): AssistantMessage {
  const translated = (calls: ToolCall[]) => calls.map((call) => translateCall(call, context.tools, context.cwd));
  const answer = answerInCall(sent, context);
  if (answer !== undefined) return { ...sent, content: answer, calls: [] };
  try {
    const parsed = translated(sent.calls);
    const { content, calls } = splitOffCalls(sent, context);
    // A server may parse only some of the calls, or leave a copy of each in the text.
    const missed = translated(calls).filter((call) => !parsed.some((other) => isSameCall(call, other)));
    return { ...sent, content, calls: [...missed, ...parsed] };
  } catch (error) {
    // The JSON is nested too deeply to serialize. The argument check will refuse it.
    if (error instanceof RangeError) return sent;
    throw error;
  }
}

/** Prompts written for Claude Code tell a model to hand in its data by calling this tool. */
function answerInCall({ calls: [call, ...others] }: AssistantMessage, context: ReplyContext): string | undefined {
  const isAnswer = call?.name === 'StructuredOutput' && others.length === 0 && !isToolIn(context)(call.name);
  return isAnswer && context.wantsJson ? call.arguments : undefined;
}

/** Splits a reply's text into its prose and the calls written at its end. */
function splitOffCalls(
  { content, truncated }: AssistantMessage,
  context: ReplyContext,
): { content: string; calls: ToolCall[] } {
  // Text that was cut short could be closed into a call that does only part of what was meant.
  const isReadable = !truncated && context.tools.length > 0 && !isData(content, context);
  const start = isReadable ? findMarkup(content, isToolIn(context)) : undefined;
  const calls = start !== undefined && callsInMarkup(content.slice(start));
  return calls ? { content: content.slice(0, start).trimEnd(), calls } : { content, calls: [] };
}

const isSameCall = (one: ToolCall, other: ToolCall): boolean =>
  one.name === other.name && isDeepStrictEqual(parseJson(one.arguments), parseJson(other.arguments));
