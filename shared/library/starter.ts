import { resolve } from 'node:path';
import type { Connection } from '../client/connection.ts';
import { type Parsed, parseCost, parseTokens } from '../domain/amounts.ts';
import { AgentdError } from '../domain/errors.ts';
import type { AgentRecord } from '../domain/record.ts';
import type { Caller, RunOptions as WireOptions } from '../protocol/api.ts';
import type { RunOptions } from './types.ts';

/** Plain JavaScript has no checker, and a misspelt `deny` would guard nothing. */
const OPTIONS = Object.keys({
  type: 0,
  model: 0,
  cwd: 0,
  mode: 0,
  allow: 0,
  deny: 0,
  onAsk: 0,
  isolation: 0,
  worktree: 0,
  agentFiles: 0,
  timeoutMs: 0,
  maxSteps: 0,
  budgetTokens: 0,
  budgetCost: 0,
  schema: 0,
  verify: 0,
  verifyTries: 0,
  protect: 0,
  concurrency: 0,
  signal: 0,
} satisfies Record<keyof RunOptions, 0>);

/** Starts turns, and kills each when its signal is aborted. */
export class Starter {
  readonly #connection: Connection;
  readonly #caller: Caller;
  readonly #kills = new Set<Promise<unknown>>();

  constructor(connection: Connection, caller: Caller) {
    this.#connection = connection;
    this.#caller = caller;
  }

  async start<Started extends AgentRecord>(
    { signal, ...asked }: RunOptions = {},
    begin: (common: { caller: Caller; options: WireOptions }) => Promise<Started>,
  ): Promise<Started> {
    const options = await this.wireOptions(asked);
    signal?.throwIfAborted();
    const started = begin({ caller: this.#caller, options });
    if (signal) this.#killOnAbort(started, signal);
    return started;
  }

  /** Closing must not overtake a kill. */
  async settled(): Promise<void> {
    await Promise.all(this.#kills);
  }

  async wireOptions(asked: Omit<RunOptions, 'signal'>): Promise<WireOptions> {
    const stray = Object.keys(asked).find((name) => !OPTIONS.includes(name));
    if (stray) throw new AgentdError('usage', `There is no option "${stray}". Choose from: ${OPTIONS.join(', ')}.`);
    if (asked.schema) (await import('../domain/result-schema.ts')).compileSchema(asked.schema);
    const absolute = (path: string) => resolve(this.#caller.cwd, path);
    return {
      ...asked,
      budgetTokens: amountOf('budgetTokens', asked.budgetTokens, parseTokens),
      budgetCost: amountOf('budgetCost', asked.budgetCost, parseCost),
      onAsk: asked.onAsk ?? 'deny',
      cwd: asked.cwd && absolute(asked.cwd),
      agentFiles: asked.agentFiles?.map(absolute),
    };
  }

  /** Whatever fails here is reported by the start itself, or by the next use of the connection. */
  #killOnAbort(started: Promise<AgentRecord>, signal: AbortSignal): void {
    const { request } = this.#connection;
    const kill = () => {
      const killed = started.then(({ id }) => request('kill', { ids: [id] })).catch(() => {});
      this.#kills.add(killed);
      void killed.then(() => this.#kills.delete(killed));
    };
    signal.addEventListener('abort', kill, { once: true });
    void started
      .then(({ id }) => request('wait', { id }))
      .catch(() => {})
      .then(() => signal.removeEventListener('abort', kill));
  }
}

function amountOf(
  name: string,
  given: number | string | undefined,
  parse: (text: string) => Parsed,
): number | undefined {
  if (given === undefined) return undefined;
  const parsed = parse(String(given));
  if ('value' in parsed) return parsed.value;
  throw new AgentdError('usage', `${name} must be ${parsed.expected}.`);
}
