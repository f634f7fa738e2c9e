// Reads the files that a person names on the command line. Its packages are heavy, so it is loaded on first use.
import { createReadStream } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import JSON5 from 'json5';
import { AgentdError, errnoOf, messageOf } from '../shared/domain/errors.ts';
import { MAX_FRAME_BYTES } from '../shared/protocol/version.ts';
import { compileSchema } from '../shared/domain/result-schema.ts';

export const MAX_FILE_SIZE = `${MAX_FRAME_BYTES / 2 ** 20} MiB`;

/** The lenient parser is slow, and nobody types more. */
const MAX_TYPED_CHARS = 4_000_000;

const CAUSES: Record<string, string> = {
  ENOENT: 'There is no such file. Check the path.',
  EISDIR: 'It is a folder. Name a file.',
  EACCES: 'You may not read it. Check its permissions.',
};

/** An error in what the file at `path` holds. */
export const fileError = (path: string, message: string): AgentdError =>
  new AgentdError('usage', `${nameOfFile(path)}: ${message}`);

export const nameOfFile = (path: string): string => (path === '-' ? 'stdin' : path);

/** The text of a file, or of stdin for `-`, with `\n` for every line end. */
export async function readTextFile(path: string, encoding?: string): Promise<string> {
  return decode(await readBytes(path), encoding).replace(/\r+\n|\r+/g, (ends) =>
    '\n'.repeat(ends.endsWith('\n') ? 1 : ends.length),
  );
}

/** A byte-order mark outranks `encoding`. */
export const decode = (bytes: Buffer, encoding = 'utf-8'): string => legacyHookDecode(bytes, encoding);

/** Refuses a text that is not what its author saw. `advice` says how to name another encoding, if there is a way. */
export function checkLegible(path: string, text: string, advice = ''): void {
  const index = text.search(/[\0\ufffd]/);
  if (index < 0) return;
  const line = text.slice(0, index).split('\n').length;
  const fault = text[index] === '\0' ? 'has a NUL, as binary files and UTF-16 do' : 'is not UTF-8 text';
  throw fileError(path, `Line ${line} ${fault}. Save the file as plain text in UTF-8${advice}.`);
}

export async function readBytes(path: string, ifTooLarge = 'Split it.'): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_FRAME_BYTES) throw new Error(`It is larger than ${MAX_FILE_SIZE}. ${ifTooLarge}`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw fileError(path, CAUSES[errnoOf(error) ?? ''] ?? messageOf(error));
  }
  return Buffer.concat(chunks);
}

/** JSON as people type it, with comments and trailing commas. An error names its line, counting from `firstLine`. */
export function parseTypedJson(text: string, firstLine = 1): unknown {
  try {
    // Many times faster, but it does not say where it failed.
    return JSON.parse(text);
  } catch (strictError) {
    if (text.length > MAX_TYPED_CHARS) {
      throw new SyntaxError(
        `It is not strict JSON, as a text of over ${MAX_TYPED_CHARS} characters must be: ${messageOf(strictError)}.`,
      );
    }
    try {
      return JSON5.parse(text);
    } catch (error) {
      const { lineNumber, columnNumber } = error as { lineNumber: number; columnNumber: number };
      const cause = messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, '');
      throw new SyntaxError(
        `Line ${firstLine + lineNumber - 1} is not valid JSON: ${cause} in column ${columnNumber}.`,
      );
    }
  }
}

/** The JSON Schema in a file. It is compiled here too, so that a bad one is refused before anything is spent. */
export async function readSchema(path: string): Promise<Record<string, unknown>> {
  const text = await readTextFile(path);
  checkLegible(path, text);
  try {
    const schema = parseTypedJson(text);
    if (typeof schema !== 'object' || schema === null || Array.isArray(schema)) {
      throw new Error('It holds no JSON Schema. Write an object such as {"type": "object", "required": ["verdict"]}.');
    }
    compileSchema(schema as Record<string, unknown>);
    return schema as Record<string, unknown>;
  } catch (error) {
    throw fileError(path, messageOf(error));
  }
}
