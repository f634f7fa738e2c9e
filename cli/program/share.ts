import { type Command, InvalidArgumentError, Option } from 'commander';
import { examples, ID_HELP, lazily } from './parts.ts';

export function addShareCommands(program: Command): void {
  program
    .command('web')
    .summary('watch and steer agents in a browser')
    .description(
      'Turns on a page for this machine only, and prints its address. Tasks started there get this folder and environment.',
    )
    .option('--no-open', 'only print the address')
    .option('--port <number>', 'listen on this port (default: any that is free)', port)
    .addOption(new Option('--stop', 'turn the page off, and void its address').conflicts('port'))
    .addHelpText('after', examples('web', 'web --no-open --port 7420', 'web --stop'))
    .action(lazily(() => import('../commands/web.ts')));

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
    .action(lazily(() => import('../commands/export.ts')));
}

function port(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 1 to 65535.');
  return Number(text);
}
