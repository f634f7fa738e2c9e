import { CHECK_OUTPUT, describeCheck } from '../domain/check.ts';
import { formatDuration } from '../domain/duration.ts';
import { type AgentRecord, isRunning, type Todo } from '../domain/record.ts';
import { isSwarm } from '../domain/swarm.ts';
import { totalTokens } from '../domain/usage.ts';
import { isKept } from '../domain/workspace.ts';
import { queueTally } from './merge-queue.ts';
import { deniedLines } from './denials.ts';
import { counted, formatCount, formatPercent, formatUsage } from './numbers.ts';
import { statusLabel, turnTime } from './status.ts';
import { memberTally, taskOf } from './swarm.ts';
import { dim, type Line } from './text.ts';
import { allSteps, phaseLines, phaseName, replayedNote, stepTally, wayOn } from './workflow.ts';

const FILES_SHOWN = 20;
const KIND_NAMES = { agent: 'Agent', swarm: 'Swarm', merge: 'Merge', workflow: 'Workflow', shell: 'Shell' };
const TODO_MARKS: Record<Todo['status'], string> = { pending: '[ ]', in_progress: '[>]', done: '[x]' };

/** An agent's record as rows of a label and a value, leaving out what does not apply to it. */
export function detailRows(record: AgentRecord, now: number): Line[][] {
  const isAgent = record.kind === 'agent';
  const hasDescendants = isAgent && totalTokens(record.treeUsage) > totalTokens(record.usage);
  const rows: [string, Line | null | undefined | false][] = [
    [KIND_NAMES[record.kind], record.type === record.kind && !isAgent ? record.id : `${record.id} (${record.type})`],
    ['Task', record.description],
    ['Parent', record.parentId],
    ['Member of', record.swarmId && record.swarmId + (record.item === undefined ? '' : `, as ${taskOf(record)}`)],
    ['Phase', record.phase && phaseName(record.phase)],
    ['Works in', record.worksIn && `the worktree of ${record.worksIn}`],
    ['Fork of', record.forkOf],
    ['Status', [statusLabel(record), record.detail ? `: ${record.detail}` : '']],
    ['Members', isSwarm(record) && memberTally(record)],
    ['Queue', queueTally(record)],
    ...workflowRows(record),
    ['Swarm mode', record.swarmMode],
    ['Error', record.error],
    ...checkRows(record),
    ['Model', record.model],
    [
      'Runs in',
      `${record.cwd} (${record.mode} mode, ${record.isolation}${record.pid ? ` ${record.pid}` : ''}${record.runner ? ` on ${record.runner}` : ''})`,
    ],
    ['Started', record.startedAt],
    ['Time', turnTime(record, now) + timeLeft(record, now)],
    ['Steps', isAgent && `${record.steps}, with ${counted(record.contextTokens, 'token')} in the context`],
    [
      'Tokens',
      record.kind !== 'shell' &&
        (isAgent ? formatUsage(record.usage, record.cost) : formatUsage(record.treeUsage, record.treeCost)),
    ],
    ['Whole tree', hasDescendants && formatUsage(record.treeUsage, record.treeCost)],
    ['Delegation', record.returnedTokens > 0 && delegation(record)],
    ...record.todos.map(({ status, title }, index): [string, Line] => [
      index ? '' : 'Todos',
      `${TODO_MARKS[status]} ${title}`,
    ]),
    ...record.notes.map((note, index): [string, Line] => [index ? '' : 'Notes', note]),
    ...deniedLines(record).map((line, index): [string, Line] => [index ? '' : 'Denied', line]),
    ['Contacted', record.hosts?.contacted.join(', ')],
    ['Refused', record.hosts?.refused.join(', ')],
    ...(record.queue ? [] : changeRows(record)),
    ['Script', record.workflow && `${record.dir}/output/script.js`],
    ['Output', record.kind === 'shell' && `${record.dir}/output/output.log`],
    ['Files', record.dir],
    ...nextSteps(record),
  ];
  return rows.flatMap(([label, value]) => (value ? [[dim(label), value]] : []));
}

function workflowRows({ workflow }: AgentRecord): [string, Line][] {
  if (!workflow) return [];
  return [
    [
      'Steps',
      stepTally(allSteps(workflow)) + (workflow.replayed ? `; ${replayedNote(workflow.replayed)} in this turn` : ''),
    ],
    ...phaseLines(workflow).map((line, index): [string, Line] => [index ? '' : 'Phases', line]),
  ];
}

function nextSteps(record: AgentRecord): [string, Line | false][] {
  if (isRunning(record)) return [['Follow', `agentd wait ${record.id}`]];
  if (record.queue)
    return [
      ['Results', `agentd wait ${record.id}`],
      ['Undo', record.queue.landed > 0 && `agentd undo ${record.id}`],
      ['Resume', record.status !== 'completed' && `agentd resume ${record.id}`],
    ];
  if (record.kind === 'shell') return [];
  if (record.workflow)
    return [
      ['Resume', wayOn(record) ?? false],
      ['Retry', allSteps(record.workflow).failed > 0 && `agentd resume ${record.id} --retry`],
    ];
  if (!isSwarm(record)) return [['Resume', `agentd resume ${record.id} [PROMPT]`]];
  return [
    ['Results', `agentd wait ${record.id}`],
    ['Resume', record.members.completed < record.members.total && `agentd resume ${record.id}`],
  ];
}

function checkRows({ verified, dir, workflow }: AgentRecord): [string, Line | false][] {
  if (!verified) return [];
  const { command, passed, tries } = verified;
  const state = tries === 0 ? 'not run' : `${passed ? 'passed' : 'not passed'} after ${counted(tries, 'try', 'tries')}`;
  return [
    ['Check', `${describeCheck(verified)}: ${state}`],
    // A workflow's check is a command of its own.
    ['Its output', !workflow && command !== null && tries > 0 && `${dir}/output/${CHECK_OUTPUT}`],
  ];
}

const timeLeft = ({ deadlineAt }: AgentRecord, now: number): string =>
  deadlineAt ? `, times out in ${formatDuration(Math.max(0, Date.parse(deadlineAt) - now))}` : '';

function delegation({ treeUsage, returnedTokens }: AgentRecord): string {
  const consumed = totalTokens(treeUsage);
  const share = consumed > 0 ? ` (${formatPercent(returnedTokens, consumed)})` : '';
  return `consumed ${counted(consumed, 'token')}, its parent received about ${formatCount(returnedTokens)}${share}`;
}

/** Rows of a label and a value on an agent's worktree and changed files. */
function changeRows({ id, cwd, worktree, changedFiles = [] }: AgentRecord): [string, string][] {
  const folder = `${worktree?.root ?? cwd}/`;
  const names = changedFiles
    .slice(0, FILES_SHOWN)
    .map((path) => (path.startsWith(folder) ? path.slice(folder.length) : path));
  if (changedFiles.length > FILES_SHOWN) names.push(`and more: agentd diff ${id}`);
  const rows = names.map((name, index): [string, string] => [index ? '' : 'Changed', name]);
  if (!worktree) return rows;
  const state = isKept(worktree)
    ? `${worktree.root}, not merged: agentd merge ${id}`
    : `${worktree.state}, and removed`;
  return [['Worktree', state], ...rows];
}
