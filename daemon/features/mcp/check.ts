// For `agentd doctor`, which has no daemon: it starts the servers itself, under a mark and a janitor of its own.
import { currentTick } from '../../../shared/node/processes/table.ts';
import { drawMarkVariable } from '../../../shared/node/secrets.ts';
import type { Caller } from '../../../shared/protocol/api.ts';
import type { McpSurvey } from '../../../shared/protocol/extensions.ts';
import { startJanitor } from '../../machine/janitor.ts';
import { Pool } from './pool.ts';
import { mayHaveServers } from './server.ts';
import { mcpContextOf, survey } from './survey.ts';

/** `agentd doctor` gives all its checks one minute. */
const LONGEST_WAIT_MS = 30_000;

export async function surveyWithoutDaemon(home: string, caller: Caller): Promise<McpSurvey> {
  const context = await mcpContextOf(home, caller);
  if (!mayHaveServers(context)) return { servers: [], problems: [] };
  for (const settings of context.config.mcp.values())
    settings.startupTimeoutMs = Math.min(settings.startupTimeoutMs, LONGEST_WAIT_MS);
  const markVariable = drawMarkVariable();
  const janitor = startJanitor(home, { markVariable, since: currentTick() });
  const pool = new Pool({ home, markVariable });
  try {
    return await survey(context, pool);
  } finally {
    await pool.close();
    await janitor.dismiss();
  }
}
