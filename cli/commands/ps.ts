import type { Connection } from '../../shared/client/connection.ts';
import { listPages } from '../../shared/client/pages.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { isEndedMember, keepSample, SAMPLED_MEMBERS } from '../../shared/view/swarm.ts';
import { dim } from '../../shared/view/text.ts';
import { agentTable, treeRows } from '../../shared/view/tree.ts';
import { withDaemon } from '../daemon.ts';
import { drained, inform, print, printJsonArray, printTable, warn } from '../terminal/output.ts';

type Records = AsyncIterable<AgentRecord>;

export default function ps({ all, quiet, json }: { all?: boolean; quiet?: boolean; json?: boolean }): Promise<void> {
  return withDaemon(async (daemon) => {
    const records = listRecords(daemon, all, !json);
    if (json) await printJsonArray(inTreeOrder(records));
    else if (quiet) await printIds(inTreeOrder(records));
    else await printTree(records, all);
  });
}

async function* listRecords(daemon: Connection, all: boolean | undefined, withSwarms: boolean): Records {
  for await (const { records, swarms, problems } of listPages(daemon, all)) {
    for (const problem of problems) warn(problem);
    yield* records;
    if (withSwarms) yield* swarms;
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

async function printTree(records: Records, all?: boolean): Promise<void> {
  const held: AgentRecord[] = [];
  const samples = new Map<string, AgentRecord[]>();
  let endedMembers = 0;
  for await (const record of records) {
    if (isEndedMember(record)) {
      keepSample(samples, record);
      endedMembers++;
    } else held.push(record);
  }
  const sampled = [...samples.values()].flat();
  const rows = treeRows([...held, ...sampled]);
  if (rows.length) await printTable(agentTable(rows, Date.now()), { fit: true });
  else inform(all ? 'There are no agents. "agentd run" starts one.' : 'No agent is running. -a shows ended ones too.');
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
