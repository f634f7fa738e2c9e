import type { Command } from 'commander';
import { lazily } from './parts.ts';

const NAME_HELP = 'a server with a url, as `agentd mcp list` names it';

export function addMcpClientCommands(mcp: Command): void {
  mcp
    .command('list')
    .summary("show the MCP servers that agents can use, and each one's tools")
    .description('Connects to each MCP server that a run here would use, and shows its state and tools.')
    .option('--json', 'print the servers, and why files were passed over')
    .action(lazily(() => import('../commands/mcp-list.ts')));

  mcp
    .command('login')
    .summary('log in to an MCP server with OAuth')
    .argument('<name>', NAME_HELP)
    .option('--no-browser', 'only print the address of the page')
    .action(lazily(() => import('../commands/mcp-login.ts')));

  mcp
    .command('logout')
    .summary("delete an MCP server's tokens")
    .argument('<name>', NAME_HELP)
    .action(lazily(() => import('../commands/mcp-logout.ts')));
}
