// An ended agent's result, as the model that started it reads it.
import { relative } from 'node:path';
import { describeCheck } from '../../../shared/domain/check.ts';
import { attributes, unframed } from '../../../shared/domain/notes.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { cutMiddle } from '../../../shared/domain/truncate.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { resultPath } from '../../../shared/node/home.ts';
import { howToMerge, listFiles, roomForResult } from '../../runtime/tasks.ts';
import type { Reader } from '../../runtime/turn.ts';

export function reportOnAgent(record: AgentRecord, reader: Reader): string {
  const { id, type, status, reason, result, partial } = record;
  return [
    `<agent_result ${attributes({ agent_id: id, type, status, reason, partial })}>`,
    cutMiddle(unframed(result ?? '(nothing)'), roomForResult(reader), resultPath(record.dir)),
    '</agent_result>',
    ...(record.verified?.passed
      ? [`agentd checked its work, which passed: ${unframed(describeCheck(record.verified))}`]
      : []),
    ...record.notes.map(unframed),
    ...adviceOnWorktree(record, reader),
    adviceOn(record),
  ].join('\n');
}

function adviceOnWorktree({ id, worktree, changedFiles = [] }: AgentRecord, reader: Reader): string[] {
  if (!isKept(worktree)) return [];
  const files = listFiles(changedFiles.map((path) => relative(worktree.root, path)));
  return [
    `Its changes${files && ` (${files})`} are in the worktree ${worktree.root}, not in your folder. To bring them in, ${howToMerge(id, reader)}.`,
  ];
}

function adviceOn({ id, status, reason, error, partial }: AgentRecord): string {
  // Not an order: a small model would obey it, and start the finished work again.
  if (status === 'completed') return `It has finished. (For further work, it keeps its context under resume="${id}".)`;
  if (reason === 'user')
    return 'The user killed this agent on purpose. Do not restart it or redo its task unless they ask; go on with the rest.';
  const caveat = partial ? ' The text above is only what it had so far.' : '';
  return `${unframed(error ?? '')}${caveat} To continue it, call Agent with resume="${id}"; or do the task another way.`;
}
