export const textOf = ({ content }) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');

/** The first thing in a chat history that strict servers refuse, if any. */
export function findHistoryFault(messages) {
  const unanswered = [];
  for (const [place, message] of messages.entries()) {
    const toolCalls = message.tool_calls ?? [];
    if (!textOf(message).isWellFormed()) return `message ${place} holds half a character`;
    if (message.role === 'system' && place > 0) return `message ${place} is a late system message`;
    if (message.role === 'tool' && unanswered.shift() !== message.tool_call_id)
      return `message ${place} answers no call`;
    if (message.role !== 'tool' && unanswered.length) return `message ${place} follows an unanswered call`;
    if (message.role === 'assistant' && !textOf(message) && !toolCalls.length) return `message ${place} is empty`;
    if (message.role === 'user' && messages[place - 1]?.role === 'user')
      return `message ${place} is a second user message`;
    if (toolCalls.some((call) => !call.id || !isJson(call.function.arguments)))
      return `message ${place} has a broken call`;
    unanswered.push(...toolCalls.map((call) => call.id));
  }
  if (unanswered.length) return 'the last call is unanswered';
  return messages.at(-1)?.role === 'assistant' ? 'the history ends with a reply' : null;
}

function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
