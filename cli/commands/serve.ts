import { pathToFileURL } from 'node:url';
import { type Command, Option } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { entryPath } from '../../shared/node/package.ts';
import { dim, toned } from '../../shared/view/text.ts';
import { callDaemon } from '../daemon.ts';
import { inform, printJson, printTable } from '../terminal/output.ts';
import {
  agentFileOption,
  duration,
  examples,
  lazily,
  positiveInteger,
  withBudgetOptions,
  withPermissionOptions,
  withRuleOptions,
} from './common.ts';
import { addMcpClientCommands } from './mcp-client.ts';

export function addServeCommands(program: Command): void {
  const mcp = withBudgetOptions(withRuleOptions(program.command('mcp')))
    .summary('let another agent delegate to agentd')
    .description(
      'Serves the Model Context Protocol on stdin and stdout, for a host that starts it. Its model gets the tools ' +
        'Agent, AgentSwarm, TaskList, TaskOutput and TaskStop. The options hold for every agent that it starts.',
    )
    .addOption(new Option('--on-ask <action>', 'when a call needs you; wait by default').choices(['wait', 'deny']))
    .option('--model <name>', 'for types that name none')
    .option('--cwd <folder>', 'where the agents work')
    .addOption(agentFileOption())
    .addOption(
      new Option('--wait <time>', "the longest that a call waits; keep it under the host's timeout")
        .argParser(duration)
        .default(45_000, '45s'),
    )
    .addHelpText('after', examples('mcp', `mcp --allow 'Bash(npm test *)' --wait 10m`))
    .action(lazily(() => import(pathToFileURL(entryPath('mcpServer')).href)));
  addMcpClientCommands(mcp);

  withBudgetOptions(withPermissionOptions(program.command('acp')))
    .summary('let an editor drive agentd')
    .description(
      'Serves the Agent Client Protocol on stdin and stdout, for an editor such as Zed that starts it. ' +
        'The options are those that its sessions begin with.',
    )
    .option('--type <name>', 'the kind of agent, from "agentd types"')
    .option('--model <name>', "an alias from config.toml, or with none there the server's own name")
    .addOption(agentFileOption())
    .action(lazily(() => import(pathToFileURL(entryPath('acp')).href)));

  program
    .command('runner')
    .summary("run another machine's agents here")
    .description(
      'Takes agents that were started with --isolation remote. It needs AGENTD_CLUSTER_TOKEN. SIGTERM or Ctrl-C lets its agents finish, and a second one hands them to other runners.',
    )
    .requiredOption('--redis <url>', "the daemon's Redis or Valkey")
    .option('--name <name>', "its name in records; the default is this machine's")
    .option('--concurrency <n>', 'how many agents work at once; the default is one for each core', positiveInteger)
    .addHelpText('after', examples('runner --redis rediss://queue.example.com --name build-1 --concurrency 8'))
    .action(lazily(() => import(pathToFileURL(entryPath('runner')).href)));

  program.command('runners').summary('list the runners').option('--json', 'print them as JSON').action(runners);
}

async function runners({ json }: { json?: boolean }): Promise<void> {
  const found = (await callDaemon('runners', { caller: currentCaller() })).runners;
  if (json) return printJson(found);
  if (found.length === 0) return inform('There is no runner. "agentd runner --redis URL" starts one.');
  await printTable([
    ['NAME', 'STATE', 'AGENTS', 'CONCURRENCY', 'VERSION'].map((title) => dim(title)),
    ...found.map(({ name, state, agents, concurrency, version }) => [
      name,
      toned(state === 'ready' ? 'good' : 'warn', state),
      `${agents}`,
      `${concurrency}`,
      version,
    ]),
  ]);
}
