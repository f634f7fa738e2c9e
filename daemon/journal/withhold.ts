import type { Withholding } from '../../shared/domain/events.ts';
import type { Message } from '../../shared/domain/message.ts';

const NO_TEXT = '[Left out: the provider refused a request that held this.]';
const NO_IMAGE = '[The image is left out: the provider refused it, so it may be damaged or too large.]';

/** A copy of the conversation without that content. Every call keeps its result. */
export function withhold(messages: readonly Message[], { places, imagesOnly }: Withholding): Message[] {
  const chosen = new Set(places);
  return messages.map((message, place) => {
    if (!chosen.has(place)) return message;
    if (message.role === 'tool')
      return { ...message, image: undefined, content: imagesOnly ? `${message.content}\n${NO_IMAGE}` : NO_TEXT };
    if (message.role !== 'assistant') return { ...message, content: NO_TEXT };
    const calls = message.calls.map(({ id, name }) => ({ id, name, arguments: '{}' }));
    return { role: 'assistant', content: NO_TEXT, calls };
  });
}
