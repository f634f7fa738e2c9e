import { relative } from 'node:path';
import { type Command, Option } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import type { UndoOptions, UndoResult } from '../../shared/domain/changes.ts';
import { isInside } from '../../shared/node/paths.ts';
import { counted } from '../../shared/view/numbers.ts';
import { toned } from '../../shared/view/text.ts';
import { callDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';
import { examples, ID_HELP, positiveInteger, withExitCode } from './common.ts';

type Verb = 'undo' | 'redo';
type Options = UndoOptions & { json?: boolean };

export function addUndoCommands(program: Command): void {
  const unsure = new Option('--unsure <what>', "what to do with changes that may be yours or another agent's");
  addCommand(program, 'undo')
    .summary('take back what an agent changed')
    .description(
      'Takes back what an agent, a swarm or a merge changed in files, branches and the stash. Later work stays. ' +
        'Where the two collide, nothing changes, and the files are named.',
    )
    .option('--turn <n>', 'only that turn, counted from 1', positiveInteger)
    .option('--step <n>', 'only that step, as agentd logs numbers them', positiveInteger)
    .addOption(unsure.choices(['take', 'leave']))
    .addHelpText('after', examples('undo a3f9', 'undo --step 4 --dry-run a3f9'));

  addCommand(program, 'redo')
    .summary('bring back what undo took back')
    .description('Reverses the latest undo of this id. Work that was done since stays.')
    .addHelpText('after', examples('redo a3f9'));
}

const addCommand = (program: Command, verb: Verb): Command =>
  program
    .command(verb)
    .argument('<id>', ID_HELP)
    .option('--dry-run', 'only list what would change')
    .option('--markers', 'go on despite conflicts, and leave conflict markers in those files')
    .option('--json', 'print the files, refs and conflicts')
    .action(withExitCode((id: string, options: Options) => reverse(verb, id, options)));

async function reverse(verb: Verb, id: string, { json, ...options }: Options): Promise<number> {
  const caller = currentCaller();
  const result = await callDaemon(verb, { id, caller, ...options });
  const { isApplied, files, conflicts, unsure, notes } = result;
  const shown = (path: string) =>
    path.startsWith('/') && isInside(caller.cwd, path) ? relative(caller.cwd, path) : path;
  const hasConflicts = conflicts.length + unsure.files.length > 0;
  const isStopped = hasConflicts && !isApplied;
  if (json) printJson(result);
  else if (!isStopped) printLines(files.map(shown));
  for (const path of conflicts) inform([toned('bad', 'conflict: '), shown(path)]);
  for (const path of unsure.files) inform([toned('bad', 'unsure: '), shown(path)]);
  for (const note of notes) warn(note);
  inform(isStopped ? whyStopped(result, options) : summaryOf(verb, id, result, options));
  return hasConflicts ? EXIT.failed : EXIT.ok;
}

function whyStopped({ conflicts, unsure }: UndoResult, { markers }: UndoOptions): string {
  const reasons = [
    conflicts.some((path) => path.startsWith('/')) &&
      !markers &&
      'Those files have changed since. With --markers it goes on, and you resolve the conflicts.',
    unsure.files.length > 0 &&
      `The unsure changes may have been made by ${[...unsure.agents, 'you'].join(' or ')}. Add --unsure take to undo them too, or --unsure leave.`,
  ];
  return ['Nothing was changed.', ...reasons].filter(Boolean).join(' ');
}

function summaryOf(verb: Verb, id: string, { isApplied, files, refs }: UndoResult, { dryRun }: UndoOptions): string {
  const what = `${counted(files.length, 'file')}${refs.length > 0 ? `, and in git ${refs.join(', ')}` : ''}`;
  if (dryRun && files.length + refs.length > 0) return `It would change ${what}.`;
  if (!isApplied) return `There is nothing to ${verb}.`;
  return verb === 'undo' ? `Took back ${what}. To reverse this: agentd redo ${id}` : `Brought back ${what}.`;
}
