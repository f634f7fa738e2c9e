import { type Command, Option } from 'commander';
import { MODES } from '../../shared/domain/record.ts';
import { examples, ID_HELP, lazily } from './parts.ts';

const REQUEST_HELP = "a request's id, or its agent's; any unique prefix";

export function addPermissionCommands(program: Command): void {
  program
    .command('approvals')
    .summary('show what is waiting for you')
    .description('Shows the open requests, questions and plans, oldest first, each with its command or diff.')
    .argument('[id]', 'only those of this agent or swarm and its descendants')
    .option('--json', 'print an array of requests')
    .action(lazily(() => import('../commands/approvals.ts')));

  program
    .command('approve')
    .summary('let a call run, or accept a plan')
    .argument('<id>', REQUEST_HELP)
    .option('--always', 'also allow its like for the rest of the session, subagents included')
    .action(lazily(() => import('../commands/approve.ts')));

  program
    .command('deny')
    .summary('refuse a call or a plan')
    .argument('<id>', REQUEST_HELP)
    .argument('[reason...]', 'what the model is told')
    .option('--reason <text>', 'the same, as an option')
    .addHelpText('after', examples('deny r41c "use the staging database"'))
    .action(lazily(() => import('../commands/deny.ts')));

  program
    .command('answer')
    .summary("answer an agent's question")
    .argument('<id>', REQUEST_HELP)
    .argument('<text...>', "an option's number or your own words, in quotes, for each question")
    .addHelpText('after', examples('answer r41c 2', 'answer r41c "keep the old name" 1,3'))
    .action(lazily(() => import('../commands/answer.ts')));

  withPermissionOptions(program.command('permit'))
    .summary("change an agent's mode or rules")
    .description('Changes what an agent and its subagents may do, from their next call on.')
    .argument('<id>', ID_HELP)
    .addHelpText('after', examples('permit a3f9 --mode manual', `permit a3f9 --deny 'Bash(git push *)'`))
    .action(lazily(() => import('../commands/permit.ts')));

  program
    .command('trust')
    .summary("let this project's hooks and MCP servers start")
    .description('Shows the files of this project that would start programs, and trusts them until they change.')
    .option('-y, --yes', 'do not ask')
    .addOption(new Option('--revoke', 'take the trust back').conflicts('yes'))
    .option('--json', 'print the files and whether they are trusted')
    .action(lazily(() => import('../commands/trust.ts')));
}

export const withPermissionOptions = (command: Command): Command =>
  withRuleOptions(command)
    .option('--plan', 'change nothing until you accept a plan')
    .option('--no-plan', 'leave plan mode');

export function withRuleOptions(command: Command): Command {
  const collect = (rule: string, earlier: string[] = []) => [...earlier, rule];
  return command
    .addOption(new Option('--mode <mode>', 'what it may do without asking').choices(MODES))
    .option('--allow <rule>', `allow without asking, such as 'Bash(npm test *)'; repeatable`, collect)
    .option('--deny <rule>', `never allow, such as 'Edit(migrations/**)'; repeatable`, collect);
}
