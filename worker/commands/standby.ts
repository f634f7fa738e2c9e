// Building a sandbox takes several times as long as a short command, so one is kept ready for the next.
import { atMost, deferred } from '../../shared/domain/async.ts';
import type { Launch } from '../../shared/domain/process-scope.ts';
import { sendSignal } from '../../shared/node/processes/signal.ts';
import type { Marked } from './command.ts';
import { isStillMounted, stampOfMounts } from './mount-check.ts';

/** The last one built is never used, so an agent that runs fewer commands than this pays for none. */
const COMMANDS_IN_A_ROW = 3;
/** After this long, the time that it would save is not worth its memory. */
const KEPT_MS = 30_000;
/** Nothing times a command yet while it waits for one. */
const PATIENCE_MS = 1000;

/** All in which the sandboxes of one turn may differ. */
interface Layout extends Pick<Launch, 'cwd' | 'path' | 'env'> {
  /** The programs and arguments that build it. */
  prefix: string[];
}

/** A command's sandbox, and two ways to have one ready for the next command. */
interface Taken {
  child: Marked;
  /** This one, once the command has left nothing in it. */
  giveBack: () => void;
  /** A new one, once this one has ended. Sooner, it would slow this command and its result. */
  buildNext: () => void;
}

const keyOf = (layout: Layout): string => JSON.stringify(layout) + stampOfMounts(layout.prefix);

/** A sandbox in which nothing runs but its shell. */
class Waiting {
  /** Its layout, and the files that this named just before it was built. */
  readonly key: string;
  readonly child: Marked;
  readonly exited: Promise<unknown>;
  readonly #exit = deferred<unknown>();
  readonly #ready: Promise<unknown>;
  readonly #expiry = setTimeout(() => this.discard(), KEPT_MS).unref();
  #isReady = false;

  constructor(key: string, child: Marked) {
    this.key = key;
    this.child = child;
    this.exited = this.#exit.promise;
    child.once('exit', this.#exit.resolve).once('error', this.#exit.resolve);
    const answered = new Promise((resolve) => child.stdout?.once('data', () => resolve((this.#isReady = true))));
    this.#ready = Promise.race([answered, this.exited]);
    child.stdin?.write('echo\n');
  }

  async built(): Promise<void> {
    if (!this.#isReady) await atMost(PATIENCE_MS, this.#ready);
  }

  isIntact(args: string[]): boolean {
    return this.#isReady && this.#pid !== undefined && isStillMounted(this.#pid, args);
  }

  use(): Marked {
    clearTimeout(this.#expiry);
    return this.child.off('exit', this.#exit.resolve).off('error', this.#exit.resolve);
  }

  discard(): void {
    clearTimeout(this.#expiry);
    this.#isReady = false;
    if (this.#pid) sendSignal(-this.#pid, 'SIGKILL');
    for (const pipe of this.child.stdio ?? []) pipe?.destroy();
  }

  /** Once it has been reaped, the number may be another's. */
  get #pid(): number | undefined {
    return this.child.exitCode === null && this.child.signalCode === null ? this.child.pid : undefined;
  }
}

/** Keeps one sandbox ready for a turn's next command. */
export class Standby {
  /** Those that no command has taken, until they have exited. */
  readonly #unused = new Set<Waiting>();
  #next: Waiting | undefined;
  #latest = { key: '', inARow: 0 };
  #isClosed = false;

  /** Waits for the one that is being built, if any. */
  async built(): Promise<void> {
    await this.#next?.built();
  }

  /** The one that is ready if it is just what `start` would build from this layout now, and else a new one. */
  take(layout: Layout, start: () => Marked): Taken {
    const waiting = this.#next;
    this.#next = undefined;
    const key = keyOf(layout);
    const fits = waiting?.key === key && waiting.isIntact(layout.prefix) && this.#unused.delete(waiting);
    if (!fits) waiting?.discard();
    const child = fits ? waiting.use() : start();
    this.#latest = { key, inARow: key === this.#latest.key ? this.#latest.inARow + 1 : 1 };
    return {
      child,
      giveBack: () => this.#keep(new Waiting(key, child)),
      buildNext: () => {
        if (this.#latest.inARow < COMMANDS_IN_A_ROW) return;
        child.once('close', (_, signal) => signal || setImmediate(() => this.#prepare(key, layout, start)));
      },
    };
  }

  close(): void {
    this.#isClosed = true;
    for (const waiting of this.#unused) waiting.discard();
  }

  settled(): Promise<unknown> {
    return Promise.all([...this.#unused].map(({ exited }) => exited));
  }

  #prepare(key: string, layout: Layout, start: () => Marked): void {
    // Bubblewrap would make a mount point of a path that has gone since.
    if (this.#next || key !== this.#latest.key || key !== keyOf(layout)) return;
    try {
      this.#keep(new Waiting(key, start()));
    } catch {
      // The turn is over, or else the next command builds its own and reports what fails.
    }
  }

  #keep(waiting: Waiting): void {
    this.#unused.add(waiting);
    void waiting.exited.then(() => this.#unused.delete(waiting));
    if (this.#next || this.#isClosed) waiting.discard();
    else this.#next = waiting;
  }
}
