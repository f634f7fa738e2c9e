import type { ChildProcess } from 'node:child_process';
import type { Readable } from 'node:stream';
import { Countdown } from '../../shared/domain/countdown.ts';
import type { Launch, Mark, ProcessScope, StopReason } from '../../shared/domain/process-scope.ts';
import { isGone, sweep, whenGone } from '../../shared/node/processes/sweep.ts';

const STOP_GRACE_MS = 2000;
/** How long to keep reading after the program has exited, if something that it started still holds its pipes. */
const DRAIN_MS = 250;

export interface Exit {
  code: number | null;
  signal: string | null;
}

export type Marked = ChildProcess & { mark: Mark };

/** The part of a launch that does not shape its process. */
export type Handling = Pick<Launch, 'input' | 'taskId' | 'timeoutMs' | 'signal'>;

/** One launched program, with all that it starts. */
export class Command {
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves when the program itself has exited. */
  readonly exited: Promise<Exit>;
  /** Resolves when it has exited and its output has been read. */
  readonly drained: Promise<Exit>;
  /** A sandbox's first process holds the pipes until all others there have ended, so their end spares a search. */
  isSurelyGone = false;
  readonly #child: ChildProcess;
  readonly #scope: ProcessScope;
  readonly #signal: AbortSignal | undefined;
  readonly #cancel = (): void => this.stop('cancelled');
  readonly #closed: AbortSignal;
  #timeout: Countdown | undefined;
  #resumeTimeout: (() => void) | undefined;
  #stopped: Promise<StopReason> | undefined;

  constructor(
    child: ChildProcess,
    scope: ProcessScope,
    { input, timeoutMs, signal, isSandboxed }: Handling & { isSandboxed: boolean },
    closed: AbortSignal,
  ) {
    this.#child = child;
    this.#scope = scope;
    this.#signal = signal;
    this.#closed = closed;
    this.stdout = child.stdout as Readable;
    this.stderr = child.stderr as Readable;
    // A broken pipe only means that the program has ended, which its exit reports.
    for (const pipe of child.stdio) pipe?.on('error', () => {});
    child.stdin?.end(input);
    this.exited = new Promise((resolve) => child.once('exit', (code, signal) => resolve({ code, signal })));
    child.once('close', () => (this.isSurelyGone = isSandboxed && this.stdout.readableEnded));
    this.drained = whenDrained(child);
    if (timeoutMs !== undefined) this.#timeout = new Countdown(timeoutMs, () => this.stop('timeout'));
    signal?.addEventListener('abort', this.#cancel);
  }

  /** Ends the whole process tree. Only the first reason is kept. */
  stop(reason: StopReason): void {
    const graceMs = reason === 'unwanted' ? 0 : STOP_GRACE_MS;
    this.#stopped ??= sweep(this.#scope, { graceMs })
      .catch(() => this.#child.kill('SIGKILL'))
      .then(() => reason);
  }

  /** Cancels the timeout. If the command is being stopped, waits for that and gives the reason. */
  async finish(): Promise<StopReason | undefined> {
    this.#cancelTriggers();
    return this.#stopped;
  }

  /** Resolves once nothing is left of all that it started, or the turn is over. */
  async gone(): Promise<void> {
    if (!this.isSurelyGone) await whenGone(this.#scope, this.#closed);
  }

  isGone(): Promise<boolean> {
    return isGone(this.#scope);
  }

  setPaused(isPaused: boolean): void {
    this.#resumeTimeout?.();
    this.#resumeTimeout = isPaused ? this.#timeout?.hold() : undefined;
  }

  close(): void {
    this.#cancelTriggers();
    for (const pipe of this.#child.stdio) pipe?.destroy();
  }

  #cancelTriggers(): void {
    this.#timeout?.cancel();
    this.#signal?.removeEventListener('abort', this.#cancel);
  }
}

function whenDrained(child: ChildProcess): Promise<Exit> {
  return new Promise((resolve) => {
    let timer: NodeJS.Timeout | undefined;
    child.once('exit', (code, signal) => {
      // The immediate lets the pipes be read once more if this process was frozen meanwhile.
      timer = setTimeout(() => setImmediate(resolve, { code, signal }), DRAIN_MS);
    });
    child.once('close', (code, signal) => {
      clearTimeout(timer);
      resolve({ code, signal });
    });
  });
}
