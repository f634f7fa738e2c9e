import { type Command, InvalidArgumentError } from 'commander';
import { AgentdError } from '../../shared/domain/errors.ts';
import { counted } from '../../shared/view/numbers.ts';
import { callDaemon } from '../daemon.ts';
import { noteIfUnread } from '../stdin.ts';
import { inform, printLines } from '../terminal/output.ts';
import { duration, examples, ID_HELP, readPrompt } from './common.ts';

export function addControlCommands(program: Command): void {
  program
    .command('kill')
    .summary('end agents and all that they started')
    .description(
      'Ends agents with their subagents and processes, and prints their ids once they are gone. ' +
        'The parent of a killed agent is told, and goes on.',
    )
    .argument('[id...]', ID_HELP)
    .option('--all', 'every running agent')
    .option('--force', 'send SIGKILL at once, instead of 2 seconds after SIGTERM')
    .addHelpText('after', examples('kill a3f9', 'kill --all --force'))
    .action(kill);

  program
    .command('send')
    .summary('give a running agent a message')
    .description('Gives a running agent a message, which it sees at its next step.')
    .argument('<id>', ID_HELP)
    .argument('<text>', 'the message, in quotes; - reads it from stdin')
    .addHelpText('after', examples('send a3f9 "leave the tests as they are"'))
    .action(send);

  program
    .command('pause')
    .summary('freeze an agent')
    .description('Freezes an agent and its processes until "unpause". Its deadline stands still meanwhile.')
    .argument('<id>', ID_HELP)
    .action(pause);

  program
    .command('unpause')
    .summary('let a paused agent go on')
    .description('Thaws a paused agent and its processes.')
    .argument('<id>', ID_HELP)
    .action(unpause);

  program
    .command('forward')
    .summary("reach a server in an agent's sandbox")
    .description(
      "Makes a port of a running agent's sandbox reachable on this machine until the agent ends, and prints the address.",
    )
    .argument('<id>', ID_HELP)
    .argument('<port>', "the port that the agent's server listens on", port)
    .option('--to <port>', 'the port to use here; by default the same one, or else any that is free', port)
    .addHelpText('after', examples('forward a3f9 3000', 'forward a3f9 3000 --to 8080'))
    .action(forward);

  program
    .command('rm')
    .summary('remove ended agents')
    .description('Removes ended agents with their subagents and transcripts, and prints their ids.')
    .argument('<id...>', ID_HELP)
    .option('--force', 'also delete unmerged work in their worktrees')
    .action(rm);

  program
    .command('prune')
    .summary('remove every run that has ended')
    .description(
      "Removes every run in which no agent is running, and prints the ids. Also deletes the projects' caches.",
    )
    .option('--older-than <time>', 'only runs that ended at least this long ago, such as 12h or 30d', duration)
    .option('--force', 'also remove runs that have unmerged work in worktrees')
    .option('--dry-run', 'print what would go, and remove nothing')
    .addHelpText('after', examples('prune --older-than 30d --dry-run'))
    .action(prune);
}

async function kill(ids: string[], { all = false, force }: { all?: boolean; force?: boolean }) {
  if (all === ids.length > 0) throw new AgentdError('usage', 'Name the agents to kill or give --all, but not both.');
  const { killed } = await callDaemon('kill', { ids: all ? 'all' : ids, force });
  printLines(killed);
  inform(killed.length ? `Killed ${counted(killed.length, 'agent')}.` : 'Nothing was running, so nothing changed.');
}

async function send(id: string, argument: string): Promise<void> {
  noteIfUnread('To send it, give - as the text.', argument);
  const record = await callDaemon('send', { id, text: await readPrompt(argument) });
  inform(`${record.id} will see the message at its next step.`);
}

async function pause(id: string): Promise<void> {
  const record = await callDaemon('pause', { id });
  inform(`Paused ${record.id}. To let it go on: agentd unpause ${record.id}`);
}

async function unpause(id: string): Promise<void> {
  const record = await callDaemon('unpause', { id });
  inform(`${record.id} goes on.`);
}

async function forward(id: string, port: number, { to }: { to?: number }): Promise<void> {
  const forwarded = await callDaemon('forward', { id, port, to });
  printLines([`http://127.0.0.1:${forwarded.port}`]);
  inform(`This leads to port ${port} of ${forwarded.id} until that agent ends.`);
}

function port(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a port from 1 to 65535.');
}

async function rm(ids: string[], { force }: { force?: boolean }): Promise<void> {
  const { removed } = await callDaemon('remove', { ids, force });
  printLines(removed);
  inform(`Removed ${counted(removed.length, 'agent')}.`);
}

async function prune({
  olderThan,
  dryRun,
  force,
}: {
  olderThan?: number;
  dryRun?: boolean;
  force?: boolean;
}): Promise<void> {
  const { removed, unmerged } = await callDaemon('prune', { olderThanMs: olderThan, dryRun, force });
  printLines(removed);
  inform(`${dryRun ? 'Would remove' : 'Removed'} ${counted(removed.length, 'agent')}.`);
  for (const id of unmerged)
    inform(`Kept the run of ${id}, which has unmerged work: "agentd merge ${id}", or --force.`);
}
