import type { FetchLike } from '@modelcontextprotocol/client';
import undici from 'undici';
import { createRateCheck, MAX_MESSAGE_BYTES, TOO_LONG } from './limits.ts';
import type { Address } from './server.ts';

export interface Fetcher {
  fetch: FetchLike;
  close(): Promise<void>;
}

/** A fetch that uses the client's proxy, limits each response, and sends the server's headers only to its origin. */
export function createFetcher({ url, headers: serverHeaders, proxy }: Address, fail: (cause: Error) => void): Fetcher {
  // No timeouts here, since each call has its own.
  const dispatcher = new undici.EnvHttpProxyAgent({ ...proxy, httpProxy: '', headersTimeout: 0, bodyTimeout: 0 });
  const checkRate = createRateCheck();

  function bounded(isEventStream: boolean): TransformStream<Uint8Array, Uint8Array> {
    let bytes = 0;
    return new TransformStream({
      transform(chunk, output) {
        try {
          if (isEventStream) checkRate(chunk);
          bytes += chunk.length;
          if (bytes > MAX_MESSAGE_BYTES) throw new Error(TOO_LONG);
          output.enqueue(chunk);
        } catch (error) {
          fail(error as Error);
          throw error;
        }
      },
    });
  }

  return {
    async fetch(to, init) {
      const isToServer = new URL(to).origin === new URL(url).origin;
      const headers = new Headers(isToServer ? serverHeaders : {});
      for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
      // Following a redirect here would leak the headers. The SDK follows those that are safe.
      const redirect = isToServer ? 'manual' : init?.redirect;
      const response = await undici.fetch(to, { ...(init as object), headers: [...headers], redirect, dispatcher });
      const isEventStream = /event-stream/i.test(response.headers.get('content-type') ?? '');
      const body = (response.body as ReadableStream<Uint8Array> | null)?.pipeThrough(bounded(isEventStream));
      const { status, statusText } = response;
      return new Response(body, { status, statusText, headers: [...response.headers] });
    },
    close: () => dispatcher.destroy(),
  };
}
