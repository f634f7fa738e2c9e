// The entry of `agentd mcp`.
import { resolve } from 'node:path';
import { CLIENT_CAPABILITIES_META_KEY, type ClientCapabilities, Server, type Tool } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { currentCaller } from '../../shared/client/caller.ts';
import { MARK_PREFIX } from '../../shared/domain/process-scope.ts';
import { VERSION } from '../../shared/node/package.ts';
import type { RunOptions } from '../../shared/protocol/api.ts';
import { withDaemon } from '../daemon.ts';
import { inform, warn } from '../terminal/output.ts';
import { callTool, type McpCaller } from './call.ts';

const INSTRUCTIONS =
  'agentd runs subagents in this project, each with a context of its own, which the user can watch, kill and resume. Work that takes long returns a task_id and goes on in the background: collect it with TaskOutput.';

const READING_TOOLS = ['TaskList', 'TaskOutput'];

interface Flags
  extends Pick<RunOptions, 'cwd' | 'model' | 'mode' | 'allow' | 'deny' | 'onAsk' | 'budgetTokens' | 'budgetCost'> {
  agentFile?: string[];
  wait: number;
}

export default async function serveMcp({ cwd, agentFile, wait, ...others }: Flags): Promise<void> {
  if (process.stdin.isTTY) inform('This speaks MCP on stdin and stdout, for a host that starts it. Ctrl-D ends it.');
  const caller: McpCaller = {
    common: { caller: currentCaller(), options: { ...others, cwd: cwd && resolve(cwd), agentFiles: agentFile } },
    waitMs: wait,
    hasLeft: () => !process.stdin.readable || !process.stdout.writable,
    reported: new Set(),
  };
  serveStdio(() => createServer(caller), { onerror: (error) => warn(error.message) });
}

function createServer(caller: McpCaller): Server {
  const server = new Server(
    { name: 'agentd', version: VERSION },
    // A task may need any number of approvals. `--wait` is what limits a call.
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS, inputRequired: { maxRounds: 1000 } },
  );

  // agentd itself may start this server from `.mcp.json`. Its agents get no tools, and must delegate in their own tree.
  if (Object.keys(process.env).some((name) => name.startsWith(MARK_PREFIX))) {
    server.setRequestHandler('tools/list', () => ({ tools: [] }));
    return server;
  }

  server.setRequestHandler('tools/list', async () => {
    const { tools } = await withDaemon((daemon) => daemon.request('guestTools', caller.common));
    return {
      tools: tools.map(({ name, description, parameters }) => ({
        name,
        description,
        inputSchema: parameters as Tool['inputSchema'],
        annotations: { readOnlyHint: READING_TOOLS.includes(name) },
      })),
    };
  });

  server.setRequestHandler('tools/call', ({ params }, { mcpReq }) => {
    const envelope = mcpReq.envelope as Record<string, ClientCapabilities> | undefined;
    const { elicitation } = envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {};
    const hasForms = Boolean(elicitation && (elicitation.form || !elicitation.url));
    return callTool(caller, { name: params.name, args: params.arguments ?? {}, hasForms, context: mcpReq });
  });
  return server;
}
