import { type AgentRecord, isRunning } from '../../shared/domain/record.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import type { Entry } from '../../shared/view/conversation.ts';
import { detailRows } from '../../shared/view/details.ts';
import { formatCount } from '../../shared/view/numbers.ts';
import { statusLabel, turnTime } from '../../shared/view/status.ts';
import { taskOf } from '../../shared/view/swarm.ts';
import { type Line, plainText } from '../../shared/view/text.ts';
import { typeLabel } from '../../shared/view/tree.ts';

/** The parts of a document, in the order in which they are asked for. */
export interface Format {
  begin(title: string): string;
  contentsRow(id: string, depth: number, cells: Line[]): string;
  endContents: string;
  heading(id: string, title: string, facts: Line[][]): string;
  entry(entry: Entry): string;
  end: string;
}

export const COLUMNS = ['Agent', 'Type', 'Status', 'Time', 'Tokens', 'Task'];

/** These would mean nothing to a reader elsewhere. */
const LOCAL_FACTS = [
  'Agent',
  'Swarm',
  'Workflow',
  'Shell',
  'Script',
  'Output',
  'Retry',
  'Task',
  'Runs in',
  'Worktree',
  'Files',
  'Follow',
  'Resume',
  'Results',
];

export const cellsOf = (record: AgentRecord, now: number): Line[] => [
  typeLabel(record),
  statusLabel(record),
  turnTime(record, now),
  formatCount(totalTokens(record.treeUsage)),
  taskOf(record),
];

export const factsOf = (record: AgentRecord, now: number): Line[][] => [
  ...detailRows(record, now).filter(([label = '']) => !LOCAL_FACTS.includes(plainText(label))),
  ...(isRunning(record) ? [['Incomplete', 'It was still running when this was written.']] : []),
];
