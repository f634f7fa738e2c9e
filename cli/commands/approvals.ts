import { requestLines } from '../../shared/view/requests.ts';
import { dim } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { inform, printJson, printLines } from '../terminal/output.ts';

export default async function approvals(id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const { requests } = await ask('approvals', { id });
  if (json) return printJson(requests);
  if (requests.length === 0) return inform('Nothing is waiting for you.');
  printLines(requests.flatMap((request) => [...requestLines(request), '']));
  inform(dim('agentd approve ID [--always], agentd deny ID [REASON], or for a question agentd answer ID TEXT'));
}
