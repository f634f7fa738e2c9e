// How every client hears of approvals and questions, and sends its answers.
import { AgentdError } from '../domain/errors.ts';
import type { Answer, Request } from '../domain/request.ts';
import type { Requester } from './pages.ts';

/** Gives the request that was answered. Throws if it is no longer open: any client may answer, and agents end. */
export const sendAnswer = ({ request }: Requester, id: string, decision: Answer): Promise<Request> =>
  request('decide', { id, decision });

/** As `sendAnswer`, but false if the request is no longer open. */
export async function decide(daemon: Requester, id: string, answer: Answer): Promise<boolean> {
  try {
    await sendAnswer(daemon, id, answer);
    return true;
  } catch (error) {
    if (error instanceof AgentdError && error.code === 'unknown') return false;
    throw error;
  }
}

/** The oldest open request of an agent and its descendants, each time that changes. Undefined when none is left. */
export async function* oldestRequests({ request }: Requester, id: string): AsyncGenerator<Request | undefined> {
  for (let oldest: Request | undefined; ; ) {
    [oldest] = (await request('approvals', { id, whileOldest: oldest?.id ?? null })).requests;
    yield oldest;
  }
}

/** Calls `show` for one request at a time, until the connection closes. `closed` aborts when the request is over. */
export async function showRequests(
  daemon: Requester,
  id: string,
  show: (request: Request, closed: AbortSignal) => void,
): Promise<void> {
  let shown = new AbortController();
  try {
    for await (const request of oldestRequests(daemon, id)) {
      shown.abort();
      shown = new AbortController();
      if (request) show(request, shown.signal);
    }
  } catch {
    // The caller also waits for the agent, and that wait reports the lost connection.
    shown.abort();
  }
}
