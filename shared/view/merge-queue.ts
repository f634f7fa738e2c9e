import { branchName, type QueueEvent } from '../domain/merge-queue.ts';
import type { AgentRecord } from '../domain/record.ts';
import { oneLine } from '../domain/truncate.ts';
import { counted } from './numbers.ts';
import { dim, type Span, toned } from './text.ts';

const LIST_CHARS = 160;

export function queueTally({ queue }: AgentRecord): string {
  if (!queue) return '';
  const { landed, left, waiting, checks, target } = queue;
  return [
    `${landed} of ${landed + left + waiting} landed on ${branchName(target)}`,
    left > 0 && `${left} left`,
    waiting > 0 && landed + left > 0 && `${waiting} waiting`,
    checks > 0 && counted(checks, 'check'),
  ]
    .filter(Boolean)
    .join(', ');
}

export function queueNews(event: Exclude<QueueEvent, { type: 'queue.filled' }>): Span[] {
  switch (event.type) {
    case 'queue.checked': {
      const subject = event.count > 0 ? ` with ${counted(event.count, 'change')}` : ' on the branch by itself';
      return [event.passed ? toned('good', 'check passed') : toned('warn', 'check failed'), subject];
    }
    case 'queue.repairing':
      return [toned('accent', 'sent back '), event.id];
    case 'queue.decided': {
      const { id, label, verdict } = event;
      const who = `${id} ${oneLine(label, LIST_CHARS)}`;
      if (verdict.kind === 'landed')
        return [
          toned('good', 'landed '),
          who,
          dim(verdict.commit ? ` as ${verdict.commit.slice(0, 7)}` : ', with nothing new'),
        ];
      const why = verdict.kind === 'conflict' ? verdict.files.join(', ') : verdict.reason;
      return [toned('bad', `${verdict.kind} `), who, dim(`: ${oneLine(why, LIST_CHARS)}`)];
    }
  }
}
