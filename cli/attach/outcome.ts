import type { AgentRecord } from '../../shared/domain/record.ts';
import { isKept } from '../../shared/domain/workspace.ts';
import { statusLabel } from '../../shared/view/status.ts';
import { dim } from '../../shared/view/text.ts';
import { exitCodeOfAgent } from '../exit-codes.ts';
import { inform, printAnswer, printJson, warn } from '../terminal/output.ts';

/** Prints an ended agent's answer or record, says what went wrong if anything did, and gives the exit code. */
export function reportOutcome(record: AgentRecord, json = false): number {
  const { id, status, result, error } = record;
  if (json) printJson(record);
  else if (result) {
    if (process.stdout.isTTY && process.stderr.isTTY) inform('');
    printAnswer(result);
  }
  for (const note of record.notes) inform([dim('note: '), note]);
  if (!json && isKept(record.worktree)) inform(mergeHint(id));
  if (record.partial) warn('The result is partial: it is what the agent had when it was stopped.');
  if (status !== 'completed') {
    inform([`${id} `, statusLabel(record), `: ${error ?? 'Its last turn could not start, and was rolled back.'}`]);
    inform(dim(`To continue: agentd resume ${id}`));
  }
  return exitCodeOfAgent(record);
}

export const mergeHint = (id: string): string =>
  `The changes are not in your checkout yet. To see them: agentd diff ${id}. To bring them in: agentd merge ${id}`;
