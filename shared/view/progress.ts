import type { AgentEvent } from '../domain/events.ts';
import { type AgentRecord, isRunning } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { oneLine } from '../domain/truncate.ts';
import { effort, statusLabel } from './status.ts';
import { memberTally, taskOf } from './swarm.ts';
import { dim, type Span, strong, toned } from './text.ts';
import { typeLabel } from './tree.ts';

const NOTE_CHARS = 160;
const NAME_CHARS = 64;

/** The line of a running log for an event that took an agent from `before` to `after`, if it deserves one. */
export function progressLine(event: AgentEvent, before: AgentRecord | undefined, after: AgentRecord): Span[] | null {
  const wasRunning = before !== undefined && isRunning(before);
  // Of a swarm's many members, only the end is news.
  if (after.swarmId !== null && (isRunning(after) || !wasRunning)) return null;
  const news = wasRunning === isRunning(after) ? stepNews(event) : statusNews(after);
  return news && [dim(`${after.id} ${oneLine(typeLabel(after), NAME_CHARS).padEnd(7)} `), ...news];
}

function statusNews(record: AgentRecord): Span[] {
  if (isRunning(record)) return [toned('accent', 'started '), note(record.description)];
  if (isSwarm(record)) return [statusLabel(record), `: ${memberTally(record)}`];
  const task = record.swarmId === null ? '' : `${taskOf(record)} `;
  // A root's error is the outcome of the run, which is reported in full.
  const error = record.parentId && record.error ? `: ${note(record.error)}` : '';
  return [task, statusLabel(record), dim(` after ${effort(record, Date.now())}`), error];
}

function stepNews(event: AgentEvent): Span[] | null {
  switch (event.type) {
    case 'call.started':
      return [strong(oneLine(event.name, NAME_CHARS)), ` ${note(event.summary)}`];
    case 'message.assistant': {
      const { content, calls } = event.message;
      const isRemark = event.spend && calls.length > 0 && content.trim() !== '';
      return isRemark ? [note(content)] : null;
    }
    case 'message.tool': {
      const { name, content, isError } = event.message;
      // A subagent's failure has a line of its own.
      if (!isError || event.reports?.length) return null;
      return [toned('bad', `${oneLine(name, NAME_CHARS)} failed `), dim(note(content))];
    }
    case 'retry':
      return [toned('warn', 'retrying '), note(event.reason)];
    case 'context.compacted':
      return [dim('replaced its older steps by a summary')];
    default:
      return null;
  }
}

const note = (text: string): string => oneLine(text, NOTE_CHARS);
