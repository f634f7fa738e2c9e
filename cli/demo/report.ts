import type { AgentRecord } from '../../shared/domain/record.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import { formatCount } from '../../shared/view/numbers.ts';
import { dim, strong, toned } from '../../shared/view/text.ts';
import { agentTable, treeRows } from '../../shared/view/tree.ts';
import { EXIT } from '../exit-codes.ts';
import { printLines, printTable } from '../terminal/output.ts';

export interface Kill {
  id: string;
  took: string;
  /** The runaway's live processes, before the kill and once it had returned. */
  before: number[];
  left: number[];
}

/** Prints what the tour showed, and gives the exit code. */
export async function reportTour(root: AgentRecord, records: AgentRecord[], kill: Kill): Promise<number> {
  printLines(['', strong("The root agent's answer (scripted model, real findings)"), root.result ?? root.error ?? '']);
  printLines(['', strong('agentd ps -a')]);
  await printTable(agentTable(treeRows(records), Date.now()), { fit: true });

  const explorers = records.filter(({ type }) => type === 'explore');
  const sum = (count: (record: AgentRecord) => number) =>
    formatCount(explorers.reduce((total, record) => total + count(record), 0));
  const consumed = sum(({ usage }) => totalTokens(usage));
  const verdict = kill.left.length
    ? toned('bad', `${kill.left.length} still alive: ${kill.left.join(', ')}.`)
    : toned('good', 'no process is left.');
  printLines([
    '',
    `The explorers used about ${consumed} tokens; their parent had to read ${sum((r) => r.returnedTokens)}.`,
    [`Killing ${kill.id} took ${kill.took}. It had ${kill.before.length} stubborn processes, and `, verdict],
    '',
    dim('For a real model, set OPENAI_BASE_URL, OPENAI_API_KEY and AGENTD_MODEL,'),
    dim('or for Claude, ANTHROPIC_API_KEY and AGENTD_MODEL,'),
    dim('then: agentd run "your task"   (in a clone: npm start -- "your task")'),
  ]);
  return root.status === 'completed' && kill.left.length === 0 ? EXIT.ok : EXIT.failed;
}
