import { createReadStream } from 'node:fs';
import type { Command } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import type { ChangedFile, Selection } from '../../shared/domain/changes.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { diffTone } from '../../shared/view/diff.ts';
import { counted } from '../../shared/view/numbers.ts';
import { type Line, strong, toned } from '../../shared/view/text.ts';
import { callDaemon } from '../daemon.ts';
import { drained, exitWhenUnread, inform, print, warn } from '../terminal/output.ts';
import { examples, ID_HELP, positiveInteger } from './common.ts';

export function addDiffCommand(program: Command): void {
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
