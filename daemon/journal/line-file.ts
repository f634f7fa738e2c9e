import { closeSync, fdatasync, ftruncateSync, openSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { promisify } from 'node:util';
import { AgentdError } from '../../shared/domain/errors.ts';
import { parseJson } from '../../shared/domain/json.ts';
import { head } from '../../shared/domain/truncate.ts';

const syncData = promisify(fdatasync);

/** An append-only file of JSON lines. A line is written whole or not at all, and one that does not fit is kept for later. */
export class LineFile {
  readonly #path: string;
  #fd: number | undefined;
  #size: number;
  #backlog = '';
  #isSynced = true;
  #syncing: Promise<void> = Promise.resolve();

  /** Whatever lies past `size`, such as a line torn by a crash, is dropped at the first write. */
  constructor(path: string, size: number) {
    this.#path = path;
    this.#size = size;
  }

  get size(): number {
    return this.#size;
  }

  get isSaved(): boolean {
    return this.#isSynced && this.#backlog === '';
  }

  /** The values survive the death of this process once this returns. */
  append(values: readonly unknown[]): void {
    for (const value of values) this.#backlog += `${JSON.stringify(value)}\n`;
    this.#flush();
  }

  /** The values survive a power cut once this resolves. */
  async sync(): Promise<void> {
    this.#flush();
    const fd = this.#fd;
    if (!this.#isSynced && fd !== undefined) {
      this.#isSynced = true;
      this.#syncing = this.#syncing.catch(() => {}).then(() => syncData(fd));
    }
    const syncing = this.#syncing;
    this.#syncing = syncing.catch(() => {});
    await syncing;
  }

  close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) void this.#syncing.then(() => closeSync(fd));
  }

  #flush(): void {
    if (this.#backlog === '') return;
    const bytes = Buffer.from(this.#backlog);
    try {
      if (this.#fd === undefined) {
        this.#fd = openSync(this.#path, 'a');
        ftruncateSync(this.#fd, this.#size);
      }
      writeFileSync(this.#fd, bytes);
    } catch (error) {
      if (this.#fd !== undefined) ftruncateSync(this.#fd, this.#size);
      throw error;
    }
    this.#size += bytes.length;
    this.#backlog = '';
    this.#isSynced = false;
  }
}

const PAGE_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;
const QUOTED_CHARS = 40;

export interface Page<Line> {
  lines: Line[];
  /** The offset after the last whole line. */
  cursor: number;
}

/** About a mebibyte of whole JSON lines from `cursor` on. An unfinished last line is left out. */
export async function readPage<Line>(path: string, cursor: number): Promise<Page<Line>> {
  const file = await open(path);
  try {
    const left = Math.max(0, (await file.stat()).size - cursor);
    for (let length = Math.min(left, PAGE_BYTES); ; length = Math.min(left, length * 2)) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, cursor);
      const end = buffer.subarray(0, bytesRead).lastIndexOf(NEWLINE) + 1;
      if (end > 0) return { lines: parseLines(buffer.toString('utf8', 0, end - 1), path), cursor: cursor + end };
      if (length === left) return { lines: [], cursor };
    }
  } finally {
    await file.close();
  }
}

/** Hands over every whole line, and resolves to the offset after the last. */
export async function readLines<Line>(path: string, take: (line: Line) => void): Promise<number> {
  for (let cursor = 0; ; ) {
    const page = await readPage<Line>(path, cursor);
    if (page.lines.length === 0) return cursor;
    page.lines.forEach((line) => take(line));
    cursor = page.cursor;
    // Most journals are one page, and an empty one takes four trips to the thread pool.
    if (cursor === statSync(path).size) return cursor;
  }
}

function parseLines<Line>(text: string, path: string): Line[] {
  return text.split('\n').map((line) => {
    const value = parseJson(line);
    if (typeof value === 'object' && value !== null) return value as Line;
    const which = line.trim()
      ? `a damaged line, which begins ${JSON.stringify(head(line, QUOTED_CHARS))}`
      : 'a blank line';
    throw new AgentdError('damaged', `${path} has ${which}. Repair or delete that line, or use \`agentd rm\`.`);
  });
}
