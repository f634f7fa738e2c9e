import type { AssistantMessage } from '../../shared/domain/message.ts';
import type { Reply } from '../../shared/protocol/link.ts';

const CUT = {
  advice: 'Your reply was cut off at the output limit. Give the whole answer again, more briefly.',
  error: 'Its answer kept being cut off at the output limit. Raise max_output_tokens, or ask for less.',
};

export const flawOf = ({ calls, truncated }: AssistantMessage): Reply['flaw'] =>
  calls.length === 0 && truncated ? CUT : undefined;
