// A reply as its model meant it. It is stored in this form, so that the model learns from its own history.
import type { AssistantMessage } from '../../shared/domain/message.ts';
import { jsonIn } from '../../shared/schema/json-in.ts';
import { parseJson } from '../gateway/json.ts';
import type { Tool } from '../tools/tool.ts';
import { findMarkup } from './markup.ts';
import { callsInMarkup } from './text-calls.ts';
import { toolNamed, translateCall } from './translate.ts';

/** What the meaning of a reply depends on. */
export interface Reading {
  tools: readonly Tool[];
  cwd: string;
  wantsJson: boolean;
}

export const isToolIn =
  ({ tools }: Reading) =>
  (name: string): boolean =>
    toolNamed(name, tools) !== undefined;

/** An answer that was asked for as JSON may look like a call, or quote one. */
export const isData = (text: string, { wantsJson }: Reading): boolean =>
  wantsJson && parseJson(jsonIn(text)) !== undefined;

export function repairReply(sent: AssistantMessage, reading: Reading): AssistantMessage {
  try {
    const reply = withCallsFromText(sent, reading);
    return { ...reply, calls: reply.calls.map((call) => translateCall(call, reading.tools, reading.cwd)) };
  } catch (error) {
    // JSON nested too deeply to be written again. The check refuses it.
    if (error instanceof RangeError) return sent;
    throw error;
  }
}

function withCallsFromText(reply: AssistantMessage, reading: Reading): AssistantMessage {
  const { content, calls, truncated } = reply;
  // Text that was cut short could be closed into a call that does only part of what was meant.
  if (calls.length > 0 || truncated || reading.tools.length === 0 || isData(content, reading)) return reply;
  const start = findMarkup(content, isToolIn(reading));
  const found = start !== undefined && callsInMarkup(content.slice(start));
  return found ? { ...reply, content: content.slice(0, start).trimEnd(), calls: found } : reply;
}
