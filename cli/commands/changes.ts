import { createReadStream } from 'node:fs';
import type { Command } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import type { ChangedFile, Selection } from '../../shared/domain/changes.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { diffTone } from '../../shared/view/diff.ts';
import { counted } from '../../shared/view/numbers.ts';
import { type Line, strong, toned } from '../../shared/view/text.ts';
import { callDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { drained, exitWhenUnread, inform, print, printJson, printLines, warn } from '../terminal/output.ts';
import { examples, ID_HELP, positiveInteger, withExitCode } from './common.ts';

export function addChangeCommands(program: Command): void {
  program
    .command('diff')
    .summary('print what an agent changed')
    .description('Prints all that an agent or a swarm changed, with its subagents, as a patch that git apply takes.')
    .argument('<id>', ID_HELP)
    .option('--stat', 'list the files, with the number of lines added and removed')
    .option('--turn <n>', 'only that turn, counted from 1', positiveInteger)
    .option('--step <n>', 'only that step, as agentd logs numbers them', positiveInteger)
    .addHelpText('after', examples('diff a3f9', 'diff --stat --turn 2 a3f9', 'diff a3f9 | git apply --reverse'))
    .action(diff);

  program
    .command('merge')
    .summary("merge a worktree's changes into your checkout")
    .description(
      "Merges an agent's worktree, or all of a swarm's, into the checkout that it came from, as uncommitted changes. " +
        'A conflict leaves the checkout as it was, and names the files.',
    )
    .argument('<id>', ID_HELP)
    .option('--markers', 'merge despite conflicts, and leave conflict markers in those files')
    .option('--json', 'print the agents, files and conflicts')
    .addHelpText('after', examples('merge a3f9', 'merge --markers s71c'))
    .action(withExitCode(merge));
}

async function diff(id: string, { stat, ...selection }: Selection & { stat?: boolean }): Promise<void> {
  exitWhenUnread();
  const { patches, notes } = await callDaemon('diff', { id, caller: currentCaller(), ...selection });
  if (patches.length + notes.length === 0) inform('No changes are on record.');
  for (const patch of patches) {
    if (patches.length > 1) print(toned('accent', `# ${patch.id}`));
    if (stat) printStat(patch.files);
    else await printPatch(createReadStream(patch.path));
  }
  for (const note of notes) warn(note);
}

function printStat(files: ChangedFile[]): void {
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  const width = `${Math.max(total('added'), total('removed'))}`.length + 1;
  const count = (sign: string, lines: number | null) =>
    (lines === null ? 'bin' : sign + lines).padStart(Math.max(3, width));
  for (const { path, added, removed } of files)
    print([toned('good', count('+', added)), ' ', toned('bad', count('-', removed)), `  ${oneLine(path, Infinity)}`]);
  print(`${counted(files.length, 'file')}, +${total('added')} -${total('removed')}`);
}

/** A file or a program gets the bytes as they are, so that they can be applied. */
async function printPatch(input: NodeJS.ReadableStream): Promise<void> {
  if (process.stdout.isTTY) {
    const { createInterface } = await import('node:readline');
    for await (const line of createInterface({ input, crlfDelay: Infinity })) print(coloured(line));
    return;
  }
  for await (const chunk of input) if (!process.stdout.write(chunk)) await drained();
}

function coloured(line: string): Line {
  if (/^(?:diff |--- |\+\+\+ )/.test(line)) return strong(line);
  return line.startsWith('@@') ? toned('accent', line) : diffTone(line);
}

async function merge(id: string, { markers, json }: { markers?: boolean; json?: boolean }): Promise<number> {
  const result = await callDaemon('merge', { id, markers, caller: currentCaller() });
  const { merged, files, conflicts, kept, saved, skipped, warnings } = result;
  if (json) printJson(result);
  else printLines(files);
  for (const conflict of conflicts) {
    for (const file of conflict.files) inform([toned('bad', 'conflict: '), `${file} (${conflict.id})`]);
  }
  for (const path of kept) warn(`${path} is a repository of its own, which cannot be merged, so its worktree is kept.`);
  for (const warning of warnings) warn(warning);
  for (const folder of saved) inform(`Files that git ignores are not merged. They are in ${folder}.`);
  for (const { id, status } of skipped)
    warn(`${id} did not complete (${status}), so it was left out. To take its work as it is: agentd merge ${id}`);

  if (merged.length > 0)
    inform(`Merged ${counted(files.length, 'file')} from ${counted(merged.length, 'agent')}, uncommitted.`);
  else if (conflicts.length === 0) inform('There is nothing left to merge.');
  else inform(`Nothing was merged. To merge and then resolve the conflicts yourself: agentd merge --markers ${id}`);
  return conflicts.length > 0 ? EXIT.failed : EXIT.ok;
}
