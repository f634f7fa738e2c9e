// Writes version 3 of llama.cpp's model format, with 32-bit weights.
const ALIGNMENT = 32;

const u32 = (number) => Buffer.from(Uint32Array.of(number).buffer);
const u64 = (number) => Buffer.from(BigUint64Array.of(BigInt(number)).buffer);
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

/** The format's code for each type, and its encoding. */
const TYPES = {
  uint: [4, u32],
  int: [5, u32],
  float: [6, (number) => Buffer.from(Float32Array.of(number).buffer)],
  bool: [7, (flag) => Buffer.of(Number(flag))],
  string: [8, string],
};
const ARRAY = 9;
const F32 = 0;

/** `metadata` maps keys to `[type, value or list]`, and `tensors` maps names to `{shape, values}`. */
export function gguf(metadata, tensors) {
  const entries = Object.entries(metadata).flatMap(([key, [type, value]]) => {
    const [code, encode] = TYPES[type];
    return Array.isArray(value)
      ? [string(key), u32(ARRAY), u32(code), u64(value.length), ...value.map((element) => encode(element))]
      : [string(key), u32(code), encode(value)];
  });
  const data = [];
  const index = Object.entries(tensors).flatMap(([name, { shape, values }]) => {
    const offset = data.reduce((sum, bytes) => sum + bytes.length, 0);
    data.push(padded(Buffer.from(values.buffer)));
    return [string(name), u32(shape.length), ...shape.map(u64), u32(F32), u64(offset)];
  });
  const head = [Buffer.from('GGUF'), u32(3), u64(data.length), u64(Object.keys(metadata).length)];
  return Buffer.concat([padded(Buffer.concat([...head, ...entries, ...index])), ...data]);
}
