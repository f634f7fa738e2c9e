// For `agentd doctor`, which has no daemon: it starts the servers itself, under a mark and a janitor of its own.
import { randomBytes } from 'node:crypto';
import type { McpSurvey } from '../../../shared/domain/mcp.ts';
import { MARK_PREFIX } from '../../../shared/domain/process-scope.ts';
import { currentTick } from '../../../shared/node/processes/table.ts';
import type { Caller } from '../../../shared/protocol/api.ts';
import { startJanitor } from '../../machine/janitor.ts';
import { Pool } from './pool.ts';
import { mayHaveServers } from './server.ts';
import { mcpContextOf, survey } from './survey.ts';

/** The command gives all its checks a minute. */
const LONGEST_WAIT_MS = 30_000;

export async function surveyAlone(home: string, caller: Caller): Promise<McpSurvey> {
  const context = await mcpContextOf(home, caller);
  if (!mayHaveServers(context)) return { servers: [], problems: [] };
  for (const settings of context.config.mcp.values())
    settings.startupTimeoutMs = Math.min(settings.startupTimeoutMs, LONGEST_WAIT_MS);
  const markVariable = MARK_PREFIX + randomBytes(8).toString('hex').toUpperCase();
  const janitor = startJanitor(home, { markVariable, since: currentTick() });
  const pool = new Pool({ home, markVariable });
  try {
    return await survey(context, pool);
  } finally {
    await pool.close();
    await janitor.dismiss();
  }
}
