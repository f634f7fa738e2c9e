import { spawn } from 'node:child_process';
import { trustedEnv, trustedProgram } from '../../shared/node/trusted-programs.ts';
import type { Command } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { McpServerState } from '../../shared/protocol/extensions.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { callDaemon, withDaemon } from '../daemon.ts';
import { inform, print, printJson, printTable, warn } from '../terminal/output.ts';

const NAME_HELP = 'a server with a url, as `agentd mcp list` names it';

export function addMcpClientCommands(mcp: Command): void {
  mcp
    .command('list')
    .summary("show the MCP servers that agents can use, and each one's tools")
    .description('Connects to each MCP server that a run here would use, and shows its state and tools.')
    .option('--json', 'print the servers, and why files were passed over')
    .action(listServers);

  mcp
    .command('login')
    .summary('log in to an MCP server with OAuth')
    .argument('<name>', NAME_HELP)
    .option('--no-browser', 'only print the address of the page')
    .action(login);

  mcp.command('logout').summary("delete an MCP server's tokens").argument('<name>', NAME_HELP).action(logout);
}

const TONES = { ready: 'good', needs_login: 'warn', failed: 'bad', off: 'warn' } as const;

async function listServers({ json }: { json?: boolean }): Promise<void> {
  const survey = await callDaemon('mcpServers', { caller: currentCaller() });
  if (json) return printJson(survey);
  for (const { name, state, source, detail, tools } of survey.servers) {
    print([strong(oneLine(name, 60)), '  ', toned(TONES[state], state.replace('_', ' ')), '  ', dim(source)]);
    if (detail) print(`  ${detail}`);
    if (tools.length) await printTable(tools.map(rowOf), { fit: true });
  }
  for (const problem of survey.problems) warn(problem);
  if (survey.servers.length === 0)
    inform('No MCP servers. Add one to config.toml: [mcp.NAME], with a command or a url.');
}

const rowOf = ({ name, description, readOnly, claimsReadOnly }: McpServerState['tools'][number]): Line[] => [
  `  ${name}`,
  readOnly ? 'read-only' : dim(claimsReadOnly ? 'claims read-only' : ''),
  dim(oneLine(description, 80)),
];

function login(name: string, { browser }: { browser: boolean }): Promise<void> {
  return withDaemon(async (client) => {
    const { url } = await client.request('mcpLogin', { caller: currentCaller(), name });
    inform(`To log in to ${name}, open this page in a browser on this machine:`);
    print(url);
    if (browser && process.stdout.isTTY) openPage(url);
    const { whyNoKeychain } = await client.request('mcpLoggedIn', {});
    inform(`Logged in to ${name}.`);
    if (whyNoKeychain)
      inform(`The keychain cannot be used (${whyNoKeychain}), so the tokens are in a file that only you can read.`);
  });
}

/** Where that fails, the address is on the screen. */
function openPage(url: string): void {
  const env = trustedEnv(process.env);
  spawn(trustedProgram(process.platform === 'darwin' ? 'open' : 'xdg-open', env), [url], {
    env,
    stdio: 'ignore',
    detached: true,
  })
    .on('error', () => {})
    .unref();
}

async function logout(name: string): Promise<void> {
  const { wasLoggedIn } = await callDaemon('mcpLogout', { caller: currentCaller(), name });
  inform(wasLoggedIn ? `Logged out of ${name}: its tokens are deleted here.` : `You were not logged in to ${name}.`);
}
