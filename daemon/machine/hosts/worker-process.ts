import { execa, type ResultPromise } from 'execa';
import { tail } from '../../../shared/domain/truncate.ts';
import { nodeArguments } from '../../../shared/node/package.ts';
import { type Envelope, READY } from '../../../shared/protocol/link.ts';
import type { Worker, WorkerListeners } from './host.ts';

const START_WITHIN_MS = 30_000;
const STDERR_KEPT_CHARS = 2000;

/** One child process that runs agents, or a workflow's script. */
export class WorkerProcess implements Worker {
  readonly exited: Promise<string>;
  readonly ready: Promise<void>;
  readonly #child: ResultPromise;
  readonly #onRelease: () => void;
  #listeners: WorkerListeners | undefined;

  constructor(entry: 'process' | 'script', env: Record<string, string>, onRelease = () => {}) {
    this.#onRelease = onRelease;
    // A session of its own keeps a terminal's Ctrl-C from reaching it before the daemon has decided.
    const child = execa(process.execPath, nodeArguments(entry), {
      env,
      extendEnv: false,
      cwd: '/',
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe'],
      ipc: true,
      serialization: 'json',
      buffer: false,
      reject: false,
      forceKillAfterDelay: false,
    });
    this.#child = child;
    // execa would pass each message through a queue of its own, which nobody reads.
    child.removeAllListeners('message');

    let stderr = '';
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = tail(stderr + text, STDERR_KEPT_CHARS);
    });
    this.exited = child.then(({ signal, exitCode, code }) => {
      const cause = /^\w*(?:Error|ERROR)\b.*/m.exec(stderr)?.[0];
      const how = `${signal ?? code ?? `exit code ${exitCode}`}${cause ? `: ${cause}` : ''}`;
      this.#listeners?.exit(how);
      return how;
    });

    const tooSlow = setTimeout(() => void this.destroy(), START_WITHIN_MS);
    this.ready = new Promise<void>((resolve, reject) => {
      void this.exited.then((how) => reject(new Error(`its worker ended as it started (${how})`)));
      child.on('message', (message) => (message === READY ? resolve() : this.#listeners?.message(message as Envelope)));
    }).finally(() => clearTimeout(tooSlow));
  }

  get pid(): number {
    return this.#child.pid ?? 0;
  }

  send(envelope: Envelope): void {
    // A send fails only when the process has ended, which `exited` reports.
    this.#child.send(envelope, () => {});
  }

  listen(listeners: WorkerListeners): void {
    this.#listeners = listeners;
  }

  release(): void {
    this.#listeners = undefined;
    this.#onRelease();
  }

  interrupt(): void {
    this.#child.kill('SIGTERM');
    this.wake();
  }

  /** A process that someone has stopped would act on no signal and no message. */
  wake(): void {
    this.#child.kill('SIGCONT');
  }

  async destroy(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.exited;
  }
}
