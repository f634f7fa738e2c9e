#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf } from '../shared/domain/errors.ts';
import { toned } from '../shared/view/text.ts';
import { EXIT, exitCodeOfError } from './exit-codes.ts';
import { createProgram } from './program.ts';
import { inform, tolerateClosedOutput } from './terminal/output.ts';

tolerateClosedOutput();

// The process ends by itself, since `process.exit` would cut off output that is still on its way.
createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
      return;
    }
    inform([toned('bad', 'error: '), messageOf(error)]);
    process.exitCode = exitCodeOfError(error);
  });
