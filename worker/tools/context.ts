import type { Masker } from '../../shared/node/masking/masker.ts';
import type { Grant } from '../../shared/protocol/link.ts';
import type { Commands } from '../commands/commands.ts';

export interface ToolContext extends Omit<Grant, 'args'> {
  cwd: string;
  commands: Commands;
  masker: Masker;
  signal: AbortSignal;
  /** It is a command of agentd's own, and no call of the model's. */
  isOwn?: boolean;
}
