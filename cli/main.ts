#!/usr/bin/env node
import { CommanderError } from 'commander';
import { codeOf, messageOf } from '../shared/domain/errors.ts';
import { toned } from '../shared/view/text.ts';
import { EXIT, exitCodeOfError } from './exit-codes.ts';
import { createProgram } from './program.ts';
import { inform, printErrorIfJson, tolerateClosedOutput } from './terminal/output.ts';
import { canShowViews } from './tui/load.ts';

tolerateClosedOutput();

const args = process.argv.slice(2);
const opensChat = [undefined, '-c', '--continue', '-r', '--resume'].includes(args[0]) && canShowViews();

// The process ends by itself, since `process.exit` would cut off output that is still on its way.
createProgram()
  .parseAsync(opensChat ? ['chat', ...args] : args, { from: 'user' })
  .catch((error: unknown) => {
    if (error instanceof CommanderError) {
      // It has said what is wrong, or has shown the help that was asked for.
      if (error.exitCode === 0) return;
      const isHelp = error.code === 'commander.help';
      printErrorIfJson(isHelp ? 'Name a command.' : error.message.replace(/^error: /, ''), 'usage', EXIT.usage);
      process.exitCode = EXIT.usage;
      return;
    }
    inform([toned('bad', 'error: '), messageOf(error)]);
    printErrorIfJson(messageOf(error), codeOf(error), exitCodeOfError(error));
    process.exitCode = exitCodeOfError(error);
  });
