// After a shell's output come a record separator, a random word and the exit code in three digits.

const SEPARATOR = '\x1e';
const CODE_DIGITS = 3;

export const newEndMark = (): string => `agentd-${Math.random().toString(36).slice(2)}`;

/** Gives a reader of chunks that passes on all but the end mark, wherever the chunks divide it. */
export function splitAtEndMark(
  word: string,
  onOutput: (bytes: Buffer) => void,
  onEnd: (code: number) => void,
): (chunk: Buffer) => void {
  const mark = SEPARATOR + word;
  const length = mark.length + CODE_DIGITS;
  let held: Buffer | undefined;
  let hasEnded = false;
  return (chunk) => {
    if (hasEnded) return onOutput(chunk);
    const bytes = held ? Buffer.concat([held, chunk]) : chunk;
    const found = bytes.indexOf(mark);
    // Near the end of a chunk, a separator may be the start of the mark.
    const start = found === -1 ? bytes.indexOf(SEPARATOR, Math.max(0, bytes.length - mark.length)) : found;
    held = start === -1 ? undefined : bytes.subarray(start);
    onOutput(held ? bytes.subarray(0, start) : bytes);
    hasEnded = found !== -1 && found + length <= bytes.length;
    if (!hasEnded) return;
    onEnd(Number(bytes.toString('latin1', found + mark.length, found + length)));
    onOutput(bytes.subarray(found + length));
  };
}
