import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { errnoOf, messageOf } from '../../../shared/domain/errors.ts';

export const MAX_FILE_MIB = 16;
const CAP_NOTE = `\n[The output went on, but this file stops at ${MAX_FILE_MIB} MiB.]\n`;

/** A command's output on disk, up to a cap. A failure to write loses the rest of the output, never the command. */
export class OutputFile {
  /** Why the file does not hold all of the output, if it does not. */
  lossNote: string | undefined;
  /** The cause is the disk, and not the cap. */
  hasFailed = false;
  readonly #path: string;
  #fd: number | undefined;
  #bytesLeft = MAX_FILE_MIB * 2 ** 20 - CAP_NOTE.length;

  constructor(path: string) {
    this.#path = path;
    this.#attempt(() => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      this.#fd = openSync(path, 'w', 0o600);
    });
  }

  /** Synchronous, so that a slow disk slows the command and nothing queues up. */
  write(bytes: Buffer): void {
    const fd = this.#fd;
    if (fd === undefined) return;
    this.#attempt(() => {
      writeFileSync(fd, bytes.subarray(0, this.#bytesLeft));
      this.#bytesLeft -= bytes.length;
      if (this.#bytesLeft >= 0) return;
      writeFileSync(fd, CAP_NOTE);
      this.lossNote = `only the first ${MAX_FILE_MIB} MiB are in ${this.#path}`;
      this.close();
    });
  }

  close(): void {
    const fd = this.#fd;
    this.#fd = undefined;
    if (fd !== undefined) this.#attempt(() => closeSync(fd));
  }

  #attempt(action: () => void): void {
    try {
      action();
    } catch (error) {
      const cause = errnoOf(error) === 'ENOSPC' ? 'the disk is full' : (errnoOf(error) ?? messageOf(error));
      this.hasFailed = true;
      this.lossNote = `the output could not be saved (${cause})`;
      this.close();
    }
  }
}
