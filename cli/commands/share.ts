import { spawn } from 'node:child_process';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { dim } from '../../shared/view/text.ts';
import { trustedEnv, trustedProgram } from '../../shared/node/trusted-programs.ts';
import { callDaemon } from '../daemon.ts';
import { inform, print } from '../terminal/output.ts';
import { examples, ID_HELP, lazily } from './common.ts';

export function addShareCommands(program: Command): void {
  program
    .command('web')
    .summary('watch and steer agents in a browser')
    .description(
      'Turns on a page for this machine only, and prints its address. Tasks started there get this folder and environment.',
    )
    .option('--no-open', 'only print the address')
    .option('--port <number>', 'listen on this port (default: any that is free)', portNumber)
    .addOption(new Option('--stop', 'turn the page off, and void its address').conflicts('port'))
    .addHelpText('after', examples('web', 'web --no-open --port 7420', 'web --stop'))
    .action(web);

  program
    .command('export')
    .summary('print a run as Markdown or HTML')
    .description('Prints an agent or a swarm with all its descendants, as Markdown or as one self-contained HTML file.')
    .argument('<id>', ID_HELP)
    .addOption(
      new Option('--format <format>', 'the default is html for an .html file, else markdown').choices([
        'markdown',
        'html',
      ]),
    )
    .option('-o, --output <file>', 'write to this file')
    .addHelpText('after', examples('export a3f9 > run.md', 'export a3f9 -o run.html'))
    .action(lazily(() => import('./export.ts')));
}

function portNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 1 to 65535.');
  return Number(text);
}

async function web({ open, port, stop }: { open: boolean; port?: number; stop?: boolean }): Promise<void> {
  if (stop) {
    const { wasOn } = await callDaemon('stopWeb', {});
    return inform(wasOn ? 'The web page is off, and its address is void.' : 'The web page was not on.');
  }
  const { url, ticket } = await callDaemon('web', { caller: currentCaller(), port });
  print(url);
  inform(dim('Whoever has this address can run commands as you. "agentd web --stop" turns it off.'));
  if (open) openBrowser(ticket);
}

function openBrowser(url: string): void {
  const env = trustedEnv(process.env);
  const opener = env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  spawn(trustedProgram(opener, env), [url], { env, detached: true, stdio: 'ignore' })
    .on('error', () => inform(`Cannot run ${opener}. Open the address yourself, or name a browser in BROWSER.`))
    .unref();
}
