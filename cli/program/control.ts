import type { Command } from 'commander';
import { duration, examples, ID_HELP, lazily } from './parts.ts';

export function addControlCommands(program: Command): void {
  program
    .command('kill')
    .summary('end agents and all that they started')
    .description(
      'Ends agents with their subagents and processes, and prints their ids once they are gone. ' +
        'The parent of a killed agent is told, and goes on.',
    )
    .argument('[id...]', ID_HELP)
    .option('--all', 'every running agent')
    .option('--force', 'send SIGKILL at once, instead of 2 seconds after SIGTERM')
    .addHelpText('after', examples('kill a3f9', 'kill --all --force'))
    .action(lazily(() => import('../commands/kill.ts')));

  program
    .command('send')
    .summary('give a running agent a message')
    .description('Gives a running agent a message, which it sees at its next step.')
    .argument('<id>', ID_HELP)
    .argument('<text>', 'the message, in quotes; - reads it from stdin')
    .addHelpText('after', examples('send a3f9 "leave the tests as they are"'))
    .action(lazily(() => import('../commands/send.ts')));

  program
    .command('pause')
    .summary('freeze an agent')
    .description('Freezes an agent and its processes until "unpause". Its deadline stands still meanwhile.')
    .argument('<id>', ID_HELP)
    .action(lazily(() => import('../commands/pause.ts')));

  program
    .command('unpause')
    .summary('let a paused agent go on')
    .description('Thaws a paused agent and its processes.')
    .argument('<id>', ID_HELP)
    .action(lazily(() => import('../commands/unpause.ts')));

  program
    .command('rm')
    .summary('remove ended agents')
    .description('Removes ended agents with their subagents and transcripts, and prints their ids.')
    .argument('<id...>', ID_HELP)
    .option('--force', 'also delete unmerged work in their worktrees')
    .action(lazily(() => import('../commands/rm.ts')));

  program
    .command('prune')
    .summary('remove every run that has ended')
    .description('Removes every run in which no agent is running, and prints the ids.')
    .option('--older-than <time>', 'only runs that ended at least this long ago, such as 12h or 30d', duration)
    .option('--force', 'also remove runs that have unmerged work in worktrees')
    .option('--dry-run', 'print what would go, and remove nothing')
    .addHelpText('after', examples('prune --older-than 30d --dry-run'))
    .action(lazily(() => import('../commands/prune.ts')));
}
