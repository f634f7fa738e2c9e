import { Command } from 'commander';
import { VERSION } from '../shared/node/package.ts';
import { printable } from '../shared/view/text.ts';
import { addDiffCommand } from './commands/diff.ts';
import { addMergeCommand } from './commands/merge.ts';
import { addControlCommands } from './commands/control.ts';
import { addExtensionCommands } from './commands/extensions.ts';
import { addInspectCommands } from './commands/inspect.ts';
import { examples } from './commands/common.ts';
import { addPermissionCommands } from './commands/permissions.ts';
import { addServeCommands } from './commands/serve.ts';
import { addSetUpCommands } from './commands/set-up.ts';
import { addShareCommands } from './commands/share.ts';
import { addUndoCommands } from './commands/undo.ts';
import { addWorktreeCommand } from './commands/worktree.ts';
import { addWorkCommands } from './commands/work.ts';

const NOTES = `
With no command, on a terminal, it opens chat. So do -c and -r, which go on
with an earlier session.

An ID may be any unique prefix. To choose a model, set OPENAI_BASE_URL,
OPENAI_API_KEY and AGENTD_MODEL; for Claude, ANTHROPIC_API_KEY and
AGENTD_MODEL. Or write ~/.agentd/config.toml.

Exit codes: 0 completed, 1 failed, 2 bad usage or configuration, 124 timed out,
130 killed.`;

/** Every command. Each file of `commands/` declares a group of them, with their actions below. */
export function createProgram(): Command {
  const program = new Command('agentd')
    .description('Runs coding agents that delegate to isolated subagents, and can always kill them.')
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(printable(message)) })
    .showHelpAfterError('(--help shows the usage)')
    .addHelpText('after', examples('demo', 'run "find out how login works, then fix its timeout"', 'ps', 'kill a3f9'))
    .addHelpText('after', NOTES);
  addWorkCommands(program.commandsGroup('Run agents:'));
  addInspectCommands(program.commandsGroup('Look at them:'));
  addShareCommands(program);
  addControlCommands(program.commandsGroup('Control them:'));
  addDiffCommand(program.commandsGroup('Their changes:'));
  addWorktreeCommand(program);
  addMergeCommand(program);
  addUndoCommands(program);
  addPermissionCommands(program.commandsGroup('Answer them:'));
  addServeCommands(program.commandsGroup('Serve other programs:'));
  addExtensionCommands(program.commandsGroup('Extend them:'));
  addSetUpCommands(program.commandsGroup('Daemon and set-up:'));
  return program.helpCommand('help [command]', 'show the help of a command');
}
