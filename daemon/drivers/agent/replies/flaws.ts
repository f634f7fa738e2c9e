// Detects a reply that has neither tool calls nor a usable answer.
import type { AssistantMessage } from '../../../../shared/domain/message.ts';
import type { Reply } from '../../../../shared/protocol/link.ts';
import { findMarkup, hasStrayCall } from './markup.ts';
import { isData, isToolIn, type ReplyContext } from './repair.ts';

const ACT_OR_ANSWER = 'Call a tool to go on, or write your final answer.';

const FLAWS = {
  cut: {
    advice: 'Your reply was cut off at the output limit. Give the whole answer again, more briefly.',
    error: 'Its answer kept being cut off at the output limit. Raise max_output_tokens, or ask for less.',
  },
  cutCall: {
    advice: 'Your reply was cut off at the output limit, so no call in it was run. Do the work in smaller calls.',
    error: 'Its tool calls kept being cut off at the output limit. Raise max_output_tokens.',
  },
  cutReasoning: {
    advice: `You reached the output limit before you had replied. Think less. ${ACT_OR_ANSWER}`,
    error: 'It kept reaching the output limit before it answered. Raise max_output_tokens, or lower reasoning_effort.',
  },
  markup: {
    advice:
      'Your reply holds a tool call as text, so nothing has been done yet. Send the call alone, well formed and with no words after it, and wait for its result. If you only meant to quote one, put it in a code fence, and say so after it.',
    error:
      "It kept writing tool calls as text that could not be read. Check the server's chat template and tool parser, or use a stronger model.",
  },
  reasoning: {
    advice: `Your reply held only reasoning, which nobody reads. ${ACT_OR_ANSWER}`,
    error: "It kept sending reasoning with no answer. Check the server's reasoning parser, or use another model.",
  },
  empty: {
    advice: `Your reply was empty. ${ACT_OR_ANSWER}`,
    error:
      "Its replies stayed empty. Some servers do that when the conversation is too long: check the model's context_window.",
  },
};

/** Models copy the placeholder for an empty reply from their history, and servers let end tokens through. */
const NOTHING = /^(?:\(no (?:reply|content)\)|<[|｜][\w▁]+[|｜]>|<\/s>|<end_of_turn>|\s)*$/;

export function flawOf(
  { content, calls, thinking, truncated }: AssistantMessage,
  context: ReplyContext,
): Reply['flaw'] {
  if (calls.length > 0) return undefined;
  const text = content.trim();
  if (NOTHING.test(text)) return FLAWS[truncated ? 'cutReasoning' : thinking?.trim() ? 'reasoning' : 'empty'];
  const isTool = isToolIn(context);
  const hasMarkup = !isData(text, context) && (findMarkup(text, isTool) !== undefined || hasStrayCall(text, isTool));
  if (truncated) return FLAWS[hasMarkup ? 'cutCall' : 'cut'];
  return hasMarkup ? FLAWS.markup : undefined;
}
