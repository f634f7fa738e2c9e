import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

const LONGEST_PATH = 4096;

/** Models invent folders, as in /home/user/project/src/a.js. Gives the longest end of such a path that `cwd` has. */
export function realEnding(cwd: string, path: string): string | undefined {
  const whole = resolve(cwd, path);
  if (whole.length > LONGEST_PATH || existsSync(dirname(whole))) return undefined;
  const names = whole.split('/').slice(1);
  return names.map((_, first) => names.slice(first).join('/')).find((end) => existsSync(join(cwd, end)));
}
