// The latest output of a turn's running commands: shown to watchers, and kept for when one is interrupted.
import { latestOf, liveOf } from '../../shared/domain/output.ts';
import type { Agent } from '../journal/agent.ts';

/** For the whole daemon, so that many noisy agents are each shown less often, and cost no more than a few. */
const ROUND = { everyMs: 100, mostAgents: 5, mostMs: 5 };

/** In the order of their turn to be shown. */
const due = new Set<() => void>();
let nextRound: NodeJS.Timeout | undefined;

function showSoon(show: () => void): void {
  due.add(show);
  nextRound ??= setInterval(showSome, ROUND.everyMs).unref();
}

function showSome(): void {
  const until = performance.now() + ROUND.mostMs;
  for (const show of [...due].slice(0, ROUND.mostAgents)) {
    due.delete(show);
    show();
    if (performance.now() > until) break;
  }
  if (due.size > 0) return;
  clearInterval(nextRound);
  nextRound = undefined;
}

export class LiveOutput {
  /** What watchers were last sent. */
  shown = '';
  readonly #agent: Agent;
  readonly #stopped: AbortSignal;
  /** By a call's index. The one that printed last comes last. */
  readonly #readers = new Map<number, () => string>();

  constructor(agent: Agent, stopped: AbortSignal) {
    this.#agent = agent;
    this.#stopped = stopped;
    stopped.addEventListener('abort', () => {
      due.delete(this.#show);
      // Now, since the files that say what is secret may go with the turn's worktree.
      for (const index of this.#readers.keys()) {
        const kept = this.of(index);
        this.#readers.set(index, () => kept);
      }
    });
  }

  /** A call has printed more. `read` gives its output masked, and is called only when that is needed. */
  update(index: number, read: () => string): void {
    if (this.#stopped.aborted) return;
    this.#readers.delete(index);
    this.#readers.set(index, read);
    showSoon(this.#show);
  }

  /** The end of what a call has printed. */
  of(index: number): string {
    return latestOf(this.#readers.get(index)?.() ?? '').trimEnd();
  }

  /** Call it before the call's result is written, so that nobody sees both. */
  end(index: number): void {
    if (this.#readers.delete(index)) this.#show();
  }

  readonly #show = (): void => {
    const text = liveOf(latestOf([...this.#readers.values()].at(-1)?.() ?? ''));
    if (text === this.shown) return;
    this.shown = text;
    this.#agent.announce({ type: 'output', text });
  };
}

/** A result for a call that was cut short, after what it had printed. */
export const afterOutput = (output: string, note: string): string =>
  output ? `[The end of its output so far:]\n${output}\n${note}` : note;
