// Limits on what a server sends, since all of it is parsed on the daemon's event loop.

export const MAX_MESSAGE_BYTES = 16 * 2 ** 20;
export const TOO_LONG = 'It sent a message of over 16 MiB.';

const MAX_LINES_A_SECOND = 5000;
const MAX_BYTES_A_SECOND = 64 * 2 ** 20;
const NEWLINE = 10;

/** Gives a function to call with each chunk, which throws if they come too fast. */
export function createRateCheck(): (chunk: Uint8Array) => void {
  let second = { start: 0, lines: 0, bytes: 0 };
  return (chunk) => {
    if (performance.now() - second.start > 1000) second = { start: performance.now(), lines: 0, bytes: 0 };
    second.bytes += chunk.length;
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) second.lines++;
    if (second.lines > MAX_LINES_A_SECOND || second.bytes > MAX_BYTES_A_SECOND)
      throw new Error(`It sent over ${MAX_LINES_A_SECOND} lines or 64 MiB in a second.`);
  };
}
