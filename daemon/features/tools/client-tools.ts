import * as z from 'zod';
import { deferred } from '../../../shared/domain/deferred.ts';
import { toolError, type ToolResult } from '../../../shared/domain/message.ts';
import { unlessAborted } from '../../../shared/domain/unless-aborted.ts';
import type { Peer } from '../../../shared/protocol/peer.ts';
import type { Declaration, LenderApi } from '../../../shared/protocol/program-tools.ts';
import type { Call, Tool, ToolSource } from '../../runtime/tool.ts';
import { fitOutput } from './fit-output.ts';

/** With two underscores, a rule may name a tool that is not known yet. */
const PREFIX = 'program__';
const GONE = 'The program that runs this tool has gone';

export const programTools: ToolSource = ({ setting }) => setting.programTools;

/** The tools that one connection has lent, and their open calls. */
export class Loan {
  tools: Tool[] = [];
  readonly #lender: Pick<Peer<LenderApi>, 'notify'>;
  readonly #gone: AbortSignal;
  readonly #open = new Map<number, (result: ToolResult) => void>();
  #lastCallId = 0;

  constructor(lender: Pick<Peer<LenderApi>, 'notify'>, gone: AbortSignal) {
    this.#lender = lender;
    this.#gone = gone;
    gone.addEventListener('abort', () => {
      for (const settle of this.#open.values())
        settle(toolError(`${GONE}. The call may have done all, part or none of its work. Go on without the tool.`));
    });
  }

  declare(declarations: Declaration[]): void {
    this.tools = declarations.map(({ name, description, parameters, effect }) => {
      const isHarmless = effect === 'none' || effect === 'web';
      return {
        name: PREFIX + name,
        description,
        parameters: z.looseObject({}),
        schema: parameters,
        effect,
        concurrent: isHarmless,
        offer: ({ agent }) => {
          const isReadOnly = agent.lineage.some(({ history }) => history.type.readOnly);
          return this.#gone.aborted || (isReadOnly && !isHarmless) ? null : {};
        },
        run: (args, call) => this.#call(name, args, call),
      };
    });
  }

  settle(callId: number, result: ToolResult): void {
    this.#open.get(callId)?.(result);
  }

  async #call(name: string, args: Record<string, unknown>, call: Call): Promise<ToolResult> {
    const { signal, agent } = call.turn;
    signal.throwIfAborted();
    if (this.#gone.aborted) return toolError(`${GONE}, so the call was not run. Go on without the tool.`);
    const callId = ++this.#lastCallId;
    const answered = deferred<ToolResult>();
    this.#open.set(callId, answered.resolve);
    this.#lender.notify('toolCall', { callId, agentId: agent.id, name, args });
    try {
      const { content, isError } = await unlessAborted(answered.promise, signal);
      return { content: await fitOutput(content || '(no output)', call), isError };
    } finally {
      this.#open.delete(callId);
      if (signal.aborted) this.#lender.notify('toolCancel', { callId });
    }
  }
}
