import { withSurroundings } from '../../config/agent-types/prompt.ts';
import type { Agent } from '../../journal/agent.ts';
import { openCalls } from '../../journal/history.ts';
import { writeAnswer } from '../../runtime/answer.ts';

/** Gives a new agent a copy of another's conversation. The copy counts for none of its steps or tokens. */
export function copyConversation({ history: { messages, type }, record }: Agent, fork: Agent): void {
  // A fork of another type must be told what that type is told, such as that it is read-only.
  const retyped = (prompt: string) =>
    prompt.replace(withSurroundings(type.prompt, record), () => withSurroundings(fork.history.type.prompt, record));
  for (const message of messages) {
    if (message.role === 'system') fork.write({ type: 'message.system', content: retyped(message.content) });
    else if (message.role === 'user') fork.write({ type: 'message.user', content: message.content, taken: 0 });
    else if (message.role === 'assistant') fork.write({ type: 'message.assistant', message });
    else fork.write({ type: 'message.tool', message });
  }
  for (const [index, call] of openCalls(messages)) {
    writeAnswer(fork, index, call.name, {
      content: 'The conversation was forked here. This call belongs to the original.',
    });
  }
}
