// The MCP servers that an editor names for a session. This process runs them, and provides their tools as client tools.
import type { McpServer } from '@agentclientprotocol/sdk';
import { Client } from '@modelcontextprotocol/client';
import { getDefaultEnvironment, StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { trustedEnv } from '../../shared/node/trusted-programs.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Tool } from '../../shared/library/types.ts';
import { VERSION } from '../../shared/node/package.ts';
import { declaration, MAX_TOOLS } from '../../shared/protocol/client-tools.ts';
import { compileSchema } from '../../shared/domain/result-schema.ts';

const START_TIMEOUT_MS = 30_000;
const CALL_TIMEOUT_MS = 600_000;

export interface EditorTools {
  tools: Tool[];
  /** A server that fails costs only its own tools. */
  problems: string[];
  close(): Promise<unknown>;
}

export async function startServers(servers: McpServer[], cwd: string): Promise<EditorTools> {
  const problems: string[] = [];
  const started = servers.map((server) => ({ server, client: new Client({ name: 'agentd', version: VERSION }) }));
  const lists = await Promise.all(
    started.map(({ server, client }) =>
      toolsOf(server, client, cwd).catch(async (error) => {
        problems.push(`The MCP server "${server.name}" is left out: ${oneLine(messageOf(error), 300)}`);
        await client.close();
        return [];
      }),
    ),
  );
  const all = lists.flat();
  const tools = [...new Map(all.map((tool) => [tool.name, tool])).values()].slice(0, MAX_TOOLS);
  if (tools.length < all.length)
    problems.push(`${all.length - tools.length} MCP tools are left out: at most ${MAX_TOOLS} with distinct names fit.`);
  return { tools, problems, close: () => Promise.allSettled(started.map(({ client }) => client.close())) };
}

async function toolsOf(server: McpServer, client: Client, cwd: string): Promise<Tool[]> {
  if (!('command' in server)) throw new Error('only stdio servers can come from an editor. Name it in config.toml.');
  const given = Object.fromEntries(server.env.map(({ name, value }) => [name, value]));
  const env = { ...trustedEnv(getDefaultEnvironment()), ...given };
  const starting = { timeout: START_TIMEOUT_MS };
  await client.connect(new StdioClientTransport({ command: server.command, args: server.args, env, cwd }), starting);

  return (await client.listTools(undefined, starting)).tools.map(({ name, description, inputSchema }) => {
    // Checked here, where a fault is still this server's alone.
    compileSchema(inputSchema);
    const declared = declaration.parse({
      name: `${server.name}__${name}`.replace(/[^\w-]/g, '_').slice(-55),
      description: description || name,
      parameters: inputSchema,
    });
    return {
      ...declared,
      async run(args, { signal }) {
        const { content, isError } = await client.callTool(
          { name, arguments: args },
          { signal, timeout: CALL_TIMEOUT_MS },
        );
        const text = content.map((part) => (part.type === 'text' ? part.text : `[${part.type} left out]`)).join('\n');
        if (isError) throw new Error(text);
        return text;
      },
    };
  });
}
