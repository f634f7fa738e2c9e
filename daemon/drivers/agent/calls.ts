import { AgentdError } from '../../../shared/domain/errors.ts';
import { type AssistantMessage, type ToolCall, toolError } from '../../../shared/domain/message.ts';
import type { CallResult, DaemonLink, Grant, Reply } from '../../../shared/protocol/link.ts';
import { summarizeCall } from '../../../shared/view/call-summary.ts';
import { guardWrites } from '../../features/conflicts/guard.ts';
import { outputPath } from '../../journal/agent-files.ts';
import { type Answer, writeAnswer } from '../../runtime/answer.ts';
import { roomOf } from '../../runtime/context-window.ts';
import { decide } from '../../runtime/permissions.ts';
import { isChange, type Watch } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { locate, type Located } from './locate.ts';
import type { Toolbox } from './toolbox.ts';

const SMALLEST_RESULT_CHARS = 400;

/** The calls of a turn's latest reply. Each passes through here on its way to a tool, and gets exactly one result. */
export class Calls {
  readonly #turn: Turn;
  readonly #toolbox: Toolbox;
  readonly #open = new Map<number, ToolCall>();
  readonly #watches = new Map<number, Watch>();
  readonly #located = new Map<number, Located>();
  #isTruncated = false;
  #maxChars = 0;
  /** The tool that should have been alone in this reply. */
  #crowdedOut: string | undefined;

  constructor(turn: Turn, toolbox: Toolbox) {
    this.#turn = turn;
    this.#toolbox = toolbox;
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
    turn.show('tool', `${call.name} ${summary}`.trim());

    const handled = await this.#handle(call, index).catch((error) => {
      if (error instanceof AgentdError) return toolError(error.message);
      throw error;
    });
    // A cancellation ends the turn; it never becomes a result that the loop goes on from.
    turn.signal.throwIfAborted();
    if ('args' in handled) return { grant: handled };
    this.end(index, handled);
    return { result: { content: handled.content } };
  }

  end(index: number, result: CallResult): void {
    const call = this.#open.get(index);
    this.#open.delete(index);
    if (!call) return;
    const { agent } = this.#turn;
    this.#toolbox.find(call.name)?.after?.({ turn: this.#turn, index }, result);
    const watch = this.#watches.get(index);
    this.#watches.delete(index);
    const located = this.#located.get(index);
    this.#located.delete(index);
    const watched = watch?.finish?.(result) ?? result;
    writeAnswer(agent, index, call.name, located?.finish(watched) ?? watched);
    watch?.release();
    this.#turn.hooks?.afterCall(call, result);
  }

  async #handle(asked: ToolCall, index: number): Promise<Answer | Grant> {
    const { name, arguments: json } = asked;
    const turn = this.#turn;
    if (this.#crowdedOut) {
      return toolError(
        `${this.#crowdedOut} must be the only call in its reply, so no call of this reply was run. Send them in separate replies.`,
      );
    }
    const { tool, args: typed } = this.#toolbox.check(name, json, this.#isTruncated);
    const located = await locate(turn, tool, typed);
    this.#located.set(index, located);
    const { args } = located;
    const plain = tool.amountsTo?.(args) ?? [];
    const hookAsks = await turn.hooks?.beforeCall(asked, args, plain);
    const confinement = await decide(turn, tool, args, `${name} ${summarizeCall(name, json)}`.trim(), hookAsks);
    const call = { turn, index, maxChars: this.#maxChars };
    if (tool.run) return tool.run(args, call);
    const watch = await (plain.some(isChange) ? guardWrites(plain, call) : tool.watch?.(args, call));
    if (watch) {
      this.#watches.set(index, watch);
      void turn.done.catch(() => {}).then(watch.release);
    }
    const { dir, steps } = turn.agent.record;
    return {
      ...watch?.grant,
      args,
      ...confinement,
      maxChars: this.#maxChars,
      outputPath: outputPath(dir, `${steps}-${index}.txt`),
      ...tool.grant?.(args, call),
    };
  }
}
