import type { Connection } from '../../shared/client/connection.ts';
import type { Request } from '../../shared/domain/request.ts';
import { toned } from '../../shared/view/text.ts';
import { canAsk } from '../terminal/can-ask.ts';
import type { Progress } from './progress.ts';

/** Brings a tree's requests to the person, oldest first, until the connection closes. One that is answered elsewhere goes by itself. */
export async function attendRequests(connection: Connection, id: string, progress: Progress): Promise<void> {
  let shown = new AbortController();
  try {
    for (let request: Request | undefined; ; ) {
      [request] = (await connection.request('approvals', { id, whileOldest: request?.id ?? null })).requests;
      shown.abort();
      shown = new AbortController();
      if (!request) continue;
      if (canAsk()) void (await import('./ask-in-place.ts')).askInPlace(connection, request, progress, shown.signal);
      else
        progress.log([
          toned('warn', `${request.agentId} is waiting for you: `),
          `${request.summary}. See: agentd approvals`,
        ]);
    }
  } catch {
    // Whoever follows the agent reports a lost connection.
    shown.abort();
  }
}
