// Every call that is denied passes through here, so that its result and the records say so.
import { AgentdError } from '../../shared/domain/errors.ts';
import { type ToolResult, toolError } from '../../shared/domain/message.ts';
import type { DeniedCall } from '../../shared/domain/request.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Turn } from './turn.ts';

/** The most that a record lists. */
const MAX_DENIED = 50;
const SUMMARY_CHARS = 200;
const MAX_RULES_CHARS = 1000;

/** A refusal, in words for the model. */
export class Denial extends AgentdError {
  /** What the person who denied it said. */
  readonly reason: string | undefined;

  constructor(message: string, reason?: string) {
    super('refused', message);
    this.reason = reason;
  }
}

type Facts = Pick<DeniedCall, 'tool' | 'summary' | 'by'> & { rules?: string[]; reason?: string };

/** Lists the call in the agent's record and in those above it, and gives the error to throw. */
export function deny(turn: Turn, { tool, summary, by, rules = [], reason }: Facts, message: string): Denial {
  const { mask } = turn.run.secrets.masker;
  const call: DeniedCall = {
    agentId: turn.agent.id,
    tool,
    summary: oneLine(mask(summary), SUMMARY_CHARS),
    by,
    // Part of a rule would allow nothing.
    rules: rules.join('').length < MAX_RULES_CHARS ? rules.map((rule) => mask(rule)) : [],
  };
  // A swarm's members are often denied the same thing, which must not crowd out the rest.
  const isSame = (other: DeniedCall) => other.summary === call.summary && other.by === by;
  for (const { agent, signal } of turn.lineage) {
    const listed = agent.record.denied ?? [];
    if (!signal.aborted && listed.length < MAX_DENIED && !listed.some(isSame))
      agent.write({ type: 'call.denied', call });
  }
  return new Denial(message, reason);
}

/** The result of a call that never reached its tool. */
export const resultOfError = (error: AgentdError): ToolResult => ({
  ...toolError(error.message),
  ...(error instanceof Denial && { isDenied: true }),
});
