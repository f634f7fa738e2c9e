import type { Command } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Plugin, SkillInfo } from '../../shared/protocol/extensions.ts';
import { quoted } from '../../shared/view/requests.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { callDaemon, withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';
import { examples, listed, withExitCode } from './common.ts';

export function addExtensionCommands(program: Command): void {
  program
    .command('skills')
    .summary('list the skills')
    .description('Lists the skills that agents in this folder can load, with their files and warnings.')
    .option('--json', 'print an array of skills')
    .action(skills);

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
    .action(withExitCode(addPlugin));

  plugin
    .command('list')
    .description('list the plugins and what each brings')
    .option('--json', 'print an array of plugins')
    .action(listPlugins);

  plugin
    .command('rm')
    .description('remove a plugin')
    .argument('<name>', 'its name in "plugin list"')
    .action(removePlugin);
}

async function skills({ json }: { json?: boolean }): Promise<void> {
  const found = await callDaemon('skills', { caller: currentCaller() });
  if (json) printJson(found.skills);
  else if (found.skills.length === 0) inform('There are no skills. One is a file .agentd/skills/NAME/SKILL.md.');
  else printLines(found.skills.flatMap((skill) => ['', ...skillLines(skill)]).slice(1));
  for (const problem of found.problems) warn(problem);
}

const skillLines = ({ name, description, source, offered, warnings }: SkillInfo): Line[] => [
  [strong(name), dim(` (${source}${offered ? '' : ', kept from models'})`)],
  `  ${oneLine(description, 300)}`,
  ...warnings.map((warning) => toned('warn', `  Warning: ${warning}`)),
];

function addPlugin(
  source: string,
  { name, replace, yes }: { name?: string; replace?: boolean; yes?: boolean },
): Promise<number> {
  return withDaemon(async ({ request }) => {
    const plugin = await request('stagePlugin', { caller: currentCaller(), source, name, replace });
    printLines(pluginLines(plugin));
    const startsPrograms = plugin.hooks.length + plugin.servers.length > 0;
    const { confirm } = await import('../terminal/input.ts');
    const question = 'These programs would run as you, outside the sandbox, in every project. Add it?';
    if (startsPrograms && !yes && !(await confirm(question, 'let it start these programs'))) return EXIT.failed;
    await request('addPlugin', {});
    inform(`Added ${plugin.name}.${startsPrograms ? '' : ' It starts no program.'}`);
    return EXIT.ok;
  });
}

async function listPlugins({ json }: { json?: boolean }): Promise<void> {
  const { plugins, problems } = await callDaemon('plugins', {});
  if (json) printJson(plugins);
  else if (plugins.length + problems.length === 0) inform('There are no plugins. `agentd plugin add` adds one.');
  else printLines(plugins.flatMap((plugin) => ['', ...pluginLines(plugin)]).slice(1));
  for (const problem of problems) warn(problem);
}

async function removePlugin(name: string): Promise<void> {
  await callDaemon('removePlugin', { name });
  inform(`Removed ${name}.`);
}

/** What a plugin brings, with every program that it starts in full. */
function pluginLines(plugin: Plugin): Line[] {
  const { name, version, from, description, agents, skills, workflows, hooks, servers, warnings } = plugin;
  const about = [version, from && `from ${from}`].filter(Boolean).join(', ');
  return [
    [strong(name), dim(about && ` (${about})`)],
    ...(description ? [`  ${description}`] : []),
    ...listed('Agents', agents),
    ...listed('Skills', skills),
    ...listed('Workflows', workflows),
    ...hooks.flatMap(({ event, matcher, command, args, if: rule, scope }) => [
      [
        dim('  Hook: '),
        [event, matcher && `on ${matcher}`, rule && `if ${rule}`, scope && `in ${scope}`].filter(Boolean).join(' '),
      ],
      ...quoted(args ? JSON.stringify([command, ...args]) : command),
    ]),
    ...servers.flatMap((server) => [[dim('  MCP server: '), server.name], ...quoted(JSON.stringify(server.settings))]),
    ...warnings.map((warning) => toned('warn', `  Warning: ${warning}`)),
  ];
}
