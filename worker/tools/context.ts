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
  /** Gets the masked end of a foreground command's output, now and then while it runs. */
  reportOutput?: (text: string) => void;
}
