import type { BomEncoding } from './encoding.ts';
import { isCrOnly } from './line-ends.ts';
import { readAt } from './regular-file.ts';

const NEWLINE = 0x0a;
const SMALLEST_BUFFER_BYTES = 8192;
const LARGEST_BUFFER_BYTES = 1024 * 1024;

/** A file's bytes in one reused buffer: each chunk is valid only until the next is asked for. */
export async function* chunksOf(fd: number, size: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  // Files in /proc have content and a size of 0.
  const buffer = Buffer.allocUnsafe(Math.min(Math.max(size, SMALLEST_BUFFER_BYTES), LARGEST_BUFFER_BYTES));
  for (let position = 0; ; ) {
    signal.throwIfAborted();
    const chunk = readAt(fd, buffer, position);
    if (chunk.length === 0) return;
    position += chunk.length;
    yield chunk;
    // A huge file must not keep the worker from hearing of a kill.
    if (position >= LARGEST_BUFFER_BYTES) await new Promise(setImmediate);
  }
}

/** Converts to UTF-8. If the first chunk has CRs and no LF, every CR becomes an LF. */
export async function* asUtf8Lines(
  chunks: AsyncIterable<Buffer>,
  encoding: BomEncoding | null,
): AsyncGenerator<Buffer> {
  const decoder = encoding && encoding !== 'utf-8' ? new TextDecoder(encoding) : undefined;
  let endsLinesWithCr: boolean | undefined;
  for await (const chunk of chunks) {
    const bytes = decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
    endsLinesWithCr ??= isCrOnly(bytes);
    if (endsLinesWithCr)
      for (let at = bytes.indexOf('\r'); at !== -1; at = bytes.indexOf('\r', at)) bytes[at] = NEWLINE;
    yield bytes;
  }
  if (decoder) yield Buffer.from(decoder.decode());
}

/**
 * Hands each line from number `first` on to `take`, cut to `maxBytes`, until that returns false. No more than that of
 * a line is ever held. Resolves to the number of lines, or to null if it stopped before the end.
 */
export async function scanLines(
  chunks: AsyncIterable<Buffer>,
  { first, maxBytes }: { first: number; maxBytes: number },
  take: (line: string, number: number) => boolean,
): Promise<number | null> {
  const line = Buffer.allocUnsafe(maxBytes);
  let length = 0;
  let number = 1;
  let isInLine = false;
  const emit = (): boolean => number < first || take(line.toString('utf8', 0, length), number);

  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      isInLine = newline === -1;
      const end = isInLine ? chunk.length : newline;
      if (number >= first) length += chunk.copy(line, length, start, end);
      if (isInLine) break;
      if (!emit()) return null;
      number++;
      length = 0;
      start = end + 1;
    }
  }
  if (!isInLine) return number - 1;
  return emit() ? number : null;
}
