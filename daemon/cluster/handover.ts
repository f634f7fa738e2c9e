import type { Outcome } from '../../shared/domain/record.ts';
import type { CallResult, DaemonLink, Grant, Reply } from '../../shared/protocol/link.ts';
import type { Peer } from '../../shared/protocol/peer.ts';
import type { RemoteJob } from './link.ts';

type Begun = ReturnType<DaemonLink['beginCall']>;

const INTERRUPTED: CallResult = {
  isError: true,
  stopped: 'interrupted',
  content:
    'This call was interrupted (its machine was lost). Its changes to your files were not kept, but whatever else it does may have been done: check before you repeat it.',
};
const MOVED =
  'You have been moved to another machine. Your files came along, but for those that git ignores. Your processes did not.';

/**
 * Lets a new worker take over in the middle of a step. It is given the last reply again, and for each call what the
 * lost worker got or was waiting for. So no request is paid for twice, no call runs twice, and a child or an approval
 * that was being waited for goes on.
 */
export class Handover {
  readonly daemon: Peer<DaemonLink>;
  steps = 0;
  readonly #begun = new Map<number, Promise<Begun>>();
  /** Calls and background commands that the worker has been given, and has not reported on. */
  readonly #granted = new Set<number>();
  readonly #commands = new Set<string>();
  #reply: Promise<Reply> | undefined;
  #finishing: Promise<boolean> | undefined;
  #isReplayDue = false;
  #note: string | undefined;

  constructor(daemon: Peer<DaemonLink>) {
    this.daemon = daemon;
  }

  /** The job for a worker that takes over. */
  rest(job: RemoteJob, hasOpened: boolean): RemoteJob {
    const { loop } = job;
    const firstStep = Math.max(1, this.steps);
    return { ...job, loop: loop && { ...loop, opening: hasOpened ? null : loop.opening, firstStep } };
  }

  step(loopNote: string | undefined): Promise<Reply> {
    const replay = this.#isReplayDue && this.#reply;
    this.#isReplayDue = false;
    if (replay) return replay;
    const note = [this.#note, loopNote].filter(Boolean).join(' ') || undefined;
    this.#note = undefined;
    this.#begun.clear();
    this.steps++;
    // The lost worker's answer may still be being checked.
    const checked = Promise.resolve(this.#finishing);
    this.#finishing = undefined;
    return (this.#reply = checked.then(() => this.daemon.request('step', { note })));
  }

  begin(index: number): Promise<Begun> {
    const begun = this.#begun.get(index) ?? this.daemon.request('beginCall', { index });
    this.#begun.set(index, begun);
    return begun;
  }

  /** The daemon may be checking the answer, which it must not begin a second time. */
  finish(outcome: Outcome): Promise<boolean> {
    const request = () => this.daemon.request('finish', { outcome });
    return outcome.status === 'completed' ? (this.#finishing ??= request()) : request();
  }

  /** From here on the call may have run. */
  grant(index: number, { taskId }: Grant): void {
    this.#granted.add(index);
    if (taskId) this.#commands.add(taskId);
  }

  end(index: number, result: CallResult): void {
    this.#granted.delete(index);
    if (result.leftRunning) this.#commands.add(result.leftRunning);
    this.#begun.set(index, Promise.resolve({ result: { content: result.content } }));
    this.daemon.notify('endCall', { index, result });
  }

  commandEnded(taskId: string, status: string): void {
    this.#commands.delete(taskId);
    this.daemon.notify('commandEnded', { taskId, status });
  }

  /** Ends the calls and commands that the lost worker was running. */
  lose(hasRunCommands: boolean): void {
    for (const index of this.#granted) this.end(index, INTERRUPTED);
    for (const taskId of this.#commands) this.commandEnded(taskId, 'lost with its machine');
    this.#isReplayDue = true;
    if (hasRunCommands) this.#note = MOVED;
  }
}
