export type BomEncoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** How much of a file's start is searched for a NUL, which marks it as binary. */
export const SNIFF_BYTES = 8192;

/** The encoding that a byte-order mark names. No other sign of an encoding counts. */
export async function bomEncoding(bytes: Buffer): Promise<BomEncoding | null> {
  // Every byte-order mark starts at 0xEF or above, so most files never load the library.
  if ((bytes[0] ?? 0) < 0xef) return null;
  const { getBOMEncoding } = await import('@exodus/bytes/encoding-lite.js');
  return getBOMEncoding(bytes);
}

export const isBinary = (bytes: Buffer, encoding: BomEncoding | null): boolean =>
  new TextDecoder(encoding ?? 'utf-8').decode(bytes.subarray(0, SNIFF_BYTES)).includes('\0');

export const BINARY_ADVICE =
  'An image needs a model with vision. Text in UTF-32, or in UTF-16 with no byte-order mark, needs iconv.';
