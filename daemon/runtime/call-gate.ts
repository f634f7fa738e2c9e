// What stands between a call and its tool: secrets, plugins, permissions and the sandbox.
import { latestOf } from '../../shared/domain/output.ts';
import type { CallResult, Grant } from '../../shared/protocol/link.ts';
import type { ReportingResult } from '../journal/history.ts';
import type { Confinement } from '../policy/verdict.ts';
import { afterOutput } from './live-output.ts';
import { authorize } from './permissions.ts';
import type { CallGuard, CheckedCall } from './plugin.ts';
import { TurnSandbox } from './sandbox.ts';
import { TurnSecrets } from './secrets.ts';
import { runsAnotherProgram, type Tool } from './tool.ts';
import type { Turn } from './turn.ts';

/** A call that asks to be let through. */
export interface Applicant extends Pick<Grant, 'maxChars' | 'outputPath' | 'streams'> {
  tool: Tool;
  call: CheckedCall;
  /** What a person is shown of it. */
  summary: string;
  /** The last to amend its result. */
  finish?: CallGuard['finish'];
}

const gates = new WeakMap<Turn, CallGate>();

/** Call it only once the plugins have entered, since they decide where the turn works. */
export function gateOf(turn: Turn): CallGate {
  const gate = gates.get(turn) ?? new CallGate(turn);
  gates.set(turn, gate);
  return gate;
}

/** Every call of a turn passes through here, whether the model makes it or agentd does. */
export class CallGate {
  readonly sandbox: TurnSandbox;
  readonly #turn: Turn;
  readonly #secrets: TurnSecrets;
  /** By index, the calls that have begun and have no result yet. */
  readonly #running = new Map<number, Applicant & { guards: CallGuard[] }>();
  /** agentd runs a command of its own again and again, and a person is asked about it only once. */
  readonly #approvedOwn = new Set<string>();

  constructor(turn: Turn) {
    this.#turn = turn;
    this.sandbox = new TurnSandbox(turn);
    this.#secrets = new TurnSecrets(turn);
    // A worker may be gone without a result.
    void turn.done.catch(() => {}).then(() => this.#running.forEach(({ guards }) => release(guards)));
  }

  /** Gets permission for a call without running it. A refusal is thrown as an `AgentdError`. */
  async permit({ tool, call, summary, maxChars }: Omit<Applicant, 'outputPath'>): Promise<Confinement> {
    const turn = this.#turn;
    const pluginsAsk: string[] = [];
    for (const plugin of turn.plugins) {
      const { ask = '', args } = (await plugin.beforeCall?.(call)) ?? {};
      pluginsAsk.push(ask);
      if (args) Object.assign(call, { args, access: tool.access?.(args) ?? [] });
    }
    const approved = call.own ? this.#approvedOwn : new Set<string>();
    const context = { turn, index: call.index, maxChars };
    return authorize(context, tool, call, summary, pluginsAsk.join(' ').trim(), this.sandbox, approved);
  }

  /** Gets permission for a call, and then either runs it here or gives the worker leave to. `end` must follow. */
  async begin(applicant: Applicant): Promise<ReportingResult | Grant> {
    const turn = this.#turn;
    const { tool, call, finish, maxChars, outputPath, streams } = applicant;
    const guards: CallGuard[] = [{ finish }];
    this.#running.set(call.index, { ...applicant, guards });

    const secretFiles = await this.#secrets.begin(tool, call);
    const { sandbox: access, ...confinement } = this.sandbox.fit(await this.permit(applicant));
    const view = access && (await call.own?.program?.view(secretFiles));
    const argv =
      access && (await this.sandbox.argv(access, view ?? { hidden: access === 'read-only' ? secretFiles : [] }));
    const isSandboxReusable = access === 'read-only' || access === 'look';
    const isHeldToReading = isSandboxReusable || confinement.env !== undefined;
    const how = {
      isSandboxed: argv !== undefined,
      mayWriteAnywhere: !isHeldToReading && runsAnotherProgram(tool, call),
    };
    for (const plugin of turn.plugins) {
      guards.push((await plugin.guardCall?.(call, how)) ?? {});
      // The turn may have ended while it waited for a lock.
      if (turn.signal.aborted) release(guards);
      turn.signal.throwIfAborted();
    }
    const { args, index } = call;
    const context = { turn, index, maxChars };
    guards.push(tool.prepare?.(args, context) ?? {});
    if (tool.run) return tool.run(args, context);

    turn.hasRunCommands ||= tool.startsProcesses === true;
    const grant = { args, ...confinement, sandbox: argv, isSandboxReusable, maxChars, outputPath, streams };
    return this.#secrets.completed(Object.assign(grant, ...guards.map((guard) => guard.grant)), call);
  }

  /** From the worker: the end of what the command that it was last given has printed. */
  takeOutput(text: string): void {
    const { call } = [...this.#running.values()].findLast(({ tool }) => tool.startsProcesses) ?? {};
    const latest = latestOf(text);
    if (call) this.#turn.output.update(call.index, () => this.#secrets.maskSoFar(call, latest));
  }

  /** Gives the result as it may be shown. `record` gets it first, while the call's guards are still up. */
  end(index: number, result: CallResult, record?: (shown: CallResult) => void): CallResult {
    const { call, guards = [], outputPath = '' } = this.#running.get(index) ?? {};
    this.#running.delete(index);
    const { output } = this.#turn;
    const kept = result.stopped === 'interrupted' ? output.of(index) : '';
    output.end(index);
    const whole: CallResult = { ...result, content: afterOutput(kept, result.content) };
    const amended = guards.reduceRight((now, guard) => guard.finish?.(now) ?? now, whole);
    const shown = this.#secrets.end(call, amended, outputPath);
    record?.(shown);
    release(guards);
    if (call) for (const plugin of this.#turn.plugins.toReversed()) plugin.afterCall?.(call, result);
    return shown;
  }

  /** After `end`: resolves once a call's `streams` show no secret that became known while it ran. */
  async settle(streams: Grant['streams']): Promise<void> {
    for (const path of Object.values(streams ?? {})) await this.#secrets.settle(path);
  }
}

function release(guards: CallGuard[]): void {
  for (const guard of guards.toReversed()) guard.release?.();
}
