import type { Readable } from 'node:stream';
import { OpenAI } from 'openai/client';
import { APIConnectionError, APIError } from 'openai/core/error';
import { MAX_TIMER_MS } from '../../../shared/domain/countdown.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { VERSION } from '../../../shared/node/package.ts';
import type { Provider, ProxySettings } from '../../config/providers.ts';
import { ErrorResponse, Failure } from '../errors/failure.ts';
import { readEvents } from './events.ts';
import { Transport } from './transport.ts';

interface HttpRequest {
  provider: Provider;
  path: string;
  /** JSON to post. Without it the request is a GET. */
  body?: Buffer;
  headers: Record<string, string>;
  idleTimeoutMs: number;
  signal: AbortSignal;
  /** Called when the server answers with a 2xx status. */
  onAccepted?: () => void;
}

type RequestOptions = Parameters<OpenAI['buildRequest']>[0];

class PlainOpenAI extends OpenAI {
  /** Sends only the given headers. The package's own describe the computer, or come from the daemon's OPENAI_* variables. */
  override async buildRequest({ method, path, query, headers, body, signal, fetchOptions }: RequestOptions) {
    const req = { method, headers, body, signal, ...fetchOptions } as RequestInit & { headers: Headers };
    return { req, url: this.buildURL(path, query as Record<string, string>), timeout: this.timeout };
  }

  /** Keeps an error's whole body. The package keeps only its `error` key, which several servers do not send. */
  protected override makeStatusError(status: number, body: object, text: string | undefined, headers: Headers) {
    return new APIError(status, body ?? text, undefined, headers);
  }
}

/** The `openai` client for one base URL. Each request brings its own key, because runs may use different ones. */
export class HttpClient {
  readonly #transport = new Transport();
  readonly #openai: OpenAI;

  constructor(baseURL: string) {
    this.#openai = new PlainOpenAI({
      baseURL,
      apiKey: 'set by each call',
      fetch: (url, init) => this.#transport.fetch(url as string, init ?? {}),
      logLevel: 'off',
      // Its retries ignore an abort, and its timeout stops at the headers.
      maxRetries: 0,
      timeout: MAX_TIMER_MS,
    });
  }

  /** Calls `onEvent` for each JSON event. Unless aborted, it fails with a `Failure` or an `ErrorResponse`. */
  async send(
    { provider, path, body, headers, idleTimeoutMs, signal, onAccepted }: HttpRequest,
    onEvent: (event: unknown) => void,
  ): Promise<void> {
    signal.throwIfAborted();
    const proxy = provider.proxy();
    const sentAt = performance.now();
    const controller = new AbortController();
    const abort = () => controller.abort();
    signal.addEventListener('abort', abort);
    const idleTimer = setTimeout(abort, Math.min(idleTimeoutMs, MAX_TIMER_MS));
    try {
      const response = await this.#openai
        .request({
          method: body ? 'post' : 'get',
          path,
          query: provider.apiVersion ? { 'api-version': provider.apiVersion } : undefined,
          body,
          headers: {
            accept: 'application/json, text/event-stream',
            ...(body && { 'content-type': 'application/json' }),
            'user-agent': `agentd/${VERSION}`,
            ...headers,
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

const stalled = (idleTimeoutMs: number): Failure =>
  new Failure('transient', `sent nothing for ${formatDuration(idleTimeoutMs)}`, {
    fix: 'If the model is just slow, raise limits.stream_idle_timeout.',
  });

function toFailure(error: unknown, proxy: ProxySettings | undefined, elapsedMs: number): Failure | ErrorResponse {
  if (error instanceof Failure || error instanceof ErrorResponse) return error;
  if (error instanceof APIError && error.status)
    return new ErrorResponse(error.status, error.error ?? '', error.headers);
  if (!(error instanceof APIConnectionError))
    return new Failure('transient', 'broke off its reply', {
      serverMessage: messageOf(error),
      fix: 'Check on the server.',
    });

  const cause = error.cause ?? error;
  const code = errnoOf(cause) ?? '';
  const serverMessage = messageOf(cause) || code;
  if (/CERT|SIGNATURE/.test(code))
    return new Failure('fatal', 'has a certificate that is not trusted', {
      serverMessage,
      fix: 'For a private authority, set NODE_EXTRA_CA_CERTS and run agentd restart.',
    });
  if (/EPROTO|WRONG_VERSION_NUMBER/.test(code))
    return new Failure('fatal', 'does not speak TLS', { fix: 'Check {url}: it may want http://.' });
  return new Failure('outage', 'cannot be reached', {
    serverMessage,
    elapsedMs,
    fix: `Check that the server is running, and check {url}${proxy ? ' and the proxy in HTTPS_PROXY or ALL_PROXY' : ''}.`,
  });
}
