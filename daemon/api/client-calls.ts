import { deferred, unlessAborted } from '../../shared/domain/async.ts';
import { toolError, type ToolResult } from '../../shared/domain/message.ts';
import type { ClientToolsApi, Declaration } from '../../shared/protocol/client-tools.ts';
import type { Peer } from '../../shared/protocol/peer.ts';
import type { ClientTools } from '../runtime/run-context.ts';

const GONE = 'The program that runs this tool has gone';

/** The tools that one connection has declared, and the calls of them that it has yet to answer. */
export class ClientCalls {
  declarations: Declaration[] = [];
  readonly #client: Pick<Peer<ClientToolsApi>, 'notify'>;
  readonly #gone: AbortSignal;
  readonly #open = new Map<number, (result: ToolResult) => void>();
  #lastCallId = 0;

  constructor(client: Pick<Peer<ClientToolsApi>, 'notify'>, gone: AbortSignal) {
    this.#client = client;
    this.#gone = gone;
    gone.addEventListener('abort', () => {
      for (const settle of this.#open.values())
        settle(toolError(`${GONE}. The call may have done all, part or none of its work. Go on without the tool.`));
    });
  }

  /** As they are declared now. */
  get tools(): ClientTools {
    return { declarations: this.declarations, gone: this.#gone, call: (...call) => this.#call(...call) };
  }

  settle(callId: number, result: ToolResult): void {
    this.#open.get(callId)?.(result);
  }

  async #call(request: Parameters<ClientTools['call']>[0], signal: AbortSignal): Promise<ToolResult> {
    signal.throwIfAborted();
    if (this.#gone.aborted) return toolError(`${GONE}, so the call was not run. Go on without the tool.`);
    const callId = ++this.#lastCallId;
    const answered = deferred<ToolResult>();
    this.#open.set(callId, answered.resolve);
    this.#client.notify('toolCall', { callId, ...request });
    try {
      return await unlessAborted(answered.promise, signal);
    } finally {
      this.#open.delete(callId);
      if (signal.aborted) this.#client.notify('toolCancel', { callId });
    }
  }
}
