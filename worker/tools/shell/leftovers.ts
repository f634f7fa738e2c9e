import { setTimeout as sleep } from 'node:timers/promises';
import type { Grant } from '../../../shared/protocol/link.ts';
import type { Commands } from '../../commands/commands.ts';
import { OutputFile } from './output-file.ts';
import type { Shell } from './shell.ts';

/** What relays a shell's output, and its sandbox, outlive it by a moment. So does a server that fails to start. */
const SETTLE_MS = 300;

/** What a foreground command leaves running, as `server &` does, becomes a task. */
export class Leftovers {
  readonly #spare: NonNullable<Grant['spare']>;
  readonly #commands: Commands;
  #file: OutputFile | undefined;
  #gone: Promise<void> | undefined;
  #isOver = false;

  constructor(spare: NonNullable<Grant['spare']>, commands: Commands) {
    this.#spare = spare;
    this.#commands = commands;
  }

  /** Takes what is printed after the shell's end. */
  write(bytes: Buffer): void {
    if (!this.#isOver) (this.#file ??= new OutputFile(this.#spare.outputPath)).write(bytes);
  }

  /** Of a shell that has ended: the task's id, if something is left. */
  async adopt(shell: Shell): Promise<string | undefined> {
    const gone = shell.gone().then(() => {
      this.#isOver = true;
      this.#file?.close();
    });
    await Promise.race([gone, sleep(SETTLE_MS)]);
    if (this.#isOver) return undefined;
    this.#gone = gone;
    return this.#spare.taskId;
  }

  /** The daemon learns of the task from the call's result, so its end must be told in a later tick than that. */
  reportEndLater(): void {
    const report = () => this.#commands.reportBackgroundEnd(this.#spare.taskId, 'none of its processes is left');
    void this.#gone?.then(() => setImmediate(report));
  }
}
