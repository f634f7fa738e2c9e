import { execaSync } from 'execa';

const found = execaSync('sh', ['-c', 'command -v bwrap'], { reject: false }).stdout;
if (!found) throw new Error('This suite needs bubblewrap: put bwrap on the PATH.');

export const BWRAP = found;

const attempt = (command) => `if (${command}) >/dev/null 2>&1; then echo worked; else echo failed; fi`;

/** Runs each command of a table in `auto` mode, and gives the table of which worked. */
export async function outcomes(world, table, ...flags) {
  const commands = Object.keys(table);
  const results = await world.bash(commands.map(attempt), ...flags);
  return Object.fromEntries(commands.map((command, index) => [command, results[index].trim()]));
}

/** Ends the script unless it runs in the sandbox. */
export const IN_SANDBOX = 'grep -q bwrap /proc/1/comm || exit 9';
