import type { Connection } from '../../shared/client/connection.ts';
import { listPages } from '../../shared/client/pages.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { isSwarm } from '../../shared/domain/swarm.ts';
import { isEndedMember, keepSample, SAMPLED_MEMBERS } from '../../shared/view/swarm.ts';
import { dim } from '../../shared/view/text.ts';
import { treeRows } from '../../shared/view/tree.ts';
import { isUnmerged } from '../../shared/view/work-state.ts';
import { withDaemon } from '../daemon.ts';
import { drained, inform, print, printJsonArray, printTable, warn } from '../terminal/output.ts';
import { type Filters, hasFilter, matcherOf } from './ps-filter.ts';
import { agentTable } from './ps-table.ts';

const NO_MATCH = 'No agent matches. "agentd ps -a" lists all.';
const NO_AGENTS = 'There are no agents. "agentd run" starts one.';
const NONE_RUNS = 'No agent is running. -a shows ended ones too.';

type Records = AsyncIterable<AgentRecord>;

export default function ps(flags: Filters & { all?: boolean; quiet?: boolean; json?: boolean }): Promise<void> {
  const { quiet, json } = flags;
  const all = flags.all || hasFilter(flags);
  return withDaemon(async (daemon) => {
    const matches = await matcherOf(flags, async function* () {
      for await (const { records, swarms } of listPages(daemon, true)) yield* [...records, ...swarms];
    });
    const records = listRecords(daemon, all, (record) => matches(record) && !(json && isSwarm(record)));
    if (json) await printJsonArray(inTreeOrder(records));
    else if (quiet) await printIds(inTreeOrder(records));
    else await printTree(records, hasFilter(flags) ? NO_MATCH : all ? NO_AGENTS : NONE_RUNS);
  });
}

async function* listRecords(daemon: Connection, all: boolean, isWanted: (record: AgentRecord) => boolean): Records {
  for await (const { records, swarms, problems } of listPages(daemon, all)) {
    for (const problem of problems) warn(problem);
    yield* [...records, ...swarms].filter(isWanted);
  }
}

/** The ended members of a root swarm come first and out of order, since there may be too many to hold. */
async function* inTreeOrder(records: Records): Records {
  const held: AgentRecord[] = [];
  for await (const record of records) {
    if (isEndedMember(record) && record.parentId === null) yield record;
    else held.push(record);
  }
  yield* treeRows(held).map(({ record }) => record);
}

async function printIds(records: Records): Promise<void> {
  for await (const { id } of records) {
    print(id);
    await drained();
  }
}

async function printTree(records: Records, whenEmpty: string): Promise<void> {
  const held: AgentRecord[] = [];
  const samples = new Map<string, AgentRecord[]>();
  const unmerged = new Map<string | null, number>();
  let endedMembers = 0;
  for await (const record of records) {
    if (isUnmerged(record)) unmerged.set(record.swarmId, (unmerged.get(record.swarmId) ?? 0) + 1);
    if (isEndedMember(record)) {
      keepSample(samples, record);
      endedMembers++;
    } else held.push(record);
  }
  const sampled = [...samples.values()].flat();
  const rows = treeRows([...held, ...sampled]);
  if (rows.length)
    await printTable(agentTable(rows, Date.now(), { width: process.stdout.columns, unmerged }), { fit: true });
  else inform(whenEmpty);
  if (endedMembers > sampled.length) {
    const advice =
      '"agentd wait SWARM" prints every result, "agentd logs WORKFLOW" every step, and -q or --json lists all.';
    inform(
      dim(
        `A swarm or a phase shows ${SAMPLED_MEMBERS} ended members, so ${endedMembers - sampled.length} are left out. ${advice}`,
      ),
    );
  }
}
