import { resolve } from 'node:path';
import { imageTypeOf, MAX_IMAGE_BYTES, toolError, type ToolResult } from '../domain/message.ts';
import { type ArgumentsFor, defineFileTool, type FileContext, type Zod } from './file-tool.ts';
import { readStart } from './files/regular-file.ts';

const parameters = (z: Zod) => z.object({ path: z.string().min(1) });
type Args = ArgumentsFor<typeof parameters>;

export const readMediaFileTool = defineFileTool({
  name: 'ReadMediaFile',
  description: 'Look at a PNG, JPEG, GIF or WebP image.',
  parameters,
  changesFiles: false,
  access: ({ path }) => [{ kind: 'read', path }],
  run: readMediaFile,
});

async function readMediaFile({ path }: Args, { cwd }: FileContext): Promise<ToolResult> {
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
}
