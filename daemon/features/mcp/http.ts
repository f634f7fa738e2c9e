import { setTimeout as sleep } from 'node:timers/promises';
import { INTERNAL_ERROR, isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { storedLogin } from './credentials.ts';
import { hasOwnAuthorization } from './errors.ts';
import { createFetcher, type Fetcher } from './fetch.ts';
import type { Address } from './server.ts';

const TERMINATE_TIMEOUT_MS = 500;

type Send = Parameters<StreamableHTTPClientTransport['send']>;

export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #fetcher: Fetcher;
  #closed: Promise<void> | undefined;

  constructor(address: Address, home: string, fail: (cause: Error) => void) {
    const fetcher = createFetcher(address, fail);
    const authProvider = hasOwnAuthorization(address.headers) ? undefined : storedLogin(home, address);
    super(new URL(address.url), { fetch: fetcher.fetch, authProvider });
    this.#fetcher = fetcher;
  }

  /** Fails a request as soon as its stream ends, which the SDK does not. If it was answered, the SDK ignores this. */
  override send(message: Send[0], options?: Send[1]): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: 'The connection ended early. The call may have taken effect.' };
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { onRequestStreamEnd, ...options });
  }

  override close(): Promise<void> {
    return (this.#closed ??= this.#end());
  }

  async #end(): Promise<void> {
    await Promise.race([this.terminateSession().catch(() => {}), sleep(TERMINATE_TIMEOUT_MS)]);
    await super.close();
    await this.#fetcher.close();
  }
}
