import type { Readable } from 'node:stream';
import { OpenAI } from 'openai/client';
import { APIConnectionError, APIError } from 'openai/core/error';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { VERSION } from '../../../shared/node/package.ts';
import type { ProxySettings } from '../../config/providers.ts';
import { Fault, Refusal } from '../fault.ts';
import type { Access } from './access.ts';
import { readEvents } from './events.ts';
import { ACCESS_HEADERS, Transport } from './transport.ts';

interface Call {
  path: string;
  /** JSON to post. Without it the call is a GET. */
  body?: Buffer;
  access: Access;
  idleTimeoutMs: number;
  signal: AbortSignal;
  /** Called when the server answers with a good status. */
  onAccepted?: () => void;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The package keeps only the `error` key of an error's body, and several servers have none. */
class WholeErrorOpenAI extends OpenAI {
  protected override makeStatusError(status: number, body: object, text: string | undefined, headers: Headers) {
    return new APIError(status, body ?? text, undefined, headers);
  }
}

/** The `openai` client for one base URL. JsonObject come with each call, since they belong to runs. */
export class Client {
  readonly #transport = new Transport();
  readonly #openai: OpenAI;

  constructor(baseURL: string) {
    this.#openai = new WholeErrorOpenAI({
      baseURL,
      apiKey: 'set by each call',
      fetch: (url, init) => this.#transport.fetch(url as string, init ?? {}),
      logLevel: 'off',
      // Its retries ignore an abort, and its timeout stops at the headers.
      maxRetries: 0,
      timeout: LONGEST_TIMER_MS,
    });
  }

  /** Hands over each JSON event of the response. It fails with a `Fault` or a `Refusal`, unless aborted. */
  async send(
    { path, body, access, idleTimeoutMs, signal, onAccepted }: Call,
    onEvent: (event: unknown) => void,
  ): Promise<void> {
    signal.throwIfAborted();
    const { headers, query, proxy } = access;
    const sentAt = performance.now();
    const controller = new AbortController();
    const abort = () => controller.abort();
    signal.addEventListener('abort', abort);
    const idleTimer = setTimeout(abort, Math.min(idleTimeoutMs, LONGEST_TIMER_MS));
    try {
      const response = await this.#openai
        .request({
          method: body ? 'post' : 'get',
          path,
          query,
          ...(body && { body }),
          headers: {
            accept: 'application/json, text/event-stream',
            'content-type': body ? 'application/json' : null,
            'user-agent': `agentd/${VERSION}`,
            ...Object.fromEntries(ACCESS_HEADERS.map((name) => [name, headers[name] ?? null])),
          },
          fetchOptions: { proxy } as object,
          signal: controller.signal,
        })
        .asResponse();
      onAccepted?.();
      idleTimer.refresh();
      await readEvents(response.body as unknown as Readable, response.headers, onEvent, () => idleTimer.refresh());
    } catch (error) {
      signal.throwIfAborted();
      throw controller.signal.aborted ? stalled(idleTimeoutMs) : toFailure(error, proxy, performance.now() - sentAt);
    } finally {
      clearTimeout(idleTimer);
      signal.removeEventListener('abort', abort);
    }
  }

  close(): Promise<void> {
    return this.#transport.close();
  }
}

const stalled = (idleTimeoutMs: number): Fault =>
  new Fault('transient', `sent nothing for ${formatDuration(idleTimeoutMs)}`, {
    fix: 'If the model is just slow, raise limits.stream_idle_timeout.',
  });

function toFailure(error: unknown, proxy: ProxySettings | undefined, afterMs: number): Fault | Refusal {
  if (error instanceof Fault || error instanceof Refusal) return error;
  if (error instanceof APIError && error.status) return new Refusal(error.status, error.error ?? '', error.headers);
  if (!(error instanceof APIConnectionError))
    return new Fault('transient', 'broke off its reply', { said: messageOf(error), fix: 'Check on the server.' });

  const cause = error.cause ?? error;
  const code = errnoOf(cause) ?? '';
  const said = messageOf(cause) || code;
  if (/CERT|SIGNATURE/.test(code))
    return new Fault('fatal', 'has a certificate that is not trusted', {
      said,
      fix: 'For a private authority, set NODE_EXTRA_CA_CERTS and run agentd restart.',
    });
  if (/EPROTO|WRONG_VERSION_NUMBER/.test(code))
    return new Fault('fatal', 'does not speak TLS', { fix: 'Check {url}: it may want http://.' });
  return new Fault('outage', 'cannot be reached', {
    said,
    afterMs,
    fix: `Check that the server is running, and check {url}${proxy ? ' and the proxy in HTTPS_PROXY or ALL_PROXY' : ''}.`,
  });
}
