// The status line, the line about what the agent is doing, and the todos.
import { isRunning, type Todo } from '../../../shared/domain/record.ts';
import { oneLine, tail } from '../../../shared/domain/truncate.ts';
import { totalTokens } from '../../../shared/domain/usage.ts';
import { type Measure, widthOf } from '../../../shared/view/columns.ts';
import { counted, formatCost, formatCount, formatPercent } from '../../../shared/view/numbers.ts';
import { spinnerAt, statusLabel, turnTime } from '../../../shared/view/status.ts';
import { dim, type Line, type Span, strong, toned } from '../../../shared/view/text.ts';
import type { Chat } from './chat.ts';
import { recordOf, type Session, settingsOf } from './session.ts';

const TODOS_SHOWN = 5;
const THOUGHT_CHARS = 40;

/** What matters most comes first, and in a narrow window the rest is left out. */
export function statusLine(session: Session, width: number, measure: Measure): Span[] {
  const { options, preview } = session;
  const record = recordOf(session);
  const { mode, planMode, swarmMode } = settingsOf(session);
  const model = record?.model ?? preview?.model ?? '';
  const next = options.model && options.model !== model ? ` → ${options.model}` : '';
  const used = record?.contextTokens ?? 0;
  // An external agent's is not known.
  const size = preview?.contextWindow ?? 0;
  const isCrowded = size > 0 && used > 0.7 * size;
  const context = size > 0 ? `${formatPercent(used, size)} of ${formatCount(size)}` : formatCount(used);
  const cost = record?.treeCost ?? null;
  const parts = [
    toned(mode === 'yolo' ? 'warn' : 'strong', mode),
    planMode && toned('accent', 'plan'),
    swarmMode && toned('accent', 'swarm'),
    session.fork && toned('accent', session.fork.before ? 'rewound' : 'fork'),
    record?.worktree?.state === 'unmerged' && toned('warn', 'unmerged'),
    oneLine(model, 32) + next,
    toned(isCrowded ? 'warn' : 'dim', `context ${context}`),
    record && dim(cost === null ? counted(totalTokens(record.treeUsage), 'token') : `cost ${formatCost(cost)}`),
    record && dim(record.id),
  ].flatMap((part) => (part ? [dim(' · '), part] : []));
  const line = ['  ', ...parts.slice(1)];
  while (line.length > 2 && widthOf(line, measure) > width) line.length -= 2;
  return line;
}

export function activityLines({ session, isCompacting }: Chat, now: number): Line[] {
  const { store, conversation } = session;
  const record = recordOf(session);
  const spinner = toned('accent', `${spinnerAt(now)} `);
  const unheard = conversation.inbox.length;
  if (store.outage) return [toned('warn', store.outage)];
  if (!record || !isRunning(record)) {
    if (isCompacting) return [[spinner, 'compacting']];
    return unheard ? [toned('warn', `It stopped before it read ${counted(unheard, 'message')}. Enter goes on.`)] : [];
  }
  const thought = conversation.draft.text ? '' : tail(conversation.draft.thinking, THOUGHT_CHARS);
  const detail = ['tool', 'approval'].includes(record.activity ?? '') ? '' : (record.detail ?? thought);
  const parts = [
    turnTime(record, now),
    'Esc interrupts',
    unheard > 0 && record.activity !== 'queued' && `${counted(unheard, 'message')} for its next step`,
    oneLine(detail, 200),
  ];
  return [[spinner, statusLabel(record), dim(` ${parts.filter(Boolean).join(' · ')}`)]];
}

/** From just before the first that is not done. A list that is all done takes no room. */
export function todoLines(todos: Todo[]): Line[] {
  const open = todos.findIndex(({ status }) => status !== 'done');
  if (open < 0) return [];
  const first = Math.max(0, Math.min(open - 1, todos.length - TODOS_SHOWN));
  const lines = todos.slice(first, first + TODOS_SHOWN).map(({ status, title }): Line => {
    if (status === 'in_progress') return [toned('accent', '  [>] '), strong(title)];
    return status === 'done' ? dim(`  [x] ${title}`) : `  [ ] ${title}`;
  });
  const done = todos.filter(({ status }) => status === 'done').length;
  return todos.length > TODOS_SHOWN ? [...lines, dim(`  ${done} of ${todos.length} done`)] : lines;
}
