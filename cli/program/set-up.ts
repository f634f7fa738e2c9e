import { Argument, type Command } from 'commander';
import { examples, lazily } from './parts.ts';

export function addSetUpCommands(program: Command): void {
  program
    .command('demo')
    .summary('take a tour, with no model needed')
    .description(
      'A scripted model drives a real daemon, workers and tools on this folder, which is not changed. ' +
        'It delegates three explorations, then a runaway is started and killed. Your own daemon is not touched.',
    )
    .action(lazily(() => import('../commands/demo.ts')));

  program
    .command('doctor')
    .summary('check the set-up and name each fix')
    .description('Checks the set-up and names each fix. Starts no daemon, and exits with 1 if a check fails.')
    .option('--json', 'print an array of checks')
    .action(lazily(() => import('../commands/doctor.ts')));

  const shell = new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']);
  program
    .command('completions')
    .summary('print the completion script for a shell')
    .description(
      'Prints a script that completes commands, options, ids, types and models. Its first comment says where it goes.',
    )
    .addArgument(shell)
    .addHelpText(
      'after',
      examples('completions bash >> ~/.bashrc', 'completions fish > ~/.config/fish/completions/agentd.fish'),
    )
    .action(lazily(() => import('../commands/completions.ts')));

  program
    .command('__complete', { hidden: true })
    .addArgument(shell)
    .argument('[word...]')
    .action(lazily(() => import('../completions/complete.ts')));

  program
    .command('start')
    .summary('start the daemon')
    .description('Starts the daemon and returns once it answers. Any command that needs it does this too.')
    .option('--foreground', 'be the daemon, and log to stderr too, as a service manager expects')
    .action(lazily(() => import('../commands/start.ts')));

  program
    .command('stop')
    .summary('stop the daemon')
    .description('Interrupts running agents, which can be resumed, and returns when every process is gone.')
    .action(lazily(() => import('../commands/stop.ts')));

  program
    .command('restart')
    .summary('stop the daemon and start it again')
    .description('Stops the daemon as "stop" does, and starts this version of it.')
    .action(lazily(() => import('../commands/restart.ts')));

  program
    .command('status')
    .summary('say whether the daemon runs')
    .description('Says whether the daemon runs, without starting it. Exits with 3 if it does not.')
    .option('--json', 'print {running, pid, version, ...}')
    .action(lazily(() => import('../commands/status.ts')));
}
