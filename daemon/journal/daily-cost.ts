// What all agents have spent today. It has a file of its own, since their journals go with `rm` and `prune`.
import { closeSync, constants, ftruncateSync, openSync, readFileSync, writeSync } from 'node:fs';
import type { Logger } from 'pino';
import { errnoOf } from '../../shared/domain/errors.ts';
import { spentPath } from '../../shared/node/home.ts';

/** Each line is padded to this and written over the last, so no crash finds the file empty, and no full disk stops it. */
const LINE_CHARS = 80;

interface Day {
  /** The local date. */
  day: string;
  cost: number;
}

export class DailyCost {
  limit: number | undefined;
  readonly #path: string;
  readonly #log: Logger;
  #latest: Day | undefined;

  constructor(home: string, log: Logger) {
    this.#path = spentPath(home);
    this.#log = log;
    try {
      const stored = JSON.parse(readFileSync(this.#path, 'utf8')) as Day;
      if (!(Number.isFinite(stored.cost) && stored.cost >= 0)) throw new Error('It holds no cost.');
      this.#latest = stored;
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT') log.warn({ err: error, path: this.#path }, "today's cost starts again from 0");
    }
  }

  get spent(): number {
    return this.#latest?.day === today() ? this.#latest.cost : 0;
  }

  get msUntilReset(): number {
    return new Date().setHours(24, 0, 0, 0) - Date.now();
  }

  add(cost: number | null): void {
    if (!cost) return;
    this.#latest = { day: today(), cost: this.spent + cost };
    try {
      const fd = openSync(this.#path, constants.O_WRONLY | constants.O_CREAT, 0o600);
      try {
        ftruncateSync(fd, writeSync(fd, `${JSON.stringify(this.#latest).padEnd(LINE_CHARS)}\n`));
      } finally {
        closeSync(fd);
      }
    } catch (error) {
      // The limit still holds, and the next write has the whole sum.
      this.#log.warn({ err: error }, "could not save today's cost");
    }
  }
}

function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
