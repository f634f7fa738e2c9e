// `/tasks`: the agents, swarms and background commands below the agent.
import { memberPages } from '../../../shared/client/pages.ts';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { effort, statusLabel } from '../../../shared/view/status.ts';
import { GRID_MEMBERS, memberTally, swarmLines, taskOf } from '../../../shared/view/swarm.ts';
import { dim, spansOf, strong, textOf } from '../../../shared/view/text.ts';
import { treeRows, typeLabel } from '../../../shared/view/tree.ts';
import { workflowLines, workflowTally } from '../../../shared/view/workflow.ts';
import { type Chat, notify, show } from './chat.ts';
import { createScrollback, liveLines, finishedLines } from './scrollback.ts';
import type { Session } from './session.ts';

const EARLIER_TASKS = 200;

/** The live feed says nothing of those that ended before the chat was opened. */
export async function loadTasks({ store, conversation }: Session): Promise<void> {
  const unknown = [...conversation.tasks.values()]
    .filter(({ id, kind, within }) => kind !== 'command' && !within && !store.agents.has(id))
    .slice(-EARLIER_TASKS);
  const found = await Promise.allSettled(unknown.map(({ id }) => store.request('show', { id })));
  store.add(found.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : [])));
}

/** Fills in the grids of swarms that began while the chat was not watching. */
export async function loadMembers({ store, id }: Session): Promise<void> {
  for (const swarm of store.agents.descendantsOf(id).filter(isSwarm)) {
    if (!isRunning(swarm) || swarm.members.total > GRID_MEMBERS) continue;
    try {
      for await (const { records } of memberPages(store, swarm.id)) {
        if (records.length === 0) break;
        store.add(records.filter((member) => member.id !== null));
      }
    } catch {
      // A swarm that cannot be read only leaves cells empty.
    }
  }
}

export async function listTasks(chat: Chat): Promise<void> {
  const { store, conversation, id } = chat.session;
  await loadTasks(chat.session);
  const records = store.agents.descendantsOf(id);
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
        hint: `${oneLine(taskOf(record), 40)} · ${isSwarm(record) ? memberTally(record) : workflowTally(record) || effort(record, Date.now())}`,
        words: [record.id],
      })),
      ...commands.map((task) => ({ label: `${task.id} command ${task.status ?? 'running'}`, hint: task.description })),
    ],
    selected: Math.max(
      0,
      rows.findIndex(({ record }) => isRunning(record)),
    ),
    onPick([index = 0]) {
      const row = rows[index];
      if (row) offerActions(chat, row.record);
      else notify(chat, 'A background command is read or stopped by its agent: ask it to. It also ends with the turn.');
    },
  };
}

function offerActions(chat: Chat, record: AgentRecord): void {
  async function kill(): Promise<void> {
    const { killed } = await chat.session.store.request('kill', { ids: [record.id] });
    notify(chat, killed.length ? `Killed ${record.id}.` : `${record.id} had already ended.`);
  }
  chat.menu = {
    title: `${record.id}: ${oneLine(taskOf(record), 100)}`,
    choices: [{ label: 'Read' }, ...(isRunning(record) ? [{ label: 'Kill', hint: 'with all that it started' }] : [])],
    selected: 0,
    onPick: ([index]) => (index ? kill() : read(chat, record.id)),
  };
}

async function read(chat: Chat, id: string): Promise<void> {
  const { store } = chat.session;
  const record = await store.request('show', { id });
  if (isSwarm(record)) return show(chat, swarmLines(record, store.agents, Date.now()));
  if (record.workflow)
    return show(chat, [...workflowLines(record, Date.now()), dim(`For its steps and its log: agentd logs ${id}`)]);
  const scrollback = createScrollback(await store.follow(id));
  store.unfollow(id);
  const lines = [
    ...finishedLines(scrollback, store.agents),
    ...liveLines(scrollback, store.agents, store.agents.outputOf(id)),
  ];
  show(chat, [
    [strong(id), dim(record.kind === 'agent' ? ` · to talk to it: agentd chat ${id}` : '')],
    ...lines.map((line) => [dim('│ '), ...spansOf(line)]),
  ]);
}
