import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { unframed } from '../../../shared/domain/notes.ts';
import type { MemberRecord } from '../../../shared/domain/swarm.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { adviceOnWorktrees } from '../../features/worktrees/advice.ts';
import type { Agent } from '../../journal/agent.ts';
import { resultPath } from '../../journal/agent-files.ts';
import type { Registry } from '../../journal/registry.ts';
import { attributes } from '../../runtime/attributes.ts';
import { type Allowance, countReturned } from '../../runtime/returned.ts';
import { memberRecord } from './members.ts';
import { rowsOf, thoseThatFit } from './rows.ts';

/** The counts, a row for each member in input order, and what to do about those that did not complete. */
export async function describeSwarm(registry: Registry, swarm: Agent, allowance: Allowance): Promise<string> {
  const members: MemberRecord[] = [];
  for (let index = 0; index < swarm.history.roster.total; index++)
    members.push(await memberRecord(registry, swarm, index));
  const count = (status: string) =>
    members.filter((member) => (member.id ? member.status : 'not_started') === status).length;
  const counts = Object.fromEntries(
    ['completed', 'failed', 'killed', 'not_started'].map((name) => [name, count(name)]),
  );
  const opening = `<swarm_result ${attributes({ swarm_id: swarm.id, total: members.length, ...counts })}>`;
  const closing = ['</swarm_result>', ...adviceOn(registry, swarm, members)].join('\n');

  const room = allowance.totalChars - opening.length - closing.length - 1;
  const pointer =
    thoseThatFit(members, room).length < members.length ? [await saveRows(swarm, members, allowance)] : [];
  const totalChars = room - pointer.join().length - 1;
  const rows = rowsOf(pointer.length ? thoseThatFit(members, totalChars) : members, { ...allowance, totalChars });
  for (const { member, text } of rows) if (member.id) await countReturned(registry, member.id, text);
  return [opening, ...rows.map(({ text }) => text), closing, ...pointer].join('\n');
}

/** For a reader whose context has no room for a row each. Gives the sentence that says where they are. */
async function saveRows({ record }: Agent, members: MemberRecord[], allowance: Allowance): Promise<string> {
  const path = resultPath(record.dir);
  const rows = rowsOf(members, { ...allowance, totalChars: Infinity });
  const where = await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    .then(() => writeFile(path, rows.map(({ text }) => `${text}\n`).join(''), { mode: 0o600 }))
    .then(
      () => `All are in ${path}: search it, or read it in parts.`,
      () => `\`agentd wait ${record.id}\` prints them all.`,
    );
  return `Rows are left out, since your context has no room for them. ${where}`;
}

function adviceOn({ catalog }: Registry, { record }: Agent, members: MemberRecord[]): string[] {
  const whole = resultPath(join(catalog.sessions, record.sessionId, 'subagents', 'AGENT_ID'));
  const isStoppedByUser = [record, ...members].some(({ reason }) => reason === 'user');
  const advice = [
    `A row that was cut is whole in ${whole}.`,
    record.reason !== 'members' && record.error && `The swarm was stopped: ${unframed(record.error)}`,
    members.some((member) => member.id !== null && isKept(member.worktree)) && adviceOnWorktrees(record.id),
    isStoppedByUser &&
      'What the user killed was killed on purpose. Do not restart it or redo its task unless they ask.',
    members.some(({ id, status }) => id && status === 'failed') &&
      'To continue failed members with their context, call AgentSwarm with resume_agent_ids.',
  ];
  return advice.filter((line) => typeof line === 'string');
}
