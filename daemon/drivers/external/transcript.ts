// Turns what an external agent reports into the events of any agent: replies with calls, each followed by its results.
import { at, countAt, type JsonObject, listOf, textOf } from '../../../shared/domain/json.ts';
import { toolError, type ToolResult } from '../../../shared/domain/message.ts';
import { failed, type Todo } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { NO_USAGE } from '../../../shared/domain/usage.ts';
import { maskedEnd } from '../../../shared/node/masking/stream.ts';
import { summarizeCall } from '../../../shared/view/call-summary.ts';
import { counted } from '../../../shared/view/numbers.ts';
import type { Turn } from '../../runtime/turn.ts';
import type { Accounts, Span } from './accounts.ts';
import { ReportedCall } from './call.ts';
import { Draft, type Said } from './draft.ts';
import { Failure } from './failure.ts';

/** A call's arguments come in several updates, so it is written once these have stopped for so long. */
const SETTLE_MS = 200;
const MAX_UNFINISHED = 1000;
const MAX_TODOS = 100;
const MAX_PLANS = 5000;

const NO_RESULT = toolError(
  '[It reported no result for this call, which may have done all, part or none of its work.]',
);
const STILL_RUNNING = { content: '[It goes on beside the next calls. Its result follows when it has one.]' };

interface Entry {
  call: ReportedCall;
  /** What it said just before. */
  said: Said;
  span: Span;
  isSettled?: boolean;
  /** The journal says that it goes on, so its result comes with a call of its own. */
  isWrittenOff?: boolean;
  /** The calls that had been reported when the first later one ended. */
  overtakenAmong?: number;
  /** It has outlasted a whole later step, as a server or a subagent does, and is no longer waited for. */
  isInBackground?: boolean;
  /** Its place among all the calls. */
  number: number;
  result?: ToolResult;
}

export class Transcript {
  readonly #turn: Turn;
  readonly #afterStep: () => void;
  readonly #draft: Draft;
  /** By id, the calls that have no result yet. */
  readonly #unfinished = new Map<string, Entry>();
  readonly #finished = new Set<string>();
  /** In the journal a reply's results come before the next reply, so later calls wait here. */
  readonly #waiting: Entry[] = [];
  /** The calls of the last reply whose results are yet to be written, each with its place there. */
  readonly #open = new Map<Entry, number>();
  readonly #accounts: Accounts;
  #timer: NodeJS.Timeout | undefined;
  #contextTokens = 0;
  #plans = 0;
  #reported = 0;

  /** `afterStep` is called whenever no call is left running. */
  constructor(turn: Turn, accounts: Accounts, afterStep: () => void) {
    this.#accounts = accounts;
    this.#turn = turn;
    this.#afterStep = afterStep;
    this.#draft = new Draft(turn);
    // Half a reply is left out, as any agent's is, since a resume would take it for the answer.
    turn.signal.addEventListener('abort', () => {
      clearTimeout(this.#timer);
      if (this.#waiting.length > 0) queueMicrotask(() => this.#writeAll(true));
    });
  }

  get unfinishedText(): string {
    return this.#draft.text;
  }

  async take(update: JsonObject): Promise<void> {
    const text = textOf(at(update, 'content.text'));
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        return this.#draft.add('text', text, update.messageId);
      case 'agent_thought_chunk':
        return this.#draft.add('thinking', text, update.messageId);
      case 'tool_call':
        // Some number their calls anew in each reply.
        this.#finished.delete(textOf(update.toolCallId));
        return this.#takeCall(update);
      case 'tool_call_update':
        return this.#finished.has(textOf(update.toolCallId)) ? undefined : this.#takeCall(update);
      case 'plan':
        this.#draft.endParagraph();
        return this.#takePlan(listOf(update.entries));
      case 'usage_update':
        this.#contextTokens = countAt(update, ['used']) ?? this.#contextTokens;
    }
  }

  /** For a call that it asks permission for, which a person may be about to look at. */
  hold(update: JsonObject): { call: ReportedCall; onAnswer: () => void } {
    const entry = this.#entryFor({ ...update, status: undefined });
    const { call, span } = entry;
    this.#settleUpTo(entry);
    this.#accounts.suspend(span);
    return { call, onAnswer: () => call.refusal === undefined && this.#accounts.resume(span) };
  }

  /** The prompt is over. What it said last is its answer, unless it was cut short. */
  endReply(isCutShort: boolean): void {
    this.#writeAll(false);
    const said = this.#draft.take();
    if (!isCutShort && said.content.trim()) this.#writeReply(said, []);
  }

  async #takeCall(update: JsonObject): Promise<void> {
    const entry = this.#entryFor(update);
    const { call } = entry;
    if (!call.isOver) {
      this.#showOutput(entry);
      clearTimeout(this.#timer);
      const isKnown = Object.keys(call.input).length > 0 || call.status === 'in_progress';
      const last = isKnown ? entry : this.#waiting[this.#waiting.indexOf(entry) - 1];
      if (last) this.#timer = setTimeout(() => this.#settleUpTo(last), SETTLE_MS);
      return;
    }
    this.#unfinished.delete(call.id);
    this.#finished.add(call.id);
    this.#accounts.end(entry.span, call);
    entry.result = await call.toResult(this.#turn.run.secrets.masker);
    if (entry.isWrittenOff) this.#waiting.push(Object.assign(entry, { said: { content: '' } }));
    this.#settleUpTo(entry);
    this.#overtake(entry);
    const isBusy = [...this.#unfinished.values()].some(({ isInBackground }) => !isInBackground);
    if (isBusy || this.#turn.signal.aborted) return;
    this.#turn.show('thinking');
    this.#afterStep();
  }

  #overtake({ number }: Entry): void {
    for (const older of this.#unfinished.values()) {
      if (older.number > number || older.isInBackground) continue;
      older.overtakenAmong ??= this.#reported;
      older.isInBackground = number > older.overtakenAmong;
      if (older.isInBackground) this.#accounts.end(older.span, older.call);
    }
  }

  #entryFor(update: JsonObject): Entry {
    const id = textOf(update.toolCallId);
    let entry = this.#unfinished.get(id);
    if (!entry) {
      if (this.#unfinished.size >= MAX_UNFINISHED)
        throw new Failure('crash', `began over ${MAX_UNFINISHED} calls at once.`);
      entry = {
        call: new ReportedCall(id),
        said: this.#draft.take(),
        span: this.#accounts.begin(),
        number: ++this.#reported,
      };
      this.#unfinished.set(id, entry);
      this.#waiting.push(entry);
    }
    entry.call.update(update);
    return entry;
  }

  #settleUpTo(entry: Entry): void {
    if (this.#turn.signal.aborted) return;
    for (const each of this.#waiting.slice(0, this.#waiting.indexOf(entry) + 1)) each.isSettled = true;
    this.#write();
    if (this.#waiting.includes(entry)) this.#show(entry.call);
  }

  /** The last reply of a turn that is stopped keeps its open calls, which the turn's end answers. */
  #writeAll(isStopped: boolean): void {
    clearTimeout(this.#timer);
    const last = this.#waiting.at(-1);
    for (const entry of [...this.#open.keys(), ...this.#waiting]) {
      entry.isSettled = true;
      if (!isStopped || entry !== last) entry.result ??= NO_RESULT;
    }
    for (const { span, call, isInBackground } of this.#unfinished.values())
      if (!isStopped && !isInBackground) this.#accounts.end(span, call);
    this.#unfinished.clear();
    this.#write();
  }

  #write(): void {
    const { agent } = this.#turn;
    for (;;) {
      const isOvertaken = this.#waiting.some(({ result }) => result);
      for (const [entry, index] of this.#open) {
        if (!entry.result && !isOvertaken) continue;
        this.#open.delete(entry);
        this.#turn.output.end(index);
        agent.writeResult(index, entry.call.name, entry.result ?? STILL_RUNNING);
        entry.isWrittenOff = !entry.result;
      }
      const [first] = this.#waiting;
      if (this.#open.size > 0 || !first?.isSettled) return;
      const next = this.#waiting.findIndex((each) => each !== first && (!each.isSettled || each.said.content.trim()));
      this.#writeReply(first.said, this.#waiting.splice(0, next < 0 ? Infinity : next));
    }
  }

  #writeReply(said: Said, entries: Entry[]): void {
    const turn = this.#turn;
    const { agent, run } = turn;
    const calls = entries.map(({ call }) => call.toCall(run.secrets.masker));
    const message = { role: 'assistant' as const, ...said, calls };
    const spend = { usage: NO_USAGE, cost: null };
    agent.write({ type: 'message.assistant', message, spend, contextTokens: this.#contextTokens });
    for (const [index, entry] of entries.entries()) {
      this.#open.set(entry, index);
      entry.span.step = agent.record.steps;
    }
    for (const [index, { name, arguments: json }] of calls.entries())
      agent.announce({ type: 'call.started', index, name, summary: summarizeCall(name, json) });
    for (const entry of entries) this.#showOutput(entry);
    const running = entries.findLast(({ result }) => !result);
    if (running) this.#show(running.call);
    const { maxSteps = run.config.limits.maxSteps } = agent.history.options;
    if (agent.history.turn.steps > maxSteps)
      turn.stop(failed('max_steps', `It went past its limit of ${counted(maxSteps, 'step')}.`));
  }

  #show(call: ReportedCall): void {
    const { name, arguments: json } = call.toCall(this.#turn.run.secrets.masker);
    this.#turn.show('tool', `${name} ${summarizeCall(name, json)}`.trim());
  }

  #showOutput(entry: Entry): void {
    const [turn, index, { call }] = [this.#turn, this.#open.get(entry), entry];
    if (index !== undefined && !call.isOver && call.printed)
      turn.output.update(index, () => maskedEnd(Buffer.from(call.printed), turn.run.secrets.masker));
  }

  #takePlan(entries: unknown[]): void {
    const { agent, run } = this.#turn;
    const todos = entries.slice(0, MAX_TODOS).map((entry): Todo => {
      const status = at(entry, 'status');
      return {
        title: oneLine(run.secrets.masker.mask(textOf(at(entry, 'content'))), 200),
        status: status === 'completed' ? 'done' : status === 'in_progress' ? status : 'pending',
      };
    });
    if (JSON.stringify(todos) === JSON.stringify(agent.record.todos)) return;
    if (++this.#plans > MAX_PLANS) throw new Failure('crash', `changed its plan over ${MAX_PLANS} times.`);
    agent.write({ type: 'todos.set', todos });
  }
}
