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
