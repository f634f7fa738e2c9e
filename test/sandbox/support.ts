import { execaSync } from 'execa';
import { onlyLooks } from '../../daemon/policy/shell/only-looks.ts';
import { findPids, procFile } from '../support/processes.ts';

const found = execaSync('sh', ['-c', 'command -v bwrap'], { reject: false }).stdout;
if (!found) throw new Error('This suite needs bubblewrap: put bwrap on the PATH.');

export const BWRAP = found;

const attempt = (command) => `if (${command}) >/dev/null 2>&1; then echo worked; else echo failed; fi`;

/** Put before a command, it gets that the sandbox of one that may write. */
export const AS_WRITER = ': > /tmp/writer; ';

/**
 * Runs each command of a table in `auto` mode, and gives the table of which worked. One that only reads runs in both
 * kinds of sandbox, and counts only if they agree.
 */
export async function outcomes(world, table, ...flags) {
  const runs = [];
  for (const command of Object.keys(table)) {
    runs.push([command, attempt(command)]);
    if (await onlyLooks(attempt(command))) runs.push([command, AS_WRITER + attempt(command)]);
  }
  const results = await world.bash(
    runs.map(([, script]) => script),
    ...flags,
  );
  const outcomeOf = (command) => new Set(results.filter((_, index) => runs[index][0] === command));
  return Object.fromEntries(Object.keys(table).map((command) => [command, [...outcomeOf(command)].join('').trim()]));
}

/** Ends the script unless it runs in the sandbox. */
export const IN_SANDBOX = 'grep -q bwrap /proc/1/comm || exit 9';

/** Prints the mark of the sandbox that it runs in. */
export const MARK = 'env | sed -n "s/^AGENTD_MARK_.*=//p"';

/** The marks of this world's shells that are inside a finished sandbox. */
export const shellsOf = (world) =>
  findPids((pid) => procFile(pid, 'cmdline') === '/bin/sh\0-s\0')
    .map((pid) => procFile(pid, 'environ'))
    .filter((variables) => variables.includes(`\0PWD=${world.cwd}\0`))
    .map((variables) => /AGENTD_MARK_\w+=([^\0]*)/.exec(variables)?.[1]);
