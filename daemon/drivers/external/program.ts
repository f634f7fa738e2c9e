// An external agent's process, and the lines of JSON-RPC to and from it. Nothing that it prints is trusted.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { setImmediate as yieldToLoop, setTimeout as sleep } from 'node:timers/promises';
import { atMost } from '../../../shared/domain/async.ts';
import { errnoOf } from '../../../shared/domain/errors.ts';
import { isObject, type JsonObject, parseJson } from '../../../shared/domain/json.ts';
import type { Mark } from '../../../shared/domain/process-scope.ts';
import { tail } from '../../../shared/domain/truncate.ts';
import { sweep } from '../../../shared/node/processes/sweep.ts';
import type { Frame } from '../../../shared/protocol/peer.ts';
import { printable } from '../../../shared/view/text.ts';
import type { External } from '../../config/external/load.ts';
import type { Turn } from '../../runtime/turn.ts';
import { Failure } from './failure.ts';

const MiB = 2 ** 20;
const MAX_MESSAGE_CHARS = 16 * MiB;
/** Many programs log a few lines to stdout by mistake. */
const MAX_RUBBISH_CHARS = MiB;
/** Between two steps. A session that is loaded sends its whole history. */
const MAX_IN_A_STEP = { messages: 500_000, chars: 256 * MiB };
/** More is kept than shown, so that no cut goes through a secret before it is masked. */
const PRINTED_CHARS = { kept: 40_000, shown: 1500 };
const STDERR_PAUSE_MS = 10;
/** How long to wait for the last output of a program that has exited, if a child of it holds the pipe. */
const DRAIN_MS = 200;

export interface Launch {
  external: External;
  argv: string[];
  env: Record<string, string>;
}

export class Program {
  /** Rejects with a `Failure` once it has exited or broken a limit. */
  readonly failed: Promise<never>;
  readonly #turn: Turn;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #mark: Mark;
  #printed = '';
  #rubbish = 0;
  #step = { number: 0, messages: 0, chars: 0 };

  /** The next message is not read until `receive` has settled, so a flood waits in the pipe. */
  constructor(turn: Turn, { argv: [command = '', ...args], env }: Launch, receive: (message: JsonObject) => unknown) {
    this.#turn = turn;
    const mark = (this.#mark = { ...turn.scope.mark, value: `${turn.scope.mark.value}/program` });
    const options = { cwd: turn.agent.record.cwd, env: { ...env, [mark.variable]: mark.value }, detached: true };
    const child = (this.#child = spawn(command, args, options));
    if (child.pid) void turn.addGroup(child.pid);
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#keep(text);
      child.stderr.pause();
      setTimeout(() => child.stderr.resume(), STDERR_PAUSE_MS);
    });
    this.failed = this.#watch(this.#read(receive));
  }

  /** The end of its stderr, and of what was no message on its stdout. */
  get lastWords(): string {
    const masked = this.#turn.run.secrets.masker.mask(this.#printed);
    return printable(tail(masked.trim(), PRINTED_CHARS.shown));
  }

  send(frame: Frame): void {
    this.#child.stdin.write(`${JSON.stringify(frame)}\n`);
  }

  /** For a turn that goes on without it. */
  async kill(): Promise<void> {
    const { scope } = this.#turn;
    const groups = new Set(this.#child.pid ? [this.#child.pid] : []);
    await sweep({ mark: this.#mark, groups, since: scope.since }, { graceMs: 0 });
    for (const group of groups) scope.groups.delete(group);
    this.drop();
  }

  /** It kills nothing: the turn's sweep does. */
  drop(): void {
    for (const pipe of this.#child.stdio) pipe?.destroy();
  }

  async #watch(reading: Promise<void>): Promise<never> {
    const exit = once(this.#child, 'exit').then(
      ([code, signal]) => describeExit(code, signal),
      (error) => `could not be started (${errnoOf(error)}).`,
    );
    const complained = once(this.#child.stderr, 'close').catch(() => {});
    const closed = reading.then(() => sleep(5 * DRAIN_MS, 'closed its output.', { ref: false }));
    const how = await Promise.race([exit, closed]);
    await atMost(DRAIN_MS, Promise.all([reading, complained]));
    throw new Failure('crash', how);
  }

  async #read(receive: (message: JsonObject) => unknown): Promise<void> {
    let unfinished = '';
    for await (const text of this.#child.stdout.setEncoding('utf8') as AsyncIterable<string>) {
      const lines = text.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      if (unfinished.length > MAX_MESSAGE_CHARS) throw new Failure('crash', 'sent a line of over 16 MiB.');
      for (const line of lines) {
        const message = this.#parse(line);
        if (message) await receive(message);
      }
      await yieldToLoop();
    }
    this.#keep(unfinished);
  }

  #parse(line: string): JsonObject | undefined {
    const { steps } = this.#turn.agent.record;
    if (steps !== this.#step.number) this.#step = { number: steps, messages: 0, chars: 0 };
    this.#step.chars += line.length;
    if (++this.#step.messages > MAX_IN_A_STEP.messages || this.#step.chars > MAX_IN_A_STEP.chars)
      throw new Failure('crash', 'flooded its output, with over 500,000 lines or 256 MiB in one step.');
    const message = /^\s*\{/.test(line) && parseJson(line);
    if (isObject(message) && message.jsonrpc === '2.0') return message;
    this.#keep(`${line}\n`);
    this.#rubbish += line.length + 1;
    if (this.#rubbish <= MAX_RUBBISH_CHARS) return undefined;
    throw new Failure('crash', 'printed over 1 MiB that is not the Agent Client Protocol. Check its command and args.');
  }

  #keep(text: string): void {
    this.#printed += text;
    if (this.#printed.length > 2 * PRINTED_CHARS.kept) this.#printed = tail(this.#printed, PRINTED_CHARS.kept);
  }
}

/** The sandbox passes a signal on as a code, as a shell does. */
function describeExit(code: number, signal: string | null): string {
  const [name = signal] = Object.entries(constants.signals).find(([, number]) => number === code - 128) ?? [];
  return name ? `was ended by ${name}.` : `exited with code ${code}.`;
}
