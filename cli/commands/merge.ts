import { type Command, InvalidArgumentError, Option } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import { MAX_REPAIRS } from '../../shared/domain/merge-queue.ts';
import { counted } from '../../shared/view/numbers.ts';
import { launch, type LaunchFlags } from '../attach/launch.ts';
import { printMerge } from '../attach/merge-report.ts';
import { callDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { inform } from '../terminal/output.ts';
import {
  checkCommand,
  duration,
  examples,
  ID_HELP,
  withAttachedOptions,
  withBudgetOptions,
  withExitCode,
  withRuleOptions,
} from './common.ts';

interface Flags extends LaunchFlags {
  markers?: boolean;
  commit?: boolean;
  verify?: string;
  branch?: string;
  repair?: number;
}

export function addMergeCommand(program: Command): void {
  const command = program
    .command('merge')
    .summary("merge a worktree's changes into your checkout")
    .description(
      "Merges an agent's worktree, or all of a swarm's, into the checkout that it came from, as uncommitted changes. " +
        'A conflict leaves the checkout as it was, and names the files. ' +
        'With --commit, a queue lands each agent as one commit, and leaves out only those that conflict or fail the check.',
    )
    .argument('<id>', ID_HELP)
    .addOption(
      new Option('--markers', 'merge despite conflicts, and leave conflict markers in those files').conflicts('commit'),
    )
    .option('--json', 'print what was merged and what was left')
    .option('--commit', 'land each agent as a commit, and keep your uncommitted work uncommitted')
    .optionsGroup('With --commit:')
    .option('--verify <command>', 'land only what passes this, together with all that landed before it', checkCommand)
    .option('--branch <name>', 'land on this branch, which is made if need be, and leave the checkout alone')
    .option('--repair <n>', 'send what conflicts or fails back to its agent, at most this often', repairCount)
    .option('--timeout <time>', 'a check that takes longer has failed; 30m by default', duration)
    .option('-d, --detach', "print the queue's id and return at once")
    .option('-q, --quiet', 'show no progress');
  withBudgetOptions(withRuleOptions(withAttachedOptions(command)))
    .addHelpText('after', examples('merge a3f9', "merge s71c --commit --verify 'npm test' --repair 1"))
    .action(withExitCode(merge));
}

function repairCount(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_REPAIRS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 0 to ${MAX_REPAIRS}.`);
}

async function merge(id: string, { markers, commit, ...flags }: Flags): Promise<number> {
  const { verify, branch, repair, ...common } = flags;
  if (commit)
    return launch('merge', common, (daemon, start) =>
      daemon.request('mergeQueue', { ...start, id, verify, branch, repair }),
    );
  const stray = Object.keys(flags).find((name) => name !== 'json');
  if (stray) {
    const option = stray.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    throw new AgentdError('usage', `--${option} is for a merge that commits. Add --commit, or leave it out.`);
  }

  const result = await callDaemon('merge', { id, markers, caller: currentCaller() });
  const { merged, files, conflicts } = result;
  printMerge(result, flags.json, (member) => `To take its work as it is: agentd merge ${member}`);
  if (merged.length > 0)
    inform(`Merged ${counted(files.length, 'file')} from ${counted(merged.length, 'agent')}, uncommitted.`);
  else if (conflicts.length === 0) inform('There is nothing left to merge.');
  else {
    inform(`Nothing was merged. To merge and then resolve the conflicts yourself: agentd merge --markers ${id}`);
    inform(`To land the rest as commits, and have the agents resolve them: agentd merge --commit --repair 1 ${id}`);
  }
  return conflicts.length > 0 ? EXIT.failed : EXIT.ok;
}
