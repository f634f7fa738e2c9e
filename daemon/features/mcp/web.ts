import type { FetchLike } from '@modelcontextprotocol/client';
import undici from 'undici';
import { createMeter, MAX_MESSAGE_BYTES, TOO_LONG } from './meter.ts';
import type { Address } from './server.ts';

export interface Web {
  fetch: FetchLike;
  close(): Promise<void>;
}

/** Requests for one server: through the client's proxy, with bounded answers, and with its headers for it alone. */
export function openWeb({ url, headers: own, proxy }: Address, fail: (cause: Error) => void): Web {
  // Calls keep their own time.
  const dispatcher = new undici.EnvHttpProxyAgent({ ...proxy, httpProxy: '', headersTimeout: 0, bodyTimeout: 0 });
  const meter = createMeter();

  function bounded(isEventStream: boolean): TransformStream<Uint8Array, Uint8Array> {
    let bytes = 0;
    return new TransformStream({
      transform(chunk, output) {
        try {
          if (isEventStream) meter(chunk);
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
      const isOwn = new URL(to).origin === new URL(url).origin;
      const headers = new Headers(isOwn ? own : {});
      for (const [name, value] of new Headers(init?.headers)) headers.set(name, value);
      // The SDK follows those redirects that are safe. Here they would take the headers along.
      const redirect = isOwn ? 'manual' : init?.redirect;
      const response = await undici.fetch(to, { ...(init as object), headers: [...headers], redirect, dispatcher });
      const isEventStream = /event-stream/i.test(response.headers.get('content-type') ?? '');
      const body = (response.body as ReadableStream<Uint8Array> | null)?.pipeThrough(bounded(isEventStream));
      const { status, statusText } = response;
      return new Response(body, { status, statusText, headers: [...response.headers] });
    },
    close: () => dispatcher.destroy(),
  };
}
