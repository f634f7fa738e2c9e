import { stripVTControlCharacters } from 'node:util';
import type { DurableEvent } from '../../../../shared/domain/events.ts';
import { head, oneLine } from '../../../../shared/domain/truncate.ts';
import { journalPath } from '../../../../shared/node/home.ts';
import type { Agent } from '../../../journal/agent.ts';
import { readLines } from '../../../journal/line-file.ts';

const SUBJECT_CHARS = 72;
const BODY_CHARS = 4000;

/** Its task is the subject, since a task is already an order, and its report is the body. */
export async function commitMessage({ record, history }: Agent, mask: (text: string) => string): Promise<string> {
  const plain = (text: string) => stripVTControlCharacters(mask(text)).replace(/[^\P{Cc}\n\t]/gu, '');
  const task = plain(history.prompts[0] ?? record.description).trim();
  // A swarm's members share their template, so only the item tells their commits apart. A parent names a child's task.
  const label = record.swarmId || record.parentId ? plain(record.description) : '';
  const body = plain(await firstReport(record.dir)).trim();
  const paragraphs = [
    subjectOf(task, label, record.swarmId !== null),
    body.length > BODY_CHARS ? `${head(body, BODY_CHARS)}…` : body,
    `Agent: ${record.id} (${oneLine(plain(record.model || record.type), 100)})`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

export function subjectOf(task: string, label: string, isItem: boolean): string {
  const sentence = /^.*?(?=[.!?:](?:\s|$)|$)/m.exec(head(task, 1000))?.[0] ?? '';
  const short = oneLine(sentence, SUBJECT_CHARS);
  if (!label || short.includes(label)) return short || 'Changes by an agent';
  if (!isItem) return oneLine(label, SUBJECT_CHARS);
  return oneLine(`${oneLine(label, SUBJECT_CHARS - 20)}: ${sentence}`, SUBJECT_CHARS);
}

/** Later ones are about a follow-up or a repair. An answer that is data makes no prose. */
async function firstReport(dir: string): Promise<string> {
  let report: string | undefined;
  await readLines<DurableEvent>(journalPath(dir), (event) => {
    if (event.type === 'turn.ended' && event.outcome.status === 'completed')
      report ??= 'data' in event.outcome ? '' : (event.result ?? '');
  });
  return report ?? '';
}
