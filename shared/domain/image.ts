/** Comes to 5 MB in base64, the most that the strictest providers take. */
export const MAX_IMAGE_BYTES = 3_750_000;

/** Matched against the first bytes, in hex. */
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

/** The media type, if it is one that models take. */
export function imageTypeOf(bytes: Uint8Array): string | undefined {
  const start = [...bytes.subarray(0, 12)].map((byte) => byte.toString(16).padStart(2, '0')).join('');
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
}
