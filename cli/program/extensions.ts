import type { Command } from 'commander';
import { examples, lazily } from './parts.ts';

export function addExtensionCommands(program: Command): void {
  program
    .command('skills')
    .summary('list the skills')
    .description('Lists the skills that agents in this folder can load, with their files and warnings.')
    .option('--json', 'print an array of skills')
    .action(lazily(() => import('../commands/skills.ts')));

  const plugin = program
    .command('plugin')
    .summary('add, list or remove plugins')
    .description('A plugin brings agent types, skills, hooks and MCP servers to every run.')
    .addHelpText('after', examples('plugin add ./my-plugin', 'plugin list', 'plugin rm my-plugin'));

  plugin
    .command('add')
    .summary('add a plugin from a folder or a git URL')
    .description('Shows what the plugin brings and which programs it would start, asks, and copies it into the home.')
    .argument('<source>', 'a folder, or a git URL, which may end in #BRANCH or #TAG')
    .option('--name <name>', "its name here; by default its manifest's, or else its folder's")
    .option('--replace', 'replace the plugin of that name, as for an update')
    .option('-y, --yes', 'do not ask')
    .action(lazily(() => import('../commands/plugin-add.ts')));

  plugin
    .command('list')
    .description('list the plugins and what each brings')
    .option('--json', 'print an array of plugins')
    .action(lazily(() => import('../commands/plugin-list.ts')));

  plugin
    .command('rm')
    .description('remove a plugin')
    .argument('<name>', 'its name in "plugin list"')
    .action(lazily(() => import('../commands/plugin-rm.ts')));
}
