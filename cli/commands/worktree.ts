import type { Command } from 'commander';
import { currentCaller } from '../../shared/client/caller.ts';
import { callDaemon } from '../daemon.ts';
import { print, warn } from '../terminal/output.ts';
import { examples, ID_HELP } from './common.ts';

export function addWorktreeCommand(program: Command): void {
  program
    .command('worktree')
    .summary("make an agent's worktree ready for you, and print its path")
    .description(
      "Copies the dependencies into an agent's worktree, so that you can run its tests, and prints its path.",
    )
    .argument('<id>', ID_HELP)
    .addHelpText('after', examples('worktree a3f9'))
    .action(async (id: string) => {
      const { root, warnings } = await callDaemon('worktree', { id, caller: currentCaller() });
      for (const warning of warnings) warn(warning);
      print(root);
    });
}
