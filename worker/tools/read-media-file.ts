import { resolve } from 'node:path';
import { imageTypeOf, MAX_IMAGE_BYTES } from '../../shared/domain/image.ts';
import { toolError } from '../../shared/domain/message.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { readMediaFileTool } from '../../shared/tools/read-media-file.ts';
import { readStart } from './files/regular-file.ts';
import type { Tool } from './tool.ts';

export const readMediaFile: Tool<ArgumentsOf<typeof readMediaFileTool>> = async ({ path }, { cwd }) => {
  const bytes = await readStart(resolve(cwd, path), MAX_IMAGE_BYTES + 1);
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) return toolError(`${path} is not a PNG, JPEG, GIF or WebP image. Convert it, or use Read for text.`);
  if (bytes.length > MAX_IMAGE_BYTES) {
    return toolError(`${path} is over the limit of ${MAX_IMAGE_BYTES / 1e6} MB. Look at a smaller copy.`);
  }
  return {
    content: `${path} (${mediaType}, ${bytes.length} bytes)`,
    image: { mediaType, base64: bytes.toString('base64') },
  };
};
