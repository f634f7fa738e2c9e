import { pathToFileURL } from 'node:url';
import type { Command } from 'commander';
import { entryPath } from '../../shared/node/package.ts';
import { addMcpClientCommands } from './mcp-client.ts';
import { lazily } from './parts.ts';

export function addServeCommands(program: Command): void {
  const mcp = program
    .command('mcp')
    .summary('let another agent delegate to agentd')
    .description('Serves the Model Context Protocol on stdin and stdout, for a host that starts it.')
    .action(lazily(() => import(pathToFileURL(entryPath('mcpServer')).href)));
  addMcpClientCommands(mcp);
}
