// Works on Latin-1 strings, which hold one character for each byte, so that no byte changes by being decoded.

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

export interface Matches {
  /** Byte offsets, start and end, of the matches that do not overlap. */
  ranges: [number, number][];
  /** Whether the text occurs at more than one place, overlapping or not. */
  isAmbiguous: boolean;
}

/** Finds up to `limit` matches. A line end in `wanted` matches LF and CRLF alike, unless `wanted` spells out a CR. */
export function findText(file: Buffer, wanted: string, limit: number): Matches {
  const raw = file.toString('latin1');
  const isLiteral = wanted.includes('\r');
  const text = isLiteral ? raw : raw.replaceAll('\r\n', '\n');
  const toRawOffset = isLiteral ? (offset: number) => offset : rawOffsets(raw);
  const needle = asBytes(wanted);
  const first = text.indexOf(needle);
  const ranges: [number, number][] = [];
  for (let at = first; at !== -1 && ranges.length < limit; at = text.indexOf(needle, at + needle.length)) {
    ranges.push([toRawOffset(at), toRawOffset(at + needle.length)]);
  }
  return { ranges, isAmbiguous: first !== -1 && text.includes(needle, first + 1) };
}

/** Puts `replacement` in each range. With `adaptLineEnds`, it takes the line end of the line where the range starts. */
export function replaceRanges(
  file: Buffer,
  ranges: [number, number][],
  replacement: string,
  adaptLineEnds: boolean,
): Buffer {
  const raw = file.toString('latin1');
  const asGiven = asBytes(replacement);
  const withCrlf = adaptLineEnds ? asGiven.replace(/\r?\n/g, '\r\n') : asGiven;
  const lastNewline = raw.lastIndexOf('\n');
  const parts: string[] = [];
  let copied = 0;
  let newline = -1;
  for (const [start, end] of ranges) {
    if (newline < start) newline = start > lastNewline ? lastNewline : raw.indexOf('\n', start);
    parts.push(raw.slice(copied, start), raw[newline - 1] === '\r' ? withCrlf : asGiven);
    copied = end;
  }
  return Buffer.from(parts.join('') + raw.slice(copied), 'latin1');
}

/** Maps rising offsets in the text with CRLF read as LF back to offsets in `raw`. */
function rawOffsets(raw: string): (offset: number) => number {
  let dropped = 0;
  let next = raw.indexOf('\r\n');
  return (offset) => {
    for (; next !== -1 && next - dropped < offset; dropped++) next = raw.indexOf('\r\n', next + 2);
    return offset + dropped;
  };
}
