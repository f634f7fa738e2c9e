import { type Command, Option } from 'commander';
import { ISOLATIONS, MODES } from '../../shared/domain/record.ts';
import { duration, examples, ID_HELP, lazily, positiveInteger } from './parts.ts';

const ATTACHED =
  'Progress goes to stderr and the answer to stdout. Ctrl-C kills the agent and all that it started; ' +
  'closing the terminal does not, and "agentd wait" collects the answer.';

export function addWorkCommands(program: Command): void {
  withTurnOptions(program.command('run'))
    .summary('run an agent and print its answer')
    .description(`Runs an agent in the current folder. ${ATTACHED}`)
    .argument('<prompt>', 'the task, in quotes; - reads it from stdin')
    .addHelpText(
      'after',
      examples(
        'run "find out how login works, then fix its timeout"',
        'run --type explore "where are retries configured?"',
        'run --detach --timeout 30m --budget-tokens 500000 - < task.md',
      ),
    )
    .action(lazily(() => import('../commands/run.ts')));

  withTurnOptions(program.command('resume'))
    .summary('continue an ended agent')
    .description(
      `Continues an ended agent with its history, and the options that it had unless given others. ${ATTACHED}`,
    )
    .argument('<id>', ID_HELP)
    .argument('[prompt]', 'what to do next; - reads it from stdin')
    .addHelpText('after', examples('resume a3f9', 'resume a3f9 "now add a test for it"'))
    .action(lazily(() => import('../commands/resume.ts')));

  withTurnOptions(program.command('fork'))
    .summary("start a new agent from another's history")
    .description(`Starts a new agent from a copy of an agent's history, which stays as it is. ${ATTACHED}`)
    .argument('<id>', ID_HELP)
    .argument('<prompt>', "the new agent's task; - reads it from stdin")
    .addHelpText('after', examples('fork a3f9 "try it with a queue instead"'))
    .action(lazily(() => import('../commands/fork.ts')));

  program
    .command('wait')
    .summary('wait for an agent and print its answer')
    .description('Waits for an agent, then prints and exits as "run" would have. Ctrl-C leaves the agent running.')
    .argument('<id>', ID_HELP)
    .option('-q, --quiet', 'show no progress')
    .option('--json', 'print the final record instead of the answer')
    .addHelpText('after', examples('wait "$(agentd run -d "update the changelog")"'))
    .action(lazily(() => import('../commands/wait.ts')));
}

function withTurnOptions(command: Command): Command {
  return command
    .option('--type <name>', 'the kind of agent, from "agentd types"; a new one is an "agent", which can delegate')
    .option('--model <name>', "an alias from config.toml, or with none there the server's own name")
    .option('--cwd <folder>', 'where the agent works')
    .option('--timeout <time>', 'fail after this long, such as 90s, 5m or 1h30m', duration)
    .option('--max-steps <n>', 'fail after this many model replies', positiveInteger)
    .option('--budget-tokens <n>', 'fail when it and its subagents have used this many tokens', positiveInteger)
    .addOption(new Option('--mode <mode>', 'what it may do without asking').choices(MODES))
    .addOption(new Option('--isolation <host>', 'what each agent runs in').choices(ISOLATIONS))
    .option('-d, --detach', 'print the id and return at once')
    .option('-q, --quiet', 'show no progress')
    .option('--json', 'print the record instead of the answer');
}
