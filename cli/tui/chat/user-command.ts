// The process of a `!command`. It is the person's own, so it runs here, as in their shell, and not in the sandbox.
import { spawn } from 'node:child_process';
import { MAX_OUTPUT_CHARS } from '../../../shared/domain/attachment.ts';
import { lastDrawn } from '../../../shared/domain/output.ts';
import { head, tail } from '../../../shared/domain/truncate.ts';
import { sendSignal } from '../../../shared/node/processes/signal.ts';
import { printable } from '../../../shared/view/text.ts';

/** Of the start and of the end. It leaves room for the line between them. */
const KEPT_CHARS = MAX_OUTPUT_CHARS / 2 - 100;
const KILL_AFTER_MS = 2000;
/** What it has put in the background may hold the pipe open for ever. */
const LAST_OUTPUT_MS = 200;

export class UserCommand {
  readonly command: string;
  /** Says how it ended. */
  readonly done: Promise<string>;
  readonly #pid: number | undefined;
  #start = '';
  #end = '';
  #length = 0;
  #isInterrupted = false;

  constructor(command: string, cwd: string, onOutput: () => void) {
    this.command = command;
    // One pipe keeps stdout and stderr in order. Without a terminal, it can neither take keys nor draw over the chat.
    const args = ['-c', 'exec "$0" -c "$1" 2>&1', process.env.SHELL || '/bin/sh', command];
    const child = spawn('/bin/sh', args, { cwd, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    this.#pid = child.pid;
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      this.#add(text);
      onOutput();
    });
    process.on('exit', this.kill);
    this.done = new Promise<string>((resolve) => {
      child.on('error', ({ message }) => resolve(`could not start in ${cwd}: ${message}`));
      child.on('exit', () => setTimeout(() => setImmediate(() => child.stdout.destroy()), LAST_OUTPUT_MS).unref());
      child.on('close', (code, signal) => {
        if (this.#isInterrupted) this.kill();
        resolve(this.#isInterrupted ? 'interrupted' : signal ? `ended by ${signal}` : `exit code ${code}`);
      });
    }).finally(() => process.off('exit', this.kill));
  }

  /** All of it, or its start and its end. */
  get output(): string {
    const end = tail(this.#end, KEPT_CHARS);
    const missing = this.#length - this.#start.length - end.length;
    return asText(this.#start + (missing > 0 ? `\n[${missing} characters left out]\n` : '') + end);
  }

  /** About its last `chars` characters, which cost less to show at every frame. */
  latest(chars: number): string {
    return asText(tail(this.#end.length < chars ? tail(this.#start, chars) + this.#end : this.#end, chars));
  }

  /** As Ctrl-C would in a shell. What has not ended a little later is killed. */
  interrupt(): void {
    if (this.#isInterrupted) return this.kill();
    this.#isInterrupted = true;
    if (this.#pid) sendSignal(-this.#pid, 'SIGINT');
    const timer = setTimeout(this.kill, KILL_AFTER_MS);
    void this.done.then(() => clearTimeout(timer));
  }

  readonly kill = (): void => {
    if (this.#pid) sendSignal(-this.#pid, 'SIGKILL');
  };

  #add(text: string): void {
    const first = this.#end ? '' : head(text, KEPT_CHARS - this.#start.length);
    this.#length += text.length;
    this.#start += first;
    this.#end += text.slice(first.length);
    if (this.#end.length > 2 * KEPT_CHARS) this.#end = tail(this.#end, KEPT_CHARS);
  }
}

const asText = (output: string): string => printable(lastDrawn(output)).trimEnd();
