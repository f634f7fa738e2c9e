import { AgentdError } from '../../shared/domain/errors.ts';
import { counted } from '../../shared/view/numbers.ts';
import { ask } from '../daemon.ts';
import { inform, printLines } from '../terminal/output.ts';

export default async function kill(ids: string[], { all = false, force }: { all?: boolean; force?: boolean }) {
  if (all === ids.length > 0) throw new AgentdError('usage', 'Name the agents to kill or give --all, but not both.');
  const { killed } = await ask('kill', { ids: all ? 'all' : ids, force });
  printLines(killed);
  inform(killed.length ? `Killed ${counted(killed.length, 'agent')}.` : 'Nothing was running, so nothing changed.');
}
