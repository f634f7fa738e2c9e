import { setTimeout as sleep } from 'node:timers/promises';
import type { Grant } from '../../../shared/protocol/link.ts';
import type { Commands } from '../../commands/commands.ts';
import { OutputFile } from './output-file.ts';
import type { Shell } from './shell.ts';

/** The output relay and the sandbox outlive the shell by a moment. So does a server that fails to start. */
const SETTLE_MS = 300;

/** Turns what a foreground command leaves running, as `server &` does, into a background task. */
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

  /** Saves output that arrives after the shell has exited. */
  write(bytes: Buffer): void {
    if (!this.#isOver) (this.#file ??= new OutputFile(this.#spare.outputPath)).write(bytes);
  }

  /** Call it after the shell has exited. Gives the task's id if any of its processes still runs. */
  async adopt(shell: Shell): Promise<string | undefined> {
    const gone = shell.gone().then(() => {
      this.#isOver = true;
      this.#file?.close();
    });
    await Promise.race([gone, sleep(SETTLE_MS)]);
    // On a busy machine, it may be only the looking that took so long.
    if (!this.#isOver && (await shell.isGone())) await gone;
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
