// The entry of `agentd mcp`.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { VERSION } from '../../shared/node/package.ts';

export default async function serveMcp(): Promise<void> {
  serveStdio(() => new McpServer({ name: 'agentd', version: VERSION }));
}
