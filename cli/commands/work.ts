import { type Command, InvalidArgumentError, Option } from 'commander';
import { AgentdError } from '../../shared/domain/errors.ts';
import { kindOfId } from '../../shared/domain/ids.ts';
import { ISOLATIONS } from '../../shared/domain/record.ts';
import { attach, launch } from '../attach/launch.ts';
import { launchWithInput, type PromptFlags } from '../attach/piped-input.ts';
import { FORMATS } from '../items/formats.ts';
import { noteIfUnread } from '../stdin.ts';
import {
  agentFileOption,
  checkCommand,
  duration,
  eventsOption,
  examples,
  ID_HELP,
  lazily,
  positiveInteger,
  withAttachedOptions,
  withBudgetOptions,
  withExitCode,
  withPermissionOptions,
} from './common.ts';

const ATTACHED =
  'Progress goes to stderr and the answer to stdout. Ctrl-C kills the agent and all that it started; ' +
  'closing the terminal does not, and "agentd wait" collects the answer.';

export function addWorkCommands(program: Command): void {
  withAgentOptions(program.command('run'))
    .summary('run an agent and print its answer')
    .description(`Runs an agent in the current folder, by default of the type "agent", which can delegate. ${ATTACHED}`)
    .argument('[prompt]', 'the task, in quotes; what is piped in is added to it, or is the task')
    .addHelpText(
      'after',
      examples(
        'run "find out how login works, then fix its timeout"',
        'run --type explore "where are retries configured?"',
        'run "why do these tests fail?" < test.log',
        'run --detach --timeout 30m --budget-cost 5 - < task.md',
      ),
    )
    .action(withExitCode(run));

  withSwarmMode(withTurnOptions(program.command('chat')))
    .summary('talk to an agent in the terminal')
    .description(
      'Opens a conversation with a new agent, or with an earlier one. The options hold from the first turn that it starts. ' +
        'Esc interrupts a turn, typing steers it, and /help lists the rest. Leaving does not touch the work.',
    )
    .argument('[id]', "an agent's id, or any unique prefix")
    .argument('[prompt]', 'the first message, in quotes; without an id it needs two words or more')
    .option('-c, --continue', "go on with this folder's latest session")
    .addOption(new Option('-r, --resume', "pick one of this folder's sessions").conflicts('continue'))
    .addHelpText('after', examples('chat', 'chat --plan "add a rate limit to login"', 'chat --continue', 'chat a3f9'))
    .action(lazily(() => import('./chat.ts')));

  withOutputOptions(withTurnOptions(program.command('swarm')))
    .summary('run an agent for each item of a list')
    .description(
      'Runs one agent for each item, a "coder" unless --type says otherwise, and prints each result as it comes. ' +
        '--timeout and --max-steps hold for each member, and a budget for all together. Ctrl-C kills the swarm; ' +
        'closing the terminal does not. "agentd resume" runs the members that did not complete.',
    )
    .option('--template <text>', 'the prompt, with {{item}} for the item or {{NAME}} for a field of it')
    .addOption(new Option('--template-file <file>', 'the same, from a file').conflicts('template'))
    .requiredOption('--items <file>', 'at most 100,000 lines or records; - reads them from stdin')
    .addOption(
      new Option('--format <format>', "of the items; by default the file's extension, else lines").choices(FORMATS),
    )
    .option('--encoding <name>', 'of items that are not UTF-8 and have no byte-order mark')
    .option('--concurrency <n>', 'the most members at once', positiveInteger)
    .option('--dry-run', 'print the prompts, and start nothing')
    .addHelpText(
      'after',
      examples(
        "swarm --type explore --template 'Audit {{item}}' --items files.txt",
        "swarm --template 'Fix {{bug}} in {{file}}' --items bugs.csv --dry-run",
        'swarm --template-file triage.md --items - --schema verdict.json --json',
      ),
    )
    .action(lazily(() => import('./swarm.ts')));

  const workflow = program
    .command('workflow')
    .summary('run a script of many agents, or list the saved ones')
    .description('A workflow is a script that runs agents, commands, questions and merges in stages.')
    .addHelpText('after', examples('workflow list', 'workflow run review', 'workflow run audit.js --dry-run'));

  withOutputOptions(withTurnOptions(workflow.command('run')))
    .summary('run a script and print what it returns')
    .description(
      'Runs a script, whose agents are of the type "coder" unless it or --type says otherwise. --timeout, a budget, ' +
        '--worktree, --verify and --schema hold for the whole run, and --max-steps for each agent. Ctrl-C kills the run; ' +
        'closing the terminal does not. "agentd resume" goes on, and repeats no step that has finished.',
    )
    .argument('<script>', 'a file, or a name from "agentd workflow list"; - reads it from stdin')
    .option('--args <json>', "the script's args; @FILE reads them from a file")
    .option('--concurrency <n>', 'the most agents at once', positiveInteger)
    .option('--dry-run', 'print the steps that it takes on made-up answers, and start nothing')
    .addHelpText(
      'after',
      examples(
        'workflow run review',
        `workflow run audit.js --args '["src/a.ts", "src/b.ts"]' --dry-run`,
        'workflow run audit.js --args @files.json --budget-cost 5 --detach',
      ),
    )
    .action(lazily(async () => ({ default: (await import('./workflow.ts')).runWorkflow })));

  workflow
    .command('list')
    .description('list the workflows that can be run by name from this folder')
    .option('--json', 'print an array of workflows')
    .action(lazily(async () => ({ default: (await import('./workflow.ts')).listWorkflows })));

  withAgentOptions(program.command('resume'))
    .summary('continue an ended agent, swarm or workflow')
    .description(
      `Continues an ended agent with its history, and the options that it had unless given others. Of a swarm, runs the members that did not complete. Of a workflow, runs the steps that did not finish. ${ATTACHED}`,
    )
    .argument('<id>', ID_HELP)
    .argument('[prompt]', 'what to do next; what is piped in is added, and - reads all of it from stdin')
    .option('--concurrency <n>', 'for a swarm or a workflow: the most agents at once', positiveInteger)
    .option('--script <file>', 'for a workflow: go on with this script, by its file or its name')
    .option('--args <json>', 'for a workflow: go on with these args; @FILE reads them from a file')
    .option('--retry', 'for a workflow: also run the steps that failed again')
    .addHelpText(
      'after',
      examples('resume a3f9', 'resume a3f9 "now add a test for it"', 'resume s71c', 'resume w52e --script audit.js'),
    )
    .action(withExitCode(resume));

  withAgentOptions(program.command('fork'))
    .summary("start a new agent from another's history")
    .description(`Starts a new agent from a copy of an agent's history, which stays as it is. ${ATTACHED}`)
    .argument('<id>', ID_HELP)
    .argument('<prompt>', "the new agent's task; what is piped in is added, and - reads all of it from stdin")
    .addHelpText('after', examples('fork a3f9 "try it with a queue instead"'))
    .action(withExitCode(fork));

  program
    .command('wait')
    .summary('wait for an agent, a swarm or a workflow and print its result')
    .description('Waits, and prints and exits as "run" or "swarm" would have. Ctrl-C leaves the work running.')
    .argument('<id>', ID_HELP)
    .option('-q, --quiet', 'show no progress')
    .option('--json', 'print the final record instead of the answer')
    .addOption(eventsOption())
    .addHelpText('after', examples('wait "$(agentd run -d "update the changelog")"'))
    .action(withExitCode(attach));
}

const withAgentOptions = (command: Command): Command =>
  withOutputOptions(withSwarmMode(withTurnOptions(command)))
    .option('--stdin', 'wait for piped input, however late it begins')
    .option('--no-stdin', 'leave stdin unread, as in a loop that reads it');

const withSwarmMode = (command: Command): Command =>
  command.option('--swarm', 'swarm mode for this turn: the agent is told to split the task over many subagents');

function withTurnOptions(command: Command): Command {
  return withBudgetOptions(withPermissionOptions(command))
    .option('--type <name>', 'the kind of agent, from "agentd types"')
    .addOption(agentFileOption())
    .option('--model <name>', "an alias from config.toml, or with none there the server's own name")
    .option('--cwd <folder>', 'where the agent works')
    .option('--timeout <time>', 'fail after this long, such as 90s, 5m or 1h30m', duration)
    .option('--max-steps <n>', 'fail after this many model replies', positiveInteger)
    .addOption(
      new Option('--on-ask <action>', 'when a call needs you; deny by default if attached with no terminal').choices([
        'wait',
        'deny',
      ]),
    )
    .addOption(new Option('--isolation <host>', 'what each agent runs in').choices(ISOLATIONS))
    .option(
      '--worktree',
      'work in a git worktree, one for each member of a swarm; "agentd merge" brings the changes in',
    )
    .option('--verify <command>', 'run this when the agent answers, and send it back until that passes', checkCommand)
    .option('--no-verify', 'drop the check that it had, or that its type has')
    .option(
      '--verify-tries <n>',
      'fail when the check has failed this often; 5 by default, 0 for no limit',
      wholeNumber,
    )
    .option('--protect <glob>', 'fail the check while a matching file differs from the start; repeatable', addGlob)
    .option('--no-protect', 'drop the patterns that it had, or that its type has')
    .option('--schema <file>', 'a JSON Schema that the answer must match, with one chance to repair it');
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number, or 0 for no limit.');
  return Number(text);
}

function addGlob(glob: string, earlier: string[] | false | undefined): string[] {
  if (!glob.trim()) throw new InvalidArgumentError("Give a pattern, such as 'test/**'.");
  return [...(earlier || []), glob];
}

function withOutputOptions(command: Command): Command {
  return withAttachedOptions(command)
    .option('-d, --detach', 'print the id and return at once')
    .option('-q, --quiet', 'show no progress')
    .option('--json', 'print the record instead of the answer');
}

const run = (argument: string | undefined, flags: PromptFlags): Promise<number> =>
  launchWithInput(argument, flags, (daemon, common) => daemon.request('run', common));

interface ResumeFlags extends PromptFlags {
  script?: string;
  args?: string;
  retry?: boolean;
}

async function resume(id: string, argument: string | undefined, given: ResumeFlags): Promise<number> {
  const { script, args, retry, ...flags } = given;
  const kind = kindOfId(id);
  if (kind === 'agent' && flags.concurrency !== undefined) {
    const cause = '--concurrency is for a swarm or a workflow, whose id begins with s or w.';
    throw new AgentdError('usage', `${cause} Leave it out for an agent.`);
  }
  const stray = (['script', 'args', 'retry'] as const).find((name) => given[name] !== undefined);
  if (stray && kind !== 'workflow')
    throw new AgentdError('usage', `--${stray} is for a workflow, whose id begins with w. Leave it out for ${id}.`);
  const plan = stray && (await (await import('./workflow.ts')).readPlan(given));
  if (argument !== undefined && kind === 'agent')
    return launchWithInput(argument, flags, (daemon, common) => daemon.request('resume', { ...common, id }));
  if (flags.stdin) throw new AgentdError('usage', "--stdin adds to an agent's prompt. Give one, or - for stdin alone.");
  if (flags.stdin === undefined && kind === 'agent')
    noteIfUnread('To make it the prompt, give - as that.', flags.schema);
  // The daemon refuses a prompt for any other kind of node.
  return launch(kind, flags, (daemon, common) =>
    daemon.request('resume', { ...common, ...plan, id, prompt: argument, retry }),
  );
}

const fork = (id: string, argument: string, flags: PromptFlags): Promise<number> =>
  launchWithInput(argument, flags, (daemon, common) => daemon.request('fork', { ...common, id }));
