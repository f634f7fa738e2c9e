import type { Readable } from 'node:stream';
import { MAX_TIMER_MS } from '../../../shared/domain/countdown.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';
import { parseJson } from '../../../shared/domain/json.ts';
import { VERSION } from '../../../shared/node/package.ts';
import type { Provider, ProxySettings } from '../../config/providers.ts';
import { ErrorResponse, Failure } from '../errors/failure.ts';
import { readEvents } from './events.ts';
import { type Incoming, Transport } from './transport.ts';

const MAX_ERROR_BYTES = 64 * 1024;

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

/** The client for one base URL. Each request brings its own key, because runs may use different ones. */
export class HttpClient {
  readonly #transport = new Transport();
  readonly #baseUrl: string;

  constructor(baseUrl: string) {
    this.#baseUrl = baseUrl.replace(/\/$/, '');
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
    let response: Incoming | undefined;
    try {
      const url = new URL(this.#baseUrl + path);
      if (provider.apiVersion) url.searchParams.set('api-version', provider.apiVersion);
      const own = {
        accept: 'application/json, text/event-stream',
        ...(body && { 'content-type': 'application/json' }),
        'user-agent': `agentd/${VERSION}`,
        ...headers,
      };
      response = await this.#transport.request(url, { headers: own, body, proxy, signal: controller.signal });
      if (response.status < 200 || response.status >= 300) {
        const text = await readStart(response.body).catch(messageOf);
        throw new ErrorResponse(response.status, parseJson(text) || text, response.headers);
      }
      onAccepted?.();
      idleTimer.refresh();
      await readEvents(response.body, response.headers, onEvent, () => idleTimer.refresh());
    } catch (error) {
      signal.throwIfAborted();
      if (controller.signal.aborted) throw stalled(idleTimeoutMs);
      if (error instanceof Failure || error instanceof ErrorResponse) throw error;
      throw response ? brokeOff(error) : unreachable(error, proxy, performance.now() - sentAt);
    } finally {
      clearTimeout(idleTimer);
      signal.removeEventListener('abort', abort);
    }
  }

  close(): Promise<void> {
    return this.#transport.close();
  }
}

async function readStart(body: Readable): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const bytes of body) {
    start = Buffer.concat([start, bytes]);
    if (start.length >= MAX_ERROR_BYTES) break;
  }
  return start.toString();
}

const stalled = (idleTimeoutMs: number): Failure =>
  new Failure('transient', `sent nothing for ${formatDuration(idleTimeoutMs)}`, {
    fix: 'If the model is just slow, raise limits.stream_idle_timeout.',
  });

const brokeOff = (cause: unknown): Failure =>
  new Failure('transient', 'broke off its reply', { serverMessage: messageOf(cause), fix: 'Check on the server.' });

function unreachable(cause: unknown, proxy: ProxySettings | undefined, elapsedMs: number): Failure {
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
