// `/tasks`: the agents, swarms and background commands below the agent.
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { effort, statusLabel } from '../../../shared/view/status.ts';
import { memberTally, taskOf } from '../../../shared/view/swarm.ts';
import { descendantsOf, swarmLines } from '../../../shared/view/tasks.ts';
import { dim, spansOf, strong, textOf } from '../../../shared/view/text.ts';
import { treeRows, typeLabel } from '../../../shared/view/tree.ts';
import { type Chat, notify, show } from './chat.ts';
import { createScrollback, liveLines, settledLines } from './scrollback.ts';
import type { Session } from './session.ts';

const EARLIER_TASKS = 200;

/** The live feed says nothing of those that ended before the chat was opened. */
export async function learnTasks({ mirror, conversation }: Session): Promise<void> {
  const unknown = [...conversation.tasks.values()]
    .filter(({ id, kind, within }) => kind !== 'command' && !within && !mirror.board.has(id))
    .slice(-EARLIER_TASKS);
  const found = await Promise.allSettled(unknown.map(({ id }) => mirror.request('show', { id })));
  mirror.learn(found.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : [])));
}

export async function listTasks(chat: Chat): Promise<void> {
  const { mirror, conversation, id } = chat.session;
  await learnTasks(chat.session);
  const records = [...descendantsOf(mirror.board, id ?? '').values()].map(({ record }) => record);
  // They would bury those that need a look.
  const isDoneMember = ({ swarmId, status }: AgentRecord) => swarmId !== null && status === 'completed';
  const rows = [
    ...treeRows(records.filter((record) => !isDoneMember(record))),
    ...treeRows(records.filter(isDoneMember)),
  ];
  const commands = [...conversation.tasks.values()].filter(({ kind }) => kind === 'command');
  if (rows.length + commands.length === 0) return notify(chat, 'It has started no tasks.');
  chat.menu = {
    title: 'Tasks',
    choices: [
      ...rows.map(({ record, branch }) => ({
        label: `${branch}${record.id} ${typeLabel(record)} ${textOf(statusLabel(record))}`,
        hint: `${oneLine(taskOf(record), 40)} · ${isSwarm(record) ? memberTally(record) : effort(record, Date.now())}`,
        words: [record.id],
      })),
      ...commands.map((task) => ({ label: `${task.id} command ${task.status ?? 'running'}`, hint: task.description })),
    ],
    selected: Math.max(
      0,
      rows.findIndex(({ record }) => isRunning(record)),
    ),
    onPick([place = 0]) {
      const row = rows[place];
      if (row) offerActions(chat, row.record);
      else notify(chat, 'A background command is read or stopped by its agent: ask it to. It also ends with the turn.');
    },
  };
}

function offerActions(chat: Chat, record: AgentRecord): void {
  async function kill(): Promise<void> {
    const { killed } = await chat.session.mirror.request('kill', { ids: [record.id] });
    notify(chat, killed.length ? `Killed ${record.id}.` : `${record.id} had already ended.`);
  }
  chat.menu = {
    title: `${record.id}: ${oneLine(taskOf(record), 100)}`,
    choices: [{ label: 'Read' }, ...(isRunning(record) ? [{ label: 'Kill', hint: 'with all that it started' }] : [])],
    selected: 0,
    onPick: ([place]) => (place ? kill() : read(chat, record.id)),
  };
}

async function read(chat: Chat, id: string): Promise<void> {
  const { mirror } = chat.session;
  const record = await mirror.request('show', { id });
  if (isSwarm(record)) return show(chat, swarmLines(record, mirror.board, Date.now()));
  const scrollback = createScrollback(await mirror.follow(id));
  mirror.unfollow(id);
  const lines = [...settledLines(scrollback, mirror.board), ...liveLines(scrollback, mirror.board)];
  show(chat, [
    [strong(id), dim(` · to talk to it: agentd chat ${id}`)],
    ...lines.map((line) => [dim('│ '), ...spansOf(line)]),
  ]);
}
