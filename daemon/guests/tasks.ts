// What a guest is told of its tasks.
import { readdir } from 'node:fs/promises';
import { setImmediate as yieldToLoop } from 'node:timers/promises';
import { unframed } from '../../shared/domain/notes.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { GuestAnswer } from '../../shared/protocol/mcp-callers.ts';
import { describeSwarm } from '../drivers/swarm/report.ts';
import { describeRecord } from '../features/delegation/tasks.ts';
import { countReturned } from '../runtime/returned.ts';
import { frameResult } from '../runtime/tasks.ts';
import type { Guest } from './guest.ts';

/** A guest's context is unknown, and hosts cut results of some 50 kB. */
const MAX_ANSWER_CHARS = 40_000;
const REQUESTS_TOLD = 5;
const RECORDS_BETWEEN_YIELDS = 100;

const rowOf = (record: AgentRecord): string =>
  `${record.id} (${unframed(record.description)}): ${describeRecord(record)}`;

/** Its result, or how to get that later. */
export async function stateOf(guest: Guest, id: string, waitMs: number | null): Promise<GuestAnswer> {
  const { registry, turns } = guest.services;
  const turn = turns.get(id);
  if (!turn) return reportOf(guest, await registry.record(id));
  const { record } = turn.agent;
  const requests = turn.tree.flatMap(({ agent }) => agent.record.requests).slice(0, REQUESTS_TOLD);
  const content = [
    `task_id: ${id}`,
    `status: ${describeRecord(record)}`,
    `next_step: It goes on in the background, and you are not told when it ends. For its result, call TaskOutput with task_id="${id}" and block=true.`,
  ].join('\n');
  const progress = oneLine([rowOf(record), record.detail].filter(Boolean).join(': '), 300);
  return { content, running: { id, waitMs, progress, requests } };
}

async function reportOf({ services: { registry }, setting }: Guest, record: AgentRecord): Promise<GuestAnswer> {
  const resultChars = Math.min(setting.config.limits.summaryMaxChars, MAX_ANSWER_CHARS);
  const report = record.members
    ? await registry.use(record.id, (swarm) =>
        describeSwarm(registry, swarm, { resultChars, totalChars: MAX_ANSWER_CHARS }),
      )
    : frameResult(record, resultChars);
  await countReturned(registry, record.id, report);
  const merging = report.includes('call MergeChanges')
    ? '\nYou have no MergeChanges tool: run `agentd merge ID` in your shell instead.'
    : '';
  return { content: report + merging, isError: record.status !== 'completed' && record.reason !== 'members' };
}

export async function listTasks(guest: Guest, isActiveOnly: boolean, limit: number): Promise<GuestAnswer> {
  const running = [...guest.services.turns.values()]
    .filter(({ agent, lineage }) => lineage.length === 1 && agent.lineage.at(-1)?.record.guest === guest.folder)
    .map(({ agent }) => agent.record);
  const byId = new Map([...(isActiveOnly ? [] : await sessionsOf(guest)), ...running].map((task) => [task.id, task]));
  const tasks = [...byId.values()].toSorted((a, b) => (b.startedAt ?? '').localeCompare(a.startedAt ?? ''));
  const rows = tasks.slice(0, limit).map(rowOf);
  if (tasks.length > limit) rows.push(`${tasks.length - limit} older ones are not shown.`);
  const none = isActiveOnly ? 'No task is running. active_only=false lists ended ones.' : 'You have started no task.';
  return { content: rows.join('\n') || none };
}

async function sessionsOf({ services: { registry }, folder }: Guest): Promise<AgentRecord[]> {
  const own: AgentRecord[] = [];
  for (const [place, id] of (await readdir(registry.catalog.sessions)).entries()) {
    const record = await registry.record(id).catch(() => undefined);
    if (record?.guest === folder) own.push({ ...record, result: null });
    if ((place + 1) % RECORDS_BETWEEN_YIELDS === 0) await yieldToLoop();
  }
  return own;
}
