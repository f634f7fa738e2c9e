import { setMaxListeners } from 'node:events';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Caller } from '../../../shared/protocol/api.ts';
import type { McpServerState, McpSurvey } from '../../../shared/protocol/extensions.ts';
import { loadConfig } from '../../config/load.ts';
import { sourcesOf } from '../../config/sources.ts';
import { covers, effectOf } from './access.ts';
import { declarationsAt, isEnabled } from './declarations.ts';
import { byOfferedName, claudesName } from './names.ts';
import type { Pool } from './pool.ts';
import { type McpContext, type ServerDeclaration, serverOf } from './server.ts';

export async function mcpContextOf(home: string, { cwd, env }: Caller): Promise<McpContext> {
  const [config, sources] = await Promise.all([loadConfig(home, env), sourcesOf(home, cwd, env.HOME)]);
  return { config, sources, env };
}

/** Connects to every server, as a root agent's run in this folder would. */
export async function survey(context: McpContext, pool: Pool): Promise<McpSurvey> {
  const { servers, problems, untrusted } = await declarationsAt(context);
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const states = await Promise.all(servers.map((server) => stateOf(server, context, pool, done.signal)));
  done.abort();
  return { servers: states, problems: untrusted ? [...problems, untrusted] : problems };
}

async function stateOf(
  declared: ServerDeclaration,
  context: McpContext,
  pool: Pool,
  until: AbortSignal,
): Promise<McpServerState> {
  const known = { name: declared.name, source: declared.source, tools: [], detail: null };
  if (!isEnabled(declared)) return { ...known, state: 'off' };
  try {
    const server = serverOf(declared, context);
    const listing = await (await pool.borrow(server, until)).refreshList(server);
    const tools = [...byOfferedName(server.name, listing.tools)]
      .filter(([name, tool]) => !covers(context.config.disabledTools, name, claudesName(declared, tool.name)))
      .map(([name, tool]) => ({
        name,
        description: oneLine(tool.description ?? '', 200),
        readOnly: effectOf(server, tool) !== 'unknown',
        claimsReadOnly: tool.annotations?.readOnlyHint === true,
      }));
    const detail = listing.unusable.length ? `Left out: ${oneLine(listing.unusable.join('; '), 600)}.` : null;
    return { ...known, state: 'ready', tools, detail };
  } catch (error) {
    const needsLogin = error instanceof AgentdError && error.code === 'refused';
    return { ...known, state: needsLogin ? 'needs_login' : 'failed', detail: messageOf(error) };
  }
}
