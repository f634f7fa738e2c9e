import { pathToFileURL } from 'node:url';
import { Argument, type Command } from 'commander';
import { homeOf } from '../../shared/node/home.ts';
import { entryPath } from '../../shared/node/package.ts';
import { counted } from '../../shared/view/numbers.ts';
import { SCRIPTS, type Shell } from '../completions/scripts.ts';
import { describeDaemon, runningDaemon, warnIfOutdated, withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { inform, print, printJson } from '../terminal/output.ts';
import { examples, lazily, withExitCode } from './common.ts';

export function addSetUpCommands(program: Command): void {
  program
    .command('init')
    .summary('find a model, try it and write the configuration')
    .description(
      'Looks for keys in the environment and for model servers on this machine, offers their models, tries the one ' +
        'that you pick and makes it the default in config.toml. It writes no key, and keeps what the file already says.',
    )
    .action(lazily(() => import('./init.ts')));

  program
    .command('demo')
    .summary('take a tour, with no model needed')
    .description(
      'A scripted model drives a real daemon, workers and tools on this folder, which is not changed. ' +
        'It delegates three explorations, then a runaway is started and killed. Your own daemon is not touched.',
    )
    .action(lazily(() => import('../demo/main.ts')));

  program
    .command('doctor')
    .summary('check the set-up and name each fix')
    .description('Checks the set-up and names each fix. Starts no daemon, and exits with 1 if a check fails.')
    .option('--json', 'print an array of checks')
    .action(lazily(() => import('./doctor.ts')));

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
    .action((name: Shell) => print(SCRIPTS[name]));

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
    .action(start);

  program
    .command('stop')
    .summary('stop the daemon')
    .description('Interrupts running agents, which can be resumed, and returns when every process is gone.')
    .action(stop);

  program
    .command('restart')
    .summary('stop the daemon and start it again')
    .description('Stops the daemon as "stop" does, and starts this version of it.')
    .action(restart);

  program
    .command('status')
    .summary('say whether the daemon runs')
    .description('Says whether the daemon runs, without starting it. Exits with 3 if it does not.')
    .option('--json', 'print {running, pid, version, ...}')
    .action(withExitCode(status));
}

async function start({ foreground }: { foreground?: boolean }): Promise<void> {
  if (foreground && !(await runningDaemon())) {
    // From here on this process is the daemon, which handles signals and its own exit.
    await import(pathToFileURL(entryPath('daemon')).href);
    return;
  }
  await withDaemon(({ daemon, wasRunning }) =>
    inform(`${wasRunning ? 'The daemon is already running' : 'Started the daemon'} (pid ${daemon.pid}).`),
  );
}

async function stop(): Promise<void> {
  const { stopDaemon } = await import('../../shared/client/stop.ts');
  const stopped = await stopDaemon(homeOf(process.env));
  inform(stopped ? 'Stopped the daemon.' : 'No daemon was running.');
  if (stopped?.interrupted.length) {
    const agents = counted(stopped.interrupted.length, 'agent');
    inform(`Interrupted ${agents}: "agentd ps -a" lists them, and "agentd resume ID" continues one.`);
  }
}

async function restart(): Promise<void> {
  await stop();
  await start({});
}

async function status({ json }: { json?: boolean }): Promise<number> {
  const home = homeOf(process.env);
  const daemon = await runningDaemon();
  if (json) printJson(daemon ?? { running: false, pid: null, version: null, home });
  else print(daemon ? `The daemon is ${describeDaemon(daemon)}.` : `No daemon is running in ${home}.`);
  if (daemon) warnIfOutdated(daemon);
  return daemon ? EXIT.ok : EXIT.noDaemon;
}
