import { readdir } from 'node:fs/promises';
import { type Client, connectIfRunning } from '../../shared/client/connect.ts';
import { listPages } from '../../shared/client/pages.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import type { Request } from '../../shared/domain/request.ts';
import { kindOfId } from '../../shared/domain/ids.ts';
import { homeOf, indexPath } from '../../shared/node/home.ts';
import { statusLabel } from '../../shared/view/status.ts';
import { taskOf } from '../../shared/view/swarm.ts';
import { textOf } from '../../shared/view/text.ts';
import { typeLabel } from '../../shared/view/tree.ts';
import type { Candidate, Position } from './position.ts';

const MOST_ENDED = 1000;
/** Describing an ended agent means reading its files. */
const MOST_DESCRIBED = 200;

interface Wanted {
  running?: (record: AgentRecord) => boolean;
  ended?: (id: string) => boolean;
  requests?: (request: Request) => boolean;
}

const any = () => true;
const isAgent = (id: string) => kindOfId(id) === 'agent';
const AGENTS: Wanted = { running: ({ id }) => isAgent(id), ended: isAgent };

/** A command that is not named here takes any node. */
const WANTED: Record<string, Wanted> = {
  kill: { running: any },
  approvals: { running: any },
  send: { running: AGENTS.running },
  pause: { running: ({ activity }) => activity !== 'paused' },
  unpause: { running: ({ activity }) => activity === 'paused' },
  resume: { ended: (id) => kindOfId(id) !== 'shell' },
  rm: { ended: any },
  merge: { ended: (id) => !['merge', 'shell'].includes(kindOfId(id)) },
  undo: { ended: any },
  redo: { ended: any },
  fork: AGENTS,
  chat: AGENTS,
  worktree: AGENTS,
  approve: { requests: ({ kind }) => kind !== 'question' },
  deny: { requests: any },
  answer: { requests: ({ kind }) => kind === 'question' },
};

/** The ids that the command can take. With no daemon, every agent has ended. */
export async function idsAt({ command, prefix, operands }: Position): Promise<Candidate[]> {
  const wanted = WANTED[command.name()] ?? { running: any, ended: any };
  const fits = (id: string) => id.startsWith(prefix) && !operands.includes(id);
  const home = homeOf(process.env);
  const daemon = await connectIfRunning(home);
  try {
    if (wanted.requests) {
      const { requests = [] } = (await daemon?.request('approvals', {})) ?? {};
      return requests
        .filter(wanted.requests)
        .map(({ id, agentId, summary }) => ({ value: id, about: `${agentId}: ${summary}` }));
    }
    const running: AgentRecord[] = [];
    if (daemon) for await (const { swarms, records } of listPages(daemon)) running.push(...swarms, ...records);
    const live = new Set(running.map(({ id }) => id));
    const stored = wanted.ended ? await readdir(indexPath(home)).catch(() => []) : [];
    const ended = stored.filter((id) => fits(id) && !live.has(id) && wanted.ended?.(id));
    return [
      ...running.filter((record) => fits(record.id) && wanted.running?.(record)).map(described),
      ...(await endedCandidates(ended, daemon)),
    ];
  } finally {
    daemon?.close();
  }
}

async function endedCandidates(ids: string[], daemon: Client | null): Promise<Candidate[]> {
  if (!daemon || ids.length > MOST_DESCRIBED) {
    // With the first and the last, a shell fills in no more than all of them share. Members crowd out no swarm or workflow.
    const sorted = ids.toSorted();
    const groups = sorted.filter((id) => ['swarm', 'workflow'].includes(kindOfId(id)));
    const kept = [...new Set([...sorted.slice(0, 1), ...sorted.slice(-1), ...groups, ...sorted])].slice(0, MOST_ENDED);
    return kept.sort().map((value) => ({ value, about: '' }));
  }
  const records = await Promise.all(ids.map((id) => daemon.request('show', { id }).catch(() => [])));
  return records
    .flat()
    .toSorted((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt))
    .map(described);
}

const described = (record: AgentRecord): Candidate => ({
  value: record.id,
  about: `${typeLabel(record)}, ${textOf(statusLabel(record))}: ${taskOf(record)}`,
});
