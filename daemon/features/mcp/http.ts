import { setTimeout as sleep } from 'node:timers/promises';
import { INTERNAL_ERROR, isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { storedLogin } from './credentials.ts';
import { hasOwnAuthorization } from './faults.ts';
import type { Address } from './server.ts';
import { openWeb, type Web } from './web.ts';

const GOODBYE_MS = 500;

type Send = Parameters<StreamableHTTPClientTransport['send']>;

export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #web: Web;
  #closed: Promise<void> | undefined;

  constructor(address: Address, home: string, fail: (cause: Error) => void) {
    const web = openWeb(address, fail);
    const authProvider = hasOwnAuthorization(address.headers) ? undefined : storedLogin(home, address.url);
    super(new URL(address.url), { fetch: web.fetch, authProvider });
    this.#web = web;
  }

  /** The SDK would wait out the timeout of a request whose stream is gone for good. It ignores a second answer. */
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
    await Promise.race([this.terminateSession().catch(() => {}), sleep(GOODBYE_MS)]);
    await super.close();
    await this.#web.close();
  }
}
