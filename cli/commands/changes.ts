import { createReadStream } from 'node:fs';
import type { Command } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { diffTone } from '../../shared/view/diff.ts';
import { counted } from '../../shared/view/numbers.ts';
import { type Line, strong, toned } from '../../shared/view/text.ts';
import { callDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { drained, exitWhenUnread, inform, print, printJson, printLines, warn } from '../terminal/output.ts';
import { examples, ID_HELP, withExitCode } from './common.ts';

export function addChangeCommands(program: Command): void {
  program
    .command('diff')
    .summary('print what an agent changed')
    .description(
      'Prints what an agent or a swarm changed: everything in a worktree, and in a shared checkout each Write and Edit.',
    )
    .argument('<id>', ID_HELP)
    .addHelpText('after', examples('diff a3f9', 'diff a3f9 | git apply --stat'))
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

async function diff(id: string): Promise<void> {
  exitWhenUnread();
  const { patches } = await callDaemon('diff', { id, caller: currentCaller() });
  if (patches.length === 0) inform('No changes are on record.');
  for (const patch of patches) {
    if (patches.length > 1) print(toned('accent', `# ${patch.id}`));
    await printPatch(createReadStream(patch.path));
  }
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
  const { merged, files, conflicts, kept } = result;
  if (json) printJson(result);
  else printLines(files);
  for (const conflict of conflicts) {
    for (const file of conflict.files) inform([toned('bad', 'conflict: '), `${file} (${conflict.id})`]);
  }
  for (const path of kept) warn(`${path} is a repository of its own, which cannot be merged, so its worktree is kept.`);

  if (merged.length > 0)
    inform(`Merged ${counted(files.length, 'file')} from ${counted(merged.length, 'agent')}, uncommitted.`);
  else if (conflicts.length === 0) inform('There is nothing left to merge.');
  else inform(`Nothing was merged. To merge and then resolve the conflicts yourself: agentd merge --markers ${id}`);
  return conflicts.length > 0 ? EXIT.failed : EXIT.ok;
}
