// A provider that refuses a history refuses it at every step, and seldom says which part. So parts are left out,
// the likeliest first, until it takes the rest. A refused request costs nothing.
import type { Withholding } from '../../../shared/domain/events.ts';
import { imageIn, type Message } from '../../../shared/domain/message.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { type Completion, ModelError, type OfferedTool } from '../../gateway/contract.ts';
import { type History, withhold } from '../../journal/history.ts';
import { askModel } from '../../runtime/model.ts';
import type { Turn } from '../../runtime/turn.ts';

export const isRejection = (error: unknown): error is ModelError =>
  error instanceof ModelError && error.kind === 'rejected';

/** The history changes only once that has helped. If nothing does, the cause lies elsewhere. */
export async function askDespiteRefusal(turn: Turn, tools: readonly OfferedTool[]): Promise<Completion> {
  const { agent } = turn;
  const ask = (messages: readonly Message[]) =>
    askModel(turn, { messages, tools }).catch((error) => (isRejection(error) ? error : Promise.reject(error)));

  // Routers pass on their back ends' passing faults as refusals, so one proves nothing.
  let first = await ask(agent.history.messages);
  if (isRejection(first)) first = await ask(agent.history.messages);
  if (!isRejection(first)) return first;
  for (const withholding of suspects(agent.history)) {
    const completion = await ask(withhold(agent.history.messages, withholding));
    if (isRejection(completion)) continue;
    agent.write({ type: 'context.withheld', ...withholding });
    const what = counted(withholding.places.length, withholding.imagesOnly ? 'image' : 'message');
    turn.notes.add(`${what} had to be left out of its context. ${oneLine(first.message, 400)}`);
    return completion;
  }
  throw new ModelError(first.kind, `${first.message} Start afresh, or use another model.`);
}

/** Never what it has just been asked: if that is refused, the user has to hear of it. */
function suspects({ messages, firstRequest, latestRequest }: History): Withholding[] {
  const request = latestRequest ?? firstRequest ?? '';
  const asked = messages.findLastIndex(
    (each) => each.role === 'user' && !each.attached && each.content.includes(request),
  );
  const placesOf = (isSuspect: (message: Message) => unknown, from = 1) =>
    [...messages.entries()].flatMap(([place, message]) =>
      place >= from && place !== asked && isSuspect(message) ? place : [],
    );

  const replies = placesOf(({ role }) => role === 'assistant');
  const images = placesOf(imageIn);
  const recentImages = images.filter((place) => place > (replies.at(-1) ?? 0));
  const widening = [];
  for (let count = 1; count < replies.length * 2; count *= 2)
    widening.push(placesOf(() => true, replies[Math.max(0, replies.length - count)]));
  const all = [
    ...[recentImages, images].map((places) => ({ places, imagesOnly: true })),
    ...[
      placesOf(({ role }) => role === 'tool', replies.at(-1)),
      placesOf(({ role }) => role === 'user', replies.at(-1)),
      ...widening,
      placesOf(() => true),
    ].map((places) => ({ places })),
  ];
  const distinct = new Map(all.map((withholding) => [JSON.stringify(withholding), withholding]));
  return [...distinct.values()].filter(({ places }) => places.length > 0);
}
