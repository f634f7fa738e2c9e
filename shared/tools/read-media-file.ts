import { imageTypeOf, MAX_IMAGE_BYTES, toolError } from '../domain/message.ts';
import { defineFileTool } from './file-tool.ts';
import { realPathOf } from './files/real-path.ts';
import { readStart } from './files/regular-file.ts';

export const readMediaFileTool = defineFileTool({
  name: 'ReadMediaFile',
  description: 'Look at a PNG, JPEG, GIF or WebP image.',
  parameters: (z) => z.object({ path: z.string().min(1) }),
  changesFiles: false,
  access: ({ path }) => [{ kind: 'read', path }],

  async run({ path }, context) {
    const bytes = await readStart(realPathOf(context, path), MAX_IMAGE_BYTES + 1);
    const mediaType = imageTypeOf(bytes);
    if (!mediaType)
      return toolError(`${path} is not a PNG, JPEG, GIF or WebP image. Convert it, or use Read for text.`);
    if (bytes.length > MAX_IMAGE_BYTES) {
      return toolError(`${path} is over the limit of ${MAX_IMAGE_BYTES / 1e6} MB. Look at a smaller copy.`);
    }
    return {
      content: `${path} (${mediaType}, ${bytes.length} bytes)`,
      image: { mediaType, base64: bytes.toString('base64') },
    };
  },
});
