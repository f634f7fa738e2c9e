// The zlib format (RFC 1950), in which git keeps an object.
import { deflateSync, inflateSync } from 'node:zlib';

export const FASTEST = { level: 1 };
/** A file takes a whole block of the disk anyway, and setting zlib to work takes longer than writing one. */
const BLOCK_BYTES = 4096;
/** What begins a stream whose only block is not compressed. The block's length follows, twice. */
const AS_IT_IS = 0x78_01_01;
const [HEAD_BYTES, SUM_BYTES] = [7, 4];

export function pack(bytes: Buffer): Buffer {
  const size = HEAD_BYTES + bytes.length + SUM_BYTES;
  if (size > BLOCK_BYTES) return deflateSync(bytes, FASTEST);
  const packed = Buffer.allocUnsafe(size);
  packed.writeUIntBE(AS_IT_IS, 0, 3);
  packed.writeUInt16LE(bytes.length, 3);
  packed.writeUInt16LE(bytes.length ^ 0xffff, 5);
  packed.set(bytes, HEAD_BYTES);
  packed.writeUInt32BE(adler32(bytes), size - SUM_BYTES);
  return packed;
}

/** Throws zlib's errors for what is damaged. */
export function unpack(packed: Buffer): Buffer {
  const bytes = packed.subarray(HEAD_BYTES, -SUM_BYTES);
  const isAsItIs =
    bytes.length > 0 &&
    packed.length <= BLOCK_BYTES &&
    packed.readUIntBE(0, 3) === AS_IT_IS &&
    packed.readUInt32BE(packed.length - SUM_BYTES) === adler32(bytes);
  return isAsItIs ? bytes : inflateSync(packed);
}

/** For at most a block, whose sums fit in 31 bits. */
function adler32(bytes: Buffer): number {
  let low = 1;
  let high = 0;
  for (let place = 0; place < bytes.length; place++) {
    low += bytes[place] as number;
    high += low;
  }
  return (high % 65_521) * 65_536 + (low % 65_521);
}
