import { readFile, stat } from 'node:fs/promises';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { newCache } from '../../../shared/node/cache.ts';
import { type Definition, parseDefinition } from './definition.ts';
import { readKeys } from './formats/keys.ts';
import { MAX_FILE_BYTES, MAX_FILES, MAX_TOTAL_BYTES } from './limits.ts';

interface Cached {
  stamp: string;
  size: number;
  text: Promise<string>;
  definition?: Promise<Definition | null>;
}

/** What a smaller file counts as, so that their number has a limit too. */
const LEAST_BYTES = 4096;

const cache = newCache<Cached>(MAX_TOTAL_BYTES, ({ size }) => Math.max(size, LEAST_BYTES));

/** Reads files for one load, within its limits. A file is read and parsed again only if it has changed. */
export interface FileCache {
  text(path: string): Promise<string>;
  /** Null for Markdown with no front matter. */
  definition(path: string): Promise<Definition | null>;
}

export function openFileCache(maxBytes = MAX_FILE_BYTES): FileCache {
  const seen = new Map<string, Promise<Cached>>();
  let totalBytes = 0;

  async function checkAndRead(path: string): Promise<Cached> {
    if (seen.size > 2 * MAX_FILES) throw new Error(`over ${2 * MAX_FILES} files are referred to. Remove some.`);
    const found = await stat(path).catch(unreadable);
    const { size } = found;
    if (!found.isFile()) throw new Error('it is no regular file. Put a text file there.');
    if (size > maxBytes) throw new Error(`it is over ${maxBytes / 1024} KiB. Shorten it.`);
    totalBytes += size;
    if (totalBytes > MAX_TOTAL_BYTES)
      throw new Error(`all agent files together are over ${MAX_TOTAL_BYTES / 2 ** 20} MiB. Remove some.`);

    const stamp = [found.ino, size, found.mtimeMs, found.ctimeMs].join();
    const known = cache.get(path);
    if (known?.stamp === stamp) return known;
    const fresh = { stamp, size, text: readText(path) };
    cache.set(path, fresh);
    // A read can fail for a temporary reason, such as too many open files.
    fresh.text.catch(() => cache.delete(path));
    return fresh;
  }

  function open(path: string): Promise<Cached> {
    const file = seen.get(path) ?? checkAndRead(path);
    seen.set(path, file);
    return file;
  }

  return {
    text: async (path) => (await open(path)).text,
    async definition(path) {
      const file = await open(path);
      return (file.definition ??= file.text.then((text) => parse(path, text)));
    },
  };
}

async function readText(path: string): Promise<string> {
  return legacyHookDecode(await readFile(path).catch(unreadable), 'utf-8').replace(/\r{1,2}\n|\r/g, '\n');
}

async function parse(path: string, text: string): Promise<Definition | null> {
  if (text.includes('\0')) throw new Error('it is not text. Save it as UTF-8.');
  const keys = await readKeys(path, text);
  const definition = keys && parseDefinition(keys);
  if (text.includes('\ufffd'))
    definition?.warnings.push('Some of its characters are damaged. Retype them, and save it as UTF-8.');
  return definition;
}

function unreadable(error: unknown): never {
  const code = errnoOf(error);
  throw new Error(
    code === 'ENOENT' ? 'there is no such file. Correct the path.' : `it cannot be read (${code}). Make it readable.`,
  );
}
