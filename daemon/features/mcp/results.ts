import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { imageTypeOf, MAX_IMAGE_BYTES } from '../../../shared/domain/image.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { type Call, fitOutput } from '../../runtime/tool.ts';

/** A result holds one image at most, and describes what it cannot hold. */
export async function answerOf(result: CallToolResult, call: Call): Promise<ToolResult> {
  const { content: blocks, structuredContent, isError } = result;
  let image: ToolResult['image'];

  function describeImage(base64: string): string {
    if (!call.turn.model.vision) return '[An image is left out: this model cannot see images.]';
    if (image) return '[Another image is left out: a result shows only one.]';
    // A provider that refuses an image refuses every later request too, so the server's word for it is not taken.
    const bytes = Buffer.from(base64, 'base64');
    const mediaType = imageTypeOf(bytes);
    if (!mediaType || bytes.length > MAX_IMAGE_BYTES)
      return `[An image is left out: it is no PNG, JPEG, GIF or WebP of at most ${MAX_IMAGE_BYTES / 1e6} MB.]`;
    image = { mediaType, base64: bytes.toString('base64') };
    return `[An image (${mediaType}) is attached.]`;
  }

  function describe(block: ContentBlock): string {
    if (block.type === 'text') return block.text;
    if (block.type === 'image') return describeImage(block.data);
    if (block.type === 'audio') return `[Audio (${block.mimeType}) is left out.]`;
    if (block.type === 'resource_link') return `[${block.name}](${block.uri}) ${block.description ?? ''}`.trimEnd();
    const { resource } = block;
    if ('text' in resource) return `${resource.uri}:\n${resource.text}`;
    if (resource.mimeType?.startsWith('image/')) return describeImage(resource.blob);
    return `[${resource.uri} is binary, and left out.]`;
  }

  const parts = blocks.map(describe);
  // Where there is text too, it says the same.
  if (structuredContent !== undefined && !blocks.some(({ type }) => type === 'text'))
    parts.push(JSON.stringify(structuredContent));
  const content = await fitOutput(parts.join('\n') || '(no output)', call);
  return { content, ...(isError && { isError }), ...(image && { image }) };
}
