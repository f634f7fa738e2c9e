import { randomBytes } from 'node:crypto';
import { deflateSync, inflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { pack, unpack } from '../../daemon/machine/checkpoints/packing.ts';

test('zlib reads what is packed, and what zlib has packed is read', () => {
  for (const size of [1, 2, 300, 4085, 4086, 70_000])
    for (const bytes of [randomBytes(size), Buffer.alloc(size, 255)]) {
      const read = [inflateSync(pack(bytes)), unpack(pack(bytes)), unpack(deflateSync(bytes, { level: 1 }))];
      expect(read.map((each) => each.equals(bytes))).toEqual([true, true, true]);
    }
});

test('a small object that is damaged or cut short is refused', () => {
  const packed = pack(Buffer.from('blob 5\0hello'));
  expect(() => unpack(packed.subarray(0, -1))).toThrow();
  expect(() => unpack(Buffer.from(packed.toString('latin1').replace('hello', 'jello'), 'latin1'))).toThrow();
});
