import { finished, type Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { objectOf, parseJson } from '../../../shared/domain/json.ts';
import { ErrorResponse, Failure, replyTooLarge } from '../errors/failure.ts';

const MIB = 1024 * 1024;

/** A token costs about 300 bytes of framing, so this is well past the longest reply that any model gives. */
const MAX_STREAM_CHARS = 256 * MIB;
const MAX_EVENT_CHARS = 16 * MIB;

/** How long a connection may stay open after the last event, in the hope of using it again. */
const LINGER_MS = 1000;

/** Reads server-sent events, or the one JSON document that a server sent instead, whatever its content type says. */
export async function readEvents(
  body: Readable,
  headers: Headers,
  onEvent: (event: unknown) => void,
  onBytes: () => void,
): Promise<void> {
  const decoder = new StringDecoder();
  let isDone = false;
  let hasEvents = false;
  let sinceEvent = '';
  let total = 0;

  function deliver(data: string, name?: string): void {
    hasEvents = true;
    sinceEvent = '';
    isDone ||= data.startsWith('[DONE]');
    if (isDone || !data.trim()) return;
    const event = parseJson(data);
    const { error, object, type } = objectOf(Array.isArray(event) ? event[0] : event);
    if (error || [name, object, type].includes('error')) throw new ErrorResponse(200, event ?? data, headers);
    if (event === undefined) throw new Failure('transient', 'sent an event that is not JSON', { serverMessage: data });
    onEvent(event);
  }

  const parser = createParser({
    onEvent: ({ data, event }) => deliver(data, event),
    // Older llama.cpp builds send errors in a field of that name.
    onError: ({ field, value }) => field === 'error' && deliver(value ?? '', field),
  });

  /** True once the stream has said that it is done. */
  function consume(bytes: Buffer): boolean {
    onBytes();
    const text = decoder.write(bytes);
    total += text.length;
    sinceEvent += text;
    if (total > MAX_STREAM_CHARS || sinceEvent.length > MAX_EVENT_CHARS) throw replyTooLarge();
    parser.feed(text);
    return isDone;
  }

  try {
    await readUntil(body, consume);
    if (isDone) return release(body);
  } catch (error) {
    body.on('error', () => {}).destroy();
    throw error;
  }

  parser.feed('\n\n');
  if (hasEvents || /^\s*(:|$)/.test(sinceEvent)) return;
  if (parseJson(sinceEvent) !== undefined) return deliver(sinceEvent);
  if (headers.get('content-type')?.includes('html'))
    throw new Failure('fatal', 'answered with a web page', { fix: 'Check {url}: most end in /v1.' });
  throw new Failure('transient', 'sent neither events nor JSON', {
    serverMessage: sinceEvent,
    fix: 'Check {url}.',
  });
}

/** Listens for `data`, because async iteration would cost several promises for every token. */
function readUntil(body: Readable, consume: (bytes: Buffer) => boolean): Promise<void> {
  return new Promise((resolve, reject) => {
    function settle(error?: unknown): void {
      body.off('data', onData);
      if (error) reject(error);
      else resolve();
    }
    function onData(bytes: Buffer): void {
      try {
        if (consume(bytes)) settle();
      } catch (error) {
        settle(error);
      }
    }
    finished(body.on('data', onData), settle);
  });
}

function release(body: Readable): void {
  if (body.destroyed) return;
  const timer = setTimeout(() => body.destroy(), LINGER_MS).unref();
  body.on('close', () => clearTimeout(timer));
  body.on('error', () => {}).resume();
}
