import type { ToolResult } from '../../shared/domain/message.ts';
import type { Grant } from '../../shared/protocol/link.ts';
import type { Commands } from '../commands/commands.ts';

export interface ToolContext extends Omit<Grant, 'args'> {
  cwd: string;
  commands: Commands;
  signal: AbortSignal;
}

/** The daemon has checked `args`. What a tool throws becomes an error result. */
export type Tool<Args> = (args: Args, context: ToolContext) => Promise<ToolResult>;

/** The most characters of a command's or a search's output that go to the model. */
export const outputAllowance = (context: ToolContext): number => Math.min(30_000, context.maxChars);
