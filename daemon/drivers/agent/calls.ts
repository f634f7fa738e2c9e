import { AgentdError } from '../../../shared/domain/errors.ts';
import { type AssistantMessage, type ToolCall, toolError } from '../../../shared/domain/message.ts';
import type { CallResult, DaemonLink, Grant, Reply } from '../../../shared/protocol/link.ts';
import { summarizeCall } from '../../../shared/view/call-summary.ts';
import type { ReportingResult } from '../../journal/history.ts';
import { type CallGate, gateOf } from '../../runtime/call-gate.ts';
import { resultOfError } from '../../runtime/denials.ts';
import { roomOf } from '../../runtime/model.ts';
import { outputPathOf } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { locate } from './locate.ts';
import type { Toolbox } from './toolbox.ts';

const SMALLEST_RESULT_CHARS = 400;

/** The calls of a turn's latest reply. Each passes through here on its way to a tool, and gets exactly one result. */
export class Calls {
  readonly #turn: Turn;
  readonly #toolbox: Toolbox;
  readonly #open = new Map<number, ToolCall>();
  readonly #gate: CallGate;
  #isTruncated = false;
  #maxChars = 0;
  /** The tool that should have been alone in this reply. */
  #crowdedOut: string | undefined;

  constructor(turn: Turn, toolbox: Toolbox) {
    this.#turn = turn;
    this.#toolbox = toolbox;
    this.#gate = gateOf(turn);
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
      if (error instanceof AgentdError) return resultOfError(error);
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
    this.#open.delete(index);
    this.#gate.end(index, result, (shown) => this.#turn.agent.writeResult(index, asked.name, shown));
  }

  /** Checks a call's arguments, and takes it to the gate. */
  async #handle(
    { id, name, arguments: json }: ToolCall,
    index: number,
    summary: string,
  ): Promise<ReportingResult | Grant> {
    const [turn, maxChars] = [this.#turn, this.#maxChars];
    if (this.#crowdedOut) {
      return toolError(
        `${this.#crowdedOut} must be the only call in its reply, so no call of this reply was run. Send them in separate replies.`,
      );
    }
    const { tool, args: typed } = this.#toolbox.check(name, json, this.#isTruncated);
    const { args, finish } = await locate(turn, this.#gate.sandbox, tool, typed);
    const call = { id, name, index, args, access: tool.access?.(args) ?? [] };
    const outputPath = outputPathOf({ turn, index, maxChars });
    return this.#gate.begin({ tool, call, summary, finish, maxChars, outputPath });
  }
}
