import { createReadStream } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { AgentdError, errnoOf, messageOf } from '../shared/domain/errors.ts';
import { MAX_FRAME_BYTES } from '../shared/protocol/version.ts';

export const MAX_FILE_SIZE = `${MAX_FRAME_BYTES / 2 ** 20} MiB`;

const CAUSES: Record<string, string> = {
  ENOENT: 'There is no such file. Check the path.',
  EISDIR: 'It is a folder. Name a file.',
  EACCES: 'You may not read it. Check its permissions.',
};

/** An error in what the file at `path` holds. */
export const fileError = (path: string, message: string): AgentdError =>
  new AgentdError('usage', `${nameOfFile(path)}: ${message}`);

export const nameOfFile = (path: string): string => (path === '-' ? 'stdin' : path);

/** The text of a file, or of stdin for `-`, with `\n` for every line end. A byte-order mark outranks `encoding`. */
export async function readTextFile(path: string, encoding = 'utf-8'): Promise<string> {
  const bytes = await readBytes(path);
  return legacyHookDecode(bytes, encoding).replace(/\r+\n|\r+/g, (ends) =>
    '\n'.repeat(ends.endsWith('\n') ? 1 : ends.length),
  );
}

/** Refuses a text that is not what its author saw. `advice` says how to name another encoding, if there is a way. */
export function checkLegible(path: string, text: string, advice = ''): void {
  const place = text.search(/[\0\ufffd]/);
  if (place < 0) return;
  const line = text.slice(0, place).split('\n').length;
  const fault = text[place] === '\0' ? 'has a NUL, as binary files and UTF-16 do' : 'is not UTF-8 text';
  throw fileError(path, `Line ${line} ${fault}. Save the file as plain text in UTF-8${advice}.`);
}

async function readBytes(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_FRAME_BYTES) throw new Error(`It is larger than ${MAX_FILE_SIZE}. Split it.`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw fileError(path, CAUSES[errnoOf(error) ?? ''] ?? messageOf(error));
  }
  return Buffer.concat(chunks);
}
