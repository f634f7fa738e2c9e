import { closeSync, fdatasync, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';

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
