import type { Command } from 'commander';
import { examples, lazily } from './parts.ts';

const ID_HELP = "an agent's or a swarm's id, or any unique prefix";

export function addChangeCommands(program: Command): void {
  program
    .command('diff')
    .summary('print what an agent changed')
    .description(
      'Prints what an agent or a swarm changed: everything in a worktree, and in a shared checkout each Write and Edit.',
    )
    .argument('<id>', ID_HELP)
    .addHelpText('after', examples('diff a3f9', 'diff a3f9 | git apply --stat'))
    .action(lazily(() => import('../commands/diff.ts')));

  program
    .command('merge')
    .summary("bring a worktree's changes home")
    .description(
      "Merges an agent's worktree, or all of a swarm's, into the checkout that it came from, as uncommitted changes. " +
        'A conflict leaves the checkout as it was, and names the files.',
    )
    .argument('<id>', ID_HELP)
    .option('--markers', 'merge despite conflicts, and leave conflict markers in those files')
    .option('--json', 'print the agents, files and conflicts')
    .addHelpText('after', examples('merge a3f9', 'merge --markers s71c'))
    .action(lazily(() => import('../commands/merge.ts')));
}
