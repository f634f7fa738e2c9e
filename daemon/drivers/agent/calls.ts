import { AgentdError } from '../../../shared/domain/errors.ts';
import { type AssistantMessage, type ToolCall, toolError } from '../../../shared/domain/message.ts';
import type { CallResult, DaemonLink, Grant, Reply } from '../../../shared/protocol/link.ts';
import { summarizeCall } from '../../../shared/view/call-summary.ts';
import type { ReportingResult } from '../../journal/history.ts';
import { roomOf } from '../../runtime/model.ts';
import { authorize } from '../../runtime/permissions.ts';
import type { CallGuard, CheckedCall } from '../../runtime/plugin.ts';
import { TurnSandbox } from '../../runtime/sandbox.ts';
import { TurnSecrets } from '../../runtime/secrets.ts';
import { outputPathOf, runsAnotherProgram } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { locate } from './locate.ts';
import type { Toolbox } from './toolbox.ts';

const SMALLEST_RESULT_CHARS = 400;

/** The calls of a turn's latest reply. Each passes through here on its way to a tool, and gets exactly one result. */
export class Calls {
  readonly #turn: Turn;
  readonly #toolbox: Toolbox;
  readonly #open = new Map<number, ToolCall>();
  readonly #sandbox: TurnSandbox;
  readonly #secrets: TurnSecrets;
  /** Of the calls that have been checked and have no result yet. */
  readonly #running = new Map<number, { call: CheckedCall; guards: CallGuard[] }>();
  #isTruncated = false;
  #maxChars = 0;
  /** The tool that should have been alone in this reply. */
  #crowdedOut: string | undefined;

  constructor(turn: Turn, toolbox: Toolbox) {
    this.#turn = turn;
    this.#toolbox = toolbox;
    this.#sandbox = new TurnSandbox(turn);
    this.#secrets = new TurnSecrets(turn);
    // A worker may be gone without a result.
    void turn.done.catch(() => {}).then(() => this.#running.forEach(({ guards }) => release(guards)));
  }

  plan({ content, calls, truncated = false }: AssistantMessage): Reply {
    for (const [index, call] of calls.entries()) this.#open.set(index, call);
    this.#isTruncated = truncated;
    this.#crowdedOut = calls.find(({ name }) => calls.length > 1 && this.#toolbox.find(name)?.exclusive)?.name;
    this.#maxChars = Math.max(SMALLEST_RESULT_CHARS, Math.floor(roomOf(this.#turn) / Math.max(1, calls.length)));
    const planned = calls.map(({ name, arguments: json }) => ({
      name,
      arguments: json,
      concurrent: this.#toolbox.isConcurrent(name),
    }));
    const text = this.#turn.agent.history.options.schema && calls.length === 0 ? content : undefined;
    return { textLength: content.trim().length, text, calls: planned };
  }

  async begin(index: number): Promise<ReturnType<DaemonLink['beginCall']>> {
    const turn = this.#turn;
    const call = this.#open.get(index);
    if (!call) throw new Error(`call ${index} is not open`);
    await turn.mayProceed();
    const summary = summarizeCall(call.name, call.arguments);
    turn.agent.announce({ type: 'call.started', index, name: call.name, summary });
    const label = `${call.name} ${summary}`.trim();
    turn.show('tool', label);

    const handled = await this.#handle(call, index, label).catch((error) => {
      if (error instanceof AgentdError) return toolError(error.message);
      throw error;
    });
    // A cancellation ends the turn; it never becomes a result that the loop goes on from.
    turn.signal.throwIfAborted();
    if ('args' in handled) return { grant: handled };
    this.end(index, handled);
    return { result: { content: turn.run.secrets.masker.mask(handled.content) } };
  }

  end(index: number, result: CallResult): void {
    const asked = this.#open.get(index);
    if (!asked) return;
    const { call, guards = [] } = this.#running.get(index) ?? {};
    this.#open.delete(index);
    this.#running.delete(index);
    const amended = guards.reduceRight((now, guard) => guard.finish?.(now) ?? now, result);
    const outputPath = outputPathOf({ turn: this.#turn, index, maxChars: this.#maxChars });
    this.#turn.agent.writeResult(index, asked.name, this.#secrets.end(call, amended, outputPath));
    release(guards);
    if (call) for (const plugin of this.#turn.plugins.toReversed()) plugin.afterCall?.(call, result);
  }

  /** Checks a call, gets permission for it, and then either runs it here or gives the worker leave to. */
  async #handle(
    { id, name, arguments: json }: ToolCall,
    index: number,
    summary: string,
  ): Promise<ReportingResult | Grant> {
    const [turn, sandbox] = [this.#turn, this.#sandbox];
    if (this.#crowdedOut) {
      return toolError(
        `${this.#crowdedOut} must be the only call in its reply, so no call of this reply was run. Send them in separate replies.`,
      );
    }
    const { tool, args: typed } = this.#toolbox.check(name, json, this.#isTruncated);
    const { args: located, finish } = await locate(turn, sandbox, tool, typed);
    const withArgs = (args: CheckedCall['args']) => ({ args, access: tool.access?.(args) ?? [] });
    const call = { id, name, index, ...withArgs(located) };
    const context = { turn, index, maxChars: this.#maxChars };
    const guards: CallGuard[] = [{ finish }];
    this.#running.set(index, { call, guards });

    const secretFiles = await this.#secrets.begin(tool, call);
    const pluginsAsk: string[] = [];
    for (const plugin of turn.plugins) {
      const { ask = '', args } = (await plugin.beforeCall?.(call)) ?? {};
      pluginsAsk.push(ask);
      if (args) Object.assign(call, withArgs(args));
    }
    const { args } = call;
    const { sandbox: access, ...confinement } = await authorize(
      context,
      tool,
      call,
      summary,
      pluginsAsk.join(' ').trim(),
      sandbox,
    );
    const argv = access && (await sandbox.argv(access, access === 'read-only' ? secretFiles : []));
    const isHeldToReading = access === 'read-only' || confinement.env !== undefined;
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
    guards.push(tool.prepare?.(args, context) ?? {});
    if (tool.run) return tool.run(args, context);

    turn.hasRunCommands ||= tool.startsProcesses === true;
    const grant = { args, ...confinement, sandbox: argv, maxChars: this.#maxChars, outputPath: outputPathOf(context) };
    return this.#secrets.completed(Object.assign(grant, ...guards.map((guard) => guard.grant)), call);
  }
}

function release(guards: CallGuard[]): void {
  for (const guard of guards.toReversed()) guard.release?.();
}
