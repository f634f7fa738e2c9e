// Finds the files that a message names: by `@path` or `@"a path"`, and images also by a pasted or dragged path.
import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Attachment } from '../../../shared/domain/attachment.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { MAX_IMAGE_BYTES } from '../../../shared/domain/message.ts';
import { expandTilde } from '../../../shared/node/paths.ts';

const MENTION = /(?<![^\s(])@(?:"([^"\n]+)"|((?:\\ |\S){1,4096}))/g;
/** Such as a line number, or the end of a sentence. */
const AFTER_PATH = /(?::\d[\d:-]{0,20})?[.,;:!?)'"]{0,5}$/;
const IMAGE_ENDING = /\.(?:png|jpe?g|gif|webp)$/i;
/** It only looks ahead, since a path may hold spaces, and so the start of another. */
const IMAGE_PATH = /(?<![^\s'"])(?=((?:file:\/\/|~)?\/.{1,1000}?\.(?:png|jpe?g|gif|webp))(?![\w/-]|\.\w))/gi;

export interface Mentions {
  attachments: Attachment[];
  /** Those that look like a path, but name nothing. */
  unknown: string[];
}

export function mentionsIn(text: string, folder: string): Mentions {
  const sizes = new Map<string, number>();
  function take(...spellings: string[]): boolean {
    return spellings.some((spelling) => {
      const path = expandTilde(spelling, homedir());
      const size = path ? sizeOf(resolve(folder, path)) : undefined;
      return size !== undefined && sizes.set(path, size);
    });
  }

  const unknown: string[] = [];
  for (const [, quoted, word = ''] of text.matchAll(MENTION)) {
    const bare = quoted ?? unescaped(word).replace(AFTER_PATH, '');
    if (bare && !take(quoted ?? word, bare) && (quoted || /[./]/.test(bare))) unknown.push(bare);
  }
  for (const [, path = ''] of text.replace(MENTION, '').matchAll(IMAGE_PATH))
    take(path, unescaped(path), decodedUrl(path));
  return { attachments: [...sizes].map(([path, size]) => attachmentOf(path, size)), unknown };
}

function attachmentOf(path: string, size: number): Attachment {
  if (!IMAGE_ENDING.test(path)) return { kind: 'file', path };
  if (size <= MAX_IMAGE_BYTES) return { kind: 'image', path };
  const limit = `${MAX_IMAGE_BYTES / 1e6} MB`;
  throw new AgentdError('usage', `${path} is over the limit of ${limit}, so nothing was sent. Attach a smaller copy.`);
}

/** Terminals escape a dragged path as a shell would need it. */
const unescaped = (path: string): string => path.replace(/\\(.)/g, '$1');

function decodedUrl(url: string): string {
  try {
    return decodeURIComponent(url.replace(/^file:\/\//, ''));
  } catch {
    return '';
  }
}

function sizeOf(path: string): number | undefined {
  try {
    return statSync(path).size;
  } catch {
    return undefined;
  }
}
