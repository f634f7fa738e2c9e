import type { Command } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { journalPages } from '../../shared/client/pages.ts';
import { kindOfId } from '../../shared/domain/ids.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Results } from '../../shared/protocol/api.ts';
import { detailRows } from '../../shared/view/details.ts';
import { transcriptLines } from '../../shared/view/event-lines.ts';
import { newLines, runningLines } from '../../shared/view/output.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { callDaemon, withDaemon } from '../daemon.ts';
import { EXIT, onSignals } from '../exit-codes.ts';
import { drained, exitWhenUnread, printJson, printLines, printTable, warn } from '../terminal/output.ts';
import { loadViews } from '../tui/load.ts';
import { agentFileOption, duration, examples, ID_HELP, lazily, listed } from './common.ts';

export function addInspectCommands(program: Command): void {
  program
    .command('ps')
    .summary('list running agents as a tree')
    .description(
      "Lists agents as a tree, with what each is doing or why it ended. Tokens include an agent's subagents. A filter looks at ended agents too.",
    )
    .option('-a, --all', 'include ended agents')
    .option('--folder <folder>', 'only work in this folder or below it, such as .')
    .option('--status <list>', 'only running, completed, failed, killed, unmerged or unverified; commas mean "or"')
    .option('--since <time>', 'only what has worked within this time, such as 2h or 7d', duration)
    .option('--before <time>', 'only what ended longer ago than this', duration)
    .option('-q, --quiet', 'print only ids')
    .option('--json', 'print an array of records')
    .addHelpText('after', examples('ps', 'ps --folder . --status unmerged', 'ps --status failed,killed --since 1d -q'))
    .action(lazily(() => import('./ps.ts')));

  program
    .command('top')
    .summary('watch and steer every agent, live')
    .description(
      'Shows every agent as a live tree, with CPU and memory. Keys read a transcript, kill, pause, message, approve, diff, merge and undo; ? lists them. ' +
        'Quitting leaves the work running.',
    )
    .option('-a, --all', 'include ended agents')
    .action(top);

  program
    .command('show')
    .summary("show an agent's state, cost and result")
    .description("Shows an agent's state, tokens, cost, todos and result, and what delegating to it saved.")
    .argument('<id>', ID_HELP)
    .option('--json', 'print the record')
    .addHelpText('after', examples('show a3f9', 'show a3f9 --json | jq .treeUsage'))
    .action(show);

  program
    .command('logs')
    .summary("print an agent's transcript")
    .description(
      "Prints an agent's transcript, with part of each tool result and the latest lines of a running command. Of a workflow, prints its steps and its log.",
    )
    .argument('<id>', ID_HELP)
    .option('-f, --follow', 'go on until the agent ends; Ctrl-C leaves it running')
    .option('--full', 'include whole calls and results, reasoning and the system prompt')
    .option('--json', 'print one event a line')
    .addHelpText('after', examples('logs -f a3f9', 'logs --full a3f9 | less'))
    .action(logs);

  program
    .command('types')
    .summary('list the kinds of agent')
    .description('Lists the agent types that are visible from this folder, with their tools.')
    .addOption(agentFileOption())
    .option('--json', 'print an array of types')
    .action(types);
}

async function top(flags: { all?: boolean }): Promise<never> {
  const views = await loadViews('top', '"agentd ps" lists the agents once, and "agentd logs -f ID" follows one.');
  // An attempt to reach a frozen daemon would keep the process.
  process.exit(await (await views.top()).default(flags));
}

async function show(id: string, { json }: { json?: boolean }): Promise<void> {
  const record = await callDaemon('show', { id });
  if (json) return printJson(record);
  await printTable(detailRows(record, Date.now()));
  if (record.result) printLines(['', dim(record.partial ? 'Partial result' : 'Result'), record.result.trimEnd()]);
}

async function logs(id: string, { follow, full = false, json }: { follow?: boolean; full?: boolean; json?: boolean }) {
  onSignals(['SIGINT'], () => process.exit(EXIT.killed));
  exitWhenUnread();
  await withDaemon(async (daemon) => {
    let seen = '';
    for await (const { id: whole, events, output = '', more } of journalPages(daemon, id, {
      wait: follow,
      withOutput: !json,
    })) {
      if (json) for (const event of events) printJson(event);
      else printLines(events.flatMap((event) => transcriptLines(event, full, kindOfId(whole))));
      // A line that is printed cannot be drawn again, so one that is not finished waits.
      const lines = follow ? newLines(seen, output).join('\n') : more ? '' : output;
      printLines(runningLines(lines, Infinity, '    '));
      seen = output;
      await drained();
    }
  });
}

async function types({ json, agentFile }: { json?: boolean; agentFile?: string[] }): Promise<void> {
  const found = await callDaemon('types', { caller: currentCaller(), agentFiles: agentFile });
  if (json) printJson(found.types);
  else printLines([...found.types.flatMap((type) => ['', ...typeLines(type)]).slice(1), ...unavailableLines(found)]);
  for (const problem of found.problems) warn(problem);
}

function unavailableLines({ unavailable }: Results['types']): Line[] {
  const lines = unavailable.map(({ name, why }) => dim(`  ${name}: ${why}`));
  return lines.length > 0 ? ['', dim("Other products' agents that are not available:"), ...lines] : [];
}

function typeLines(type: Results['types']['types'][number]): Line[] {
  const traits = [
    type.source,
    type.readOnly && 'read-only',
    type.model && `model ${type.model}`,
    type.mode && `mode ${type.mode} or stricter`,
    type.worktree && 'in a worktree',
  ].filter(Boolean);
  return [
    [strong(type.name), dim(` (${traits.join(', ')})`)],
    ...(type.description ? [`  ${oneLine(type.description, 300)}`] : []),
    [
      dim('  Tools: '),
      type.external ? `those of ${type.external}, an external agent` : type.tools.join(', ') || 'none',
    ],
    ...listed('Commands', type.commands),
    ...listed('Check', type.verify && [oneLine(type.verify.command, 300)]),
    ...listed('Protects', type.protect),
    ...listed('Subagents', type.subagents === '*' ? ['any that cannot delegate'] : type.subagents),
    ...type.warnings.map((warning) => toned('warn', `  Warning: ${warning}`)),
  ];
}
