import type { ChildProcess } from 'node:child_process';
import type { EventEmitter } from 'node:events';
import type { Readable } from 'node:stream';
import { deferred } from '../../shared/domain/async.ts';
import { Countdown } from '../../shared/domain/countdown.ts';
import type { Launch, Mark, ProcessScope, StopReason } from '../../shared/domain/process-scope.ts';
import type { Stream } from '../../shared/domain/shell.ts';
import { isGone, sweep, whenGone } from '../../shared/node/processes/sweep.ts';

const STOP_GRACE_MS = 2000;
/** How long to keep reading after the program has exited, if something that it started still holds its pipes. */
const DRAIN_MS = 250;

const IDLE = '\x1eidle';
/**
 * Signal 0 only asks whether the sandbox has any other process. If so, the sandbox is that process's for good. BusyBox's
 * `kill` takes no `--`. A program that saves by renaming may replace /dev/stdout, which would swallow later output.
 */
const REPORT_IF_IDLE = `kill -0 -1 2>/dev/null && exit
for name in stdin stdout stderr; do [ -L /dev/$name ] || exit 0; done
printf '${IDLE}' >&2
`;

export interface Exit {
  code: number | null;
  signal: string | null;
}

export type Marked = ChildProcess & { mark: Mark };

/** The part of a launch that does not shape its process. */
export type Handling = Pick<Launch, 'input' | 'taskId' | 'timeoutMs' | 'signal'>;

export interface Following extends Handling {
  isSandboxed?: boolean;
  /** For a sandbox's shell that may serve another command: takes it, if this one leaves nothing behind. */
  onIdle?: () => void;
}

/** One launched program, with all that it starts. */
export class Command {
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves when the program itself has exited. */
  readonly exited: Promise<Exit>;
  /** Resolves when it has exited and its output has been read. */
  readonly drained: Promise<Exit>;
  /** Resolves when no more output can come. */
  readonly closed: Promise<void>;
  /** A sandbox's first process holds the pipes until all others there have ended, so their end spares a search. */
  isSurelyGone = false;
  readonly #child: ChildProcess;
  readonly #scope: ProcessScope;
  readonly #turnClosed: AbortSignal;
  /** What takes its listeners off again, since a sandbox's shell may outlast it. */
  readonly #listening: (() => void)[] = [];
  readonly #signal: AbortSignal | undefined;
  readonly #cancel = (): void => this.stop('cancelled');
  #timeout: Countdown | undefined;
  #resumeTimeout: (() => void) | undefined;
  #stopped: Promise<StopReason> | undefined;

  constructor(child: ChildProcess, scope: ProcessScope, following: Following, turnClosed: AbortSignal) {
    const { input, timeoutMs, signal, isSandboxed = false, onIdle } = following;
    const [exited, drained, closed] = [deferred<Exit>(), deferred<Exit>(), deferred<void>()];
    [this.exited, this.drained, this.closed] = [exited.promise, drained.promise, closed.promise];
    this.#child = child;
    this.#scope = scope;
    this.#signal = signal;
    this.#turnClosed = turnClosed;
    this.stdout = child.stdout as Readable;
    this.stderr = child.stderr as Readable;

    let draining: NodeJS.Timeout | undefined;
    const close = (exit: Exit, isSurelyGone: boolean): void => {
      this.isSurelyGone = isSurelyGone;
      clearTimeout(draining);
      for (const stop of this.#listening.splice(0)) stop();
      closed.resolve();
      exited.resolve(exit);
      drained.resolve(exit);
    };
    this.#listen(child, 'exit', (code: Exit['code'], signal: Exit['signal']) => {
      exited.resolve({ code, signal });
      // The immediate lets the pipes be read once more if this process was frozen meanwhile.
      draining = setTimeout(() => setImmediate(drained.resolve, { code, signal }), DRAIN_MS);
    });
    this.#listen(child, 'close', (code: Exit['code'], signal: Exit['signal']) =>
      close({ code, signal }, isSandboxed && this.stdout.readableEnded),
    );
    if (onIdle) {
      const handOn = (): void => {
        if (this.#stopped || this.#listening.length === 0) return;
        this.#cancelTriggers();
        close({ code: 0, signal: null }, true);
        onIdle();
      };
      // All of stdout was sent before that, but perhaps after this round of the event loop looked. The next round reads it.
      const afterNextRound = () => setImmediate(() => setImmediate(handOn));
      this.#listen(this.stderr, 'data', (bytes: Buffer) => bytes.includes(IDLE) && afterNextRound());
      child.stdin?.write(input + REPORT_IF_IDLE);
    } else child.stdin?.end(input);
    if (timeoutMs !== undefined) this.#timeout = new Countdown(timeoutMs, () => this.stop('timeout'));
    signal?.addEventListener('abort', this.#cancel);
  }

  /** Passes on what this command writes, and nothing of a later one in the same sandbox. */
  onOutput(stream: Stream, listener: (bytes: Buffer) => void): void {
    this.#listen(this[stream], 'data', listener);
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
    if (!this.isSurelyGone) await whenGone(this.#scope, this.#turnClosed);
  }

  async isGone(): Promise<boolean> {
    return this.isSurelyGone || isGone(this.#scope);
  }

  setPaused(isPaused: boolean): void {
    this.#resumeTimeout?.();
    this.#resumeTimeout = isPaused ? this.#timeout?.hold() : undefined;
  }

  close(): void {
    this.#cancelTriggers();
    for (const pipe of this.#child.stdio) pipe?.destroy();
  }

  #listen(emitter: EventEmitter, event: string, listener: Parameters<EventEmitter['on']>[1]): void {
    emitter.on(event, listener);
    this.#listening.push(() => emitter.off(event, listener));
  }

  #cancelTriggers(): void {
    this.#timeout?.cancel();
    this.#signal?.removeEventListener('abort', this.#cancel);
  }
}
