import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { inLanes } from '../../../shared/domain/async.ts';
import { attributes, unframed } from '../../../shared/domain/notes.ts';
import type { MemberRecord } from '../../../shared/domain/swarm.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { descendantPath, resultPath } from '../../../shared/node/home.ts';
import type { Agent } from '../../journal/agent.ts';
import type { Registry } from '../../journal/registry.ts';
import { countReturned, howToMerge } from '../../runtime/tasks.ts';
import type { Reader } from '../../runtime/turn.ts';
import { memberRecord } from './members.ts';
import { rowsOf, thoseThatFit } from './rows.ts';

const JOURNALS_AT_ONCE = 8;

/** The counts, a row for each member in input order, and what to do about those that did not complete. */
export async function reportOnSwarm(registry: Registry, swarm: Agent, reader: Reader): Promise<string> {
  const members: MemberRecord[] = [];
  for (let index = 0; index < swarm.history.roster.total; index++)
    members.push(await memberRecord(registry, swarm, index));
  const count = (status: string) =>
    members.filter((member) => (member.id ? member.status : 'not_started') === status).length;
  const counts = Object.fromEntries(
    ['completed', 'failed', 'killed', 'not_started'].map((name) => [name, count(name)]),
  );
  const opening = `<swarm_result ${attributes({ swarm_id: swarm.id, total: members.length, ...counts })}>`;
  const closing = ['</swarm_result>', ...adviceOn(registry, swarm, members, reader)].join('\n');

  const room = reader.totalChars - opening.length - closing.length - 1;
  const pointer = thoseThatFit(members, room).length < members.length ? [await saveRows(swarm, members, reader)] : [];
  const totalChars = room - pointer.join().length - 1;
  const rows = rowsOf(pointer.length ? thoseThatFit(members, totalChars) : members, { ...reader, totalChars });
  await inLanes(JOURNALS_AT_ONCE, rows, async ({ member: { id }, text }) => id && countReturned(registry, id, text));
  return [opening, ...rows.map(({ text }) => text), closing, ...pointer].join('\n');
}

/** For a reader whose context has no room for a row each. Gives the sentence that says where they are. */
async function saveRows({ record }: Agent, members: MemberRecord[], reader: Reader): Promise<string> {
  const path = resultPath(record.dir);
  const rows = rowsOf(members, { ...reader, totalChars: Infinity });
  const where = await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    .then(() => writeFile(path, rows.map(({ text }) => `${text}\n`).join(''), { mode: 0o600 }))
    .then(
      () => `All are in ${path}: search it, or read it in parts.`,
      () => `\`agentd wait ${record.id}\` prints them all.`,
    );
  return `Rows are left out, since your context has no room for them. ${where}`;
}

function adviceOn({ index }: Registry, { record }: Agent, members: MemberRecord[], reader: Reader): string[] {
  const whole = resultPath(descendantPath(join(index.sessions, record.sessionId), 'agent', 'AGENT_ID'));
  const isStoppedByUser = [record, ...members].some(({ reason }) => reason === 'user');
  const advice = [
    `A row that was cut is whole in ${whole}.`,
    record.reason !== 'members' && record.error && `The swarm was stopped: ${unframed(record.error)}`,
    members.some((member) => member.id !== null && isKept(member.worktree)) &&
      `Where a row names a worktree, that member's changes are there, not in your folder. To bring in those of all that completed, ${howToMerge(record.id, reader)}; for one member's, with its agent_id.`,
    isStoppedByUser &&
      'What the user killed was killed on purpose. Do not restart it or redo its task unless they ask.',
    members.some(({ id, status }) => id && status === 'failed') &&
      'To continue failed members with their context, call AgentSwarm with resume_agent_ids.',
  ];
  return advice.filter((line) => typeof line === 'string');
}
