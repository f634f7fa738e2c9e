// Another product's model as the caller of the delegation tools. It is known by its folder, which outlasts its host and
// the daemon. What it starts is the root of a session, and no call waits: `agentd mcp` asks again.
import { readdir } from 'node:fs/promises';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import type { AgentRecord } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { yielding } from '../../../shared/node/yielding.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import type { Registry } from '../../journal/registry.ts';
import { isOpenToModels } from '../../runtime/external.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import { reportOnNode } from '../../runtime/tasks.ts';
import type { Services, Turn } from '../../runtime/turn.ts';
import { canDelegate, type DelegationResult, describeRecord, type Parent } from './parent.ts';

/** The caller's context is unknown, and hosts cut results of some 50 kB. */
const MAX_RESULT_CHARS = 40_000;
const REQUESTS_TOLD = 5;

/** `options` are what its user chose. Their `model` stands for a parent's. */
export function mcpParent(services: Services, run: RunContext, folder: string, options: RunOptions): Parent {
  const { registry, turns } = services;
  const {
    mode = run.config.permissions.mode,
    allow,
    deny,
    onAsk,
    model,
    agentFiles,
    budgetTokens,
    budgetCost,
  } = options;
  const permissions = { mode, allow, deny, onAsk };
  const resultChars = Math.min(run.config.limits.summaryMaxChars, MAX_RESULT_CHARS);

  /** A person's own agents are out of its reach. */
  async function ownTask(id: string): Promise<AgentRecord> {
    const record = registry.index.has(id.trim()) && (await registry.record(id.trim()));
    if (record && (await registry.record(record.sessionId)).guest === folder) return record;
    throw new AgentdError(
      'unknown',
      `You have no task "${oneLine(id, 40)}". TaskList with active_only=false lists yours.`,
    );
  }

  async function stateOf(id: string, waitMs: number | null): Promise<DelegationResult> {
    const turn = turns.get(id);
    if (turn) return progressOf(turn, waitMs);
    return reportOnNode(services, id, { resultChars, totalChars: MAX_RESULT_CHARS, mergesInShell: true });
  }

  return {
    services,
    run,
    mcpFolder: folder,
    defaults: { cwd: folder, agentFiles, model, budgetTokens, budgetCost, ...permissions },
    types: [...run.types.values()].filter((type) => !canDelegate(type) && isOpenToModels(run, type)),
    permissions,
    canUseBackground: true,
    isNotified: false,
    maxChars: MAX_RESULT_CHARS,

    async taskIds(isActiveOnly) {
      const running = [...turns.values()]
        .filter((turn) => turn.top === turn && turn.agent.lineage.at(-1)?.record.guest === folder)
        .map(({ agent }) => agent.record);
      const tasks = [...running, ...(isActiveOnly ? [] : await sessionsIn(registry, folder))];
      return [
        ...new Set(tasks.toSorted((a, b) => (b.startedAt ?? '').localeCompare(a.startedAt ?? '')).map(({ id }) => id)),
      ];
    },

    describe: async (id) => rowOf(await registry.record(id)),

    async ownAgent(id) {
      const record = await ownTask(id);
      if (record.kind === 'agent') return record;
      throw new AgentdError(
        'usage',
        `${record.id} is a swarm. To continue its members, call AgentSwarm with resume_agent_ids.`,
      );
    },

    resultFor: (child, isInBackground) => stateOf(child.agent.id, isInBackground ? 0 : null),
    output: async (id, waitMs) => stateOf((await ownTask(id)).id, waitMs),

    async stop(id, outcome) {
      const turn = turns.get((await ownTask(id)).id);
      turn?.stop(outcome);
      await turn?.done;
    },
  };
}

const rowOf = (record: AgentRecord): string =>
  `${record.id} (${unframed(record.description)}): ${describeRecord(record)}`;

function progressOf({ agent: { id, record }, tree }: Turn, waitMs: number | null): DelegationResult {
  const requests = tree.flatMap(({ agent }) => agent.record.requests).slice(0, REQUESTS_TOLD);
  const content = [
    `task_id: ${id}`,
    `status: ${describeRecord(record)}`,
    `next_step: It goes on in the background, and you are not told when it ends. For its result, call TaskOutput with task_id="${id}" and block=true.`,
  ].join('\n');
  const progress = oneLine([rowOf(record), record.detail].filter(Boolean).join(': '), 300);
  return { content, running: { id, waitMs, progress, requests } };
}

async function sessionsIn(registry: Registry, folder: string): Promise<Pick<AgentRecord, 'id' | 'startedAt'>[]> {
  const own = [];
  for await (const id of yielding(await readdir(registry.index.sessions))) {
    const record = await registry.record(id).catch(() => undefined);
    if (record?.guest === folder) own.push({ id, startedAt: record.startedAt });
  }
  return own;
}
