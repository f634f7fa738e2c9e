// When an external agent had which calls running, by its own account. The system does not say who changed a file.
import { resolve } from 'node:path';
import { CLOCK_LAG_MS } from '../../../shared/node/file-version.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { externalOf } from '../../runtime/external.ts';
import type { Account } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';
import type { ReportedCall } from './call.ts';

/** A call may have begun so long before agentd hears of it. */
const REPORT_LAG_MS = 2000;
const ONLY_LOOKING = ['read', 'search', 'fetch'];

/** From when a call may have begun until its result. */
export interface Span {
  from: number;
  to: number;
  /** Known once it is in the journal. */
  step?: number;
  /** Of an edit that has ended: the files that it names, which are all that it changes. */
  paths?: string[];
}

export class Accounts {
  readonly #turn: Turn;
  readonly #spans = new Set<Span>();
  /** One that has never reported a call may be at work at any time. */
  #reportsCalls: boolean;

  constructor(turn: Turn) {
    const { type, messages } = turn.agent.history;
    this.#turn = turn;
    this.#reportsCalls = externalOf(turn.run, type)?.reportsCalls || messages.some(({ role }) => role === 'tool');
  }

  get isIdle(): boolean {
    return [...this.#spans].every(({ to }) => to < Infinity);
  }

  hasEdited(path: string, time = Number.NaN): boolean {
    return this.#runningAt(time).some(({ paths }) => paths?.includes(path));
  }

  begin(): Span {
    const span = { from: Date.now() - REPORT_LAG_MS, to: Infinity };
    this.#spans.add(span);
    this.#reportsCalls = true;
    return span;
  }

  /** While a call waits for permission it changes nothing. */
  suspend(span: Span): void {
    this.#spans.delete(span);
  }

  resume(span: Span): void {
    this.#spans.add(Object.assign(span, { from: Date.now() - CLOCK_LAG_MS }));
  }

  end(span: Span, { kind, paths }: ReportedCall): void {
    span.to = Date.now() + 1;
    if (kind === 'edit' && paths.length > 0)
      span.paths = paths.map((path) => resolved(resolve(this.#turn.agent.record.cwd, path)));
    if (ONLY_LOOKING.includes(kind)) this.#spans.delete(span);
  }

  /** Of a change to that file at that time. A branch that has moved has neither, and may always be the user's doing. */
  of(path = '', time = Number.NaN): Account {
    const { steps } = this.#turn.agent.record;
    const running = this.#runningAt(time);
    const span =
      running.find(({ paths }) => paths?.some((named) => isInside(path, named))) ?? running.find(({ paths }) => !paths);
    return { step: span ? (span.step ?? steps + 1) : steps, isOwn: span !== undefined || !this.#reportsCalls };
  }

  #runningAt(time: number): Span[] {
    return [...this.#spans].filter(({ from, to }) => time >= from && time <= to);
  }
}
