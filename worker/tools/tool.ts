import type { ToolResult } from '../../shared/domain/message.ts';
import type { Reach } from '../../shared/protocol/link.ts';
import type { Commands } from '../commands/commands.ts';

export interface ToolContext {
  cwd: string;
  /** The most characters that the result may have, notes included. It is small when the context is nearly full. */
  maxChars: number;
  /** Where output that is too long for the context goes. Its folder may not exist yet. */
  outputPath: string;
  /** Set by the daemon for a command that is to run in the background. */
  taskId?: string;
  /** Set by the daemon: the stamp of the file that passed the conflict check, or null if there was none. */
  checked?: string | null;
  /** The program and arguments that confine a command, which follows them. */
  sandbox?: string[];
  /** Added to a command's environment. */
  env?: Record<string, string>;
  /** Regular expressions for the resolved paths that a search must not show. */
  hidden?: string[];
  reach?: Reach;
  commands: Commands;
  signal: AbortSignal;
}

/** The daemon has checked `args`. What a tool throws becomes an error result. */
export type Tool<Args> = (args: Args, context: ToolContext) => Promise<ToolResult>;

/** The most characters of a command's or a search's output that go to the model. */
export const outputAllowance = (context: ToolContext): number => Math.min(30_000, context.maxChars);
