import type { Connection } from '../../shared/client/connection.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { agentTable, treeRows } from '../../shared/view/tree.ts';
import { withDaemon } from '../daemon.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';
import { printTable } from '../terminal/table.ts';

export default async function ps({ all, quiet, json }: { all?: boolean; quiet?: boolean; json?: boolean }) {
  const rows = treeRows(await withDaemon((daemon) => listAgents(daemon, all)));
  if (json) printJson(rows.map(({ record }) => record));
  else if (quiet) printLines(rows.map(({ record }) => record.id));
  else if (rows.length) await printTable(agentTable(rows, Date.now()), { fit: true });
  else inform(all ? 'There are no agents. "agentd run" starts one.' : 'No agent is running. -a shows ended ones too.');
}

async function listAgents(daemon: Connection, all?: boolean): Promise<AgentRecord[]> {
  const pages: AgentRecord[][] = [];
  let after: string | undefined;
  do {
    const { records, problems, next } = await daemon.request('list', { all, after });
    for (const problem of problems) warn(problem);
    pages.push(records);
    after = next ?? undefined;
  } while (after !== undefined);
  return pages.flat();
}
