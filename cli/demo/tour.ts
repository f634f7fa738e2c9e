import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../shared/client/connect.ts';
import type { Connection } from '../../shared/client/connection.ts';
import { formatDuration } from '../../shared/domain/duration.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { totalTokens } from '../../shared/domain/usage.ts';
import type { Caller } from '../../shared/protocol/api.ts';
import { formatCount } from '../../shared/view/numbers.ts';
import { strong, toned } from '../../shared/view/text.ts';
import { treeRows } from '../../shared/view/tree.ts';
import { agentTable } from '../commands/ps-table.ts';
import { type Progress, showProgress } from '../attach/progress.ts';
import { EXIT } from '../exit-codes.ts';
import { printLines, printTable } from '../terminal/output.ts';
import { type Runaway, RUNAWAY_PROCESSES } from './runaway.ts';
import { ROOT_TASK } from './script.ts';

/** In a huge folder a search may take longer than the whole demo should. */
const SEARCH_MS = 5000;
const RUNAWAY_SHOWN_MS = 1000;
const TOUR_TIMEOUT_MS = 45_000;
const POLL_MS = 100;

/** Runs the root agent through one client, while a second one plays the person at another terminal. */
export async function tour(caller: Caller, runaway: Runaway, signal: AbortSignal): Promise<number> {
  const first = await connect(caller.env);
  const second = await connect(caller.env);
  const progress = await showProgress(first);
  const hangUp = () => [first, second].map((client) => client.close());
  signal.addEventListener('abort', hangUp);
  try {
    signal.throwIfAborted();
    const options = { mode: 'yolo', timeoutMs: TOUR_TIMEOUT_MS } as const;
    const { id } = await first.request('run', { caller, options, prompt: ROOT_TASK, watch: true });
    const kill = await killRunaway(second, await awaitRunaway(second, id, runaway), runaway, progress);
    const root = await first.request('wait', { id });
    const { records } = await first.request('list', { all: true });
    progress.close();
    return await reportTour(root, records, kill);
  } finally {
    progress.close();
    hangUp();
  }
}

async function awaitRunaway(daemon: Connection, rootId: string, runaway: Runaway): Promise<AgentRecord> {
  /** When each call was first seen. What a slow machine spends between calls is no reason to kill. */
  const seenAt = new Map<string, number>();
  function isLate({ id, type, steps, activity }: AgentRecord): boolean {
    if (type !== 'explore' || activity !== 'tool') return false;
    const call = `${id} ${steps}`;
    const since = seenAt.get(call) ?? performance.now();
    seenAt.set(call, since);
    return performance.now() - since > SEARCH_MS;
  }

  for (;;) {
    const { records } = await daemon.request('list', {});
    if (records.length === 0) {
      const { error } = await daemon.request('show', { id: rootId });
      const cause = error ?? 'the runaway did not start';
      throw new AgentdError('internal', `The demo ended early: ${cause}\n"agentd doctor" checks the set-up.`);
    }
    const coder = records.find(({ type }) => type === 'coder');
    if (coder && runaway.livePids().length === RUNAWAY_PROCESSES) return coder;
    const late = records.filter(isLate);
    if (late.length) await daemon.request('kill', { ids: late.map(({ id }) => id), force: true });
    await sleep(POLL_MS);
  }
}

async function killRunaway(
  daemon: Connection,
  { id }: AgentRecord,
  runaway: Runaway,
  progress: Progress,
): Promise<Kill> {
  const log = (text: string) => progress.log([toned('warn', 'second client'.padEnd(18)), text]);
  const before = runaway.livePids();
  log(`sees ${before.length} runaway processes: ${before.join(', ')}`);
  await sleep(RUNAWAY_SHOWN_MS);
  log(`agentd kill ${id}  (SIGTERM, then SIGKILL after 2s)`);
  const startedAt = performance.now();
  await daemon.request('kill', { ids: [id] });
  return { id, took: formatDuration(performance.now() - startedAt), before, left: runaway.livePids() };
}

interface Kill {
  id: string;
  took: string;
  /** The runaway's live processes, before the kill and once it had returned. */
  before: number[];
  left: number[];
}

/** Prints what the tour showed, and gives the exit code. */
async function reportTour(root: AgentRecord, records: AgentRecord[], kill: Kill): Promise<number> {
  printLines(['', strong("The root agent's answer (scripted model, real findings)"), root.result ?? root.error ?? '']);
  printLines(['', strong('agentd ps -a')]);
  await printTable(agentTable(treeRows(records), Date.now(), { width: process.stdout.columns }), { fit: true });

  const explorers = records.filter(({ type }) => type === 'explore');
  const sum = (count: (record: AgentRecord) => number) =>
    formatCount(explorers.reduce((total, record) => total + count(record), 0));
  const consumed = sum(({ usage }) => totalTokens(usage));
  const verdict = kill.left.length
    ? toned('bad', `${kill.left.length} still alive: ${kill.left.join(', ')}.`)
    : toned('good', 'no process is left.');
  printLines([
    '',
    `The explorers used about ${consumed} tokens; their parent had to read ${sum((r) => r.returnedTokens)}.`,
    [`Killing ${kill.id} took ${kill.took}. It had ${kill.before.length} stubborn processes, and `, verdict],
  ]);
  return root.status === 'completed' && kill.left.length === 0 ? EXIT.ok : EXIT.failed;
}
