import { fileURLToPath } from 'node:url';
import type { ContentBlock } from '@agentclientprotocol/sdk';
import { AgentdError } from '../../shared/domain/errors.ts';
import { unframed } from '../../shared/domain/notes.ts';
import { codeBlock } from '../../shared/view/text.ts';

/** A mention stays where it was typed, and what the editor embedded follows the user's words. */
export function promptText(blocks: ContentBlock[]): string {
  const attached = blocks.flatMap((block) =>
    block.type === 'resource' && 'text' in block.resource
      ? `The editor attached ${placeOf(block.resource.uri)}:\n${codeBlock(unframed(block.resource.text))}`
      : [],
  );
  return [blocks.map(wordsOf).reduce(adjoin, ''), ...attached].join('\n\n');
}

const adjoin = (before: string, after: string): string =>
  before + (/\S/.test(before.slice(-1)) && /^\S/.test(after) ? ' ' : '') + after;

function wordsOf(block: ContentBlock): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return placeOf(block.uri);
  if (block.type === 'resource') return placeOf(block.resource.uri);
  throw new AgentdError('usage', `A prompt cannot hold ${block.type} content. Save it as a file, and mention that.`);
}

/** A path, which tools take, with the lines that were selected. */
function placeOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash;
  } catch {
    return uri;
  }
}
