import type { Command } from 'commander';
import { agentFileOption, examples, ID_HELP, lazily } from './parts.ts';

export function addInspectCommands(program: Command): void {
  program
    .command('ps')
    .summary('list running agents as a tree')
    .description(
      "Lists agents as a tree, with what each is doing or why it ended. Tokens include an agent's subagents.",
    )
    .option('-a, --all', 'include ended agents')
    .option('-q, --quiet', 'print only ids')
    .option('--json', 'print an array of records')
    .addHelpText('after', examples('ps', `ps -a --json | jq '.[] | select(.status == "failed").id'`))
    .action(lazily(() => import('../commands/ps.ts')));

  program
    .command('top')
    .summary('watch and steer every agent, live')
    .description(
      'Shows every agent as a live tree, with CPU and memory. Keys read a transcript, kill, pause, message and approve; ? lists them. ' +
        'Quitting leaves the work running.',
    )
    .option('-a, --all', 'include ended agents')
    .action(lazily(() => import('../commands/top.ts')));

  program
    .command('show')
    .summary("show an agent's state, cost and result")
    .description("Shows an agent's state, tokens, cost, todos and result, and what delegating to it saved.")
    .argument('<id>', ID_HELP)
    .option('--json', 'print the record')
    .addHelpText('after', examples('show a3f9', 'show a3f9 --json | jq .treeUsage'))
    .action(lazily(() => import('../commands/show.ts')));

  program
    .command('logs')
    .summary("print an agent's transcript")
    .description("Prints an agent's transcript, with the first lines of each tool result.")
    .argument('<id>', ID_HELP)
    .option('-f, --follow', 'go on until the agent ends; Ctrl-C leaves it running')
    .option('--full', 'include whole calls and results, reasoning and the system prompt')
    .option('--json', 'print one event a line')
    .addHelpText('after', examples('logs -f a3f9', 'logs --full a3f9 | less'))
    .action(lazily(() => import('../commands/logs.ts')));

  program
    .command('types')
    .summary('list the kinds of agent')
    .description('Lists the agent types that are visible from this folder, with their tools.')
    .addOption(agentFileOption())
    .option('--json', 'print an array of types')
    .action(lazily(() => import('../commands/types.ts')));
}
