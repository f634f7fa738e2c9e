import { resolve } from 'node:path';
import { toolError } from '../../shared/domain/message.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { readMediaFileTool } from '../../shared/tools/read-media-file.ts';
import { readStart } from './files/regular-file.ts';
import type { Tool } from './tool.ts';

/** Comes to 5 MB in base64, the most that the strictest providers take. */
const MAX_IMAGE_BYTES = 3_750_000;

/** Matched against the first bytes, in hex. */
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

export const readMediaFile: Tool<ArgumentsOf<typeof readMediaFileTool>> = async ({ path }, { cwd }) => {
  const bytes = await readStart(resolve(cwd, path), MAX_IMAGE_BYTES + 1);
  const start = bytes.toString('hex', 0, 12);
  const mediaType = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
  if (!mediaType) return toolError(`${path} is not a PNG, JPEG, GIF or WebP image. Convert it, or use Read for text.`);
  if (bytes.length > MAX_IMAGE_BYTES) {
    return toolError(`${path} is over the limit of ${MAX_IMAGE_BYTES / 1e6} MB. Look at a smaller copy.`);
  }
  return {
    content: `${path} (${mediaType}, ${bytes.length} bytes)`,
    image: { mediaType, base64: bytes.toString('base64') },
  };
};
