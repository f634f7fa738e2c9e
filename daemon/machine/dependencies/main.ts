// A process for large copies. It reads a list of tasks, and prints what it made for each.
import { readFileSync } from 'node:fs';
import { messageOf } from '../../../shared/domain/errors.ts';
import { performAll } from './tasks.ts';

performAll(JSON.parse(readFileSync(0, 'utf8')), async () => {}).then(
  (made) => console.log(JSON.stringify(made)),
  (error: unknown) => {
    console.error(messageOf(error));
    process.exitCode = 1;
  },
);
