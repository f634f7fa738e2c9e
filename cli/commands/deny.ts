import { ask } from '../daemon.ts';
import { inform } from '../terminal/output.ts';

export default async function deny(id: string, words: string[], flags: { reason?: string }): Promise<void> {
  const reason = flags.reason ?? (words.join(' ') || undefined);
  const { agentId, summary } = await ask('decide', { id, decision: { verdict: 'denied', reason } });
  inform(`Denied for ${agentId}: ${summary}`);
}
