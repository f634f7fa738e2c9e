import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { processIdentity } from '../../shared/node/processes/table.ts';

/** Ways for a command to outlive its caller. Only Linux has `setsid`. */
const ESCAPES = [
  'nohup sh "$NAP" >/dev/null 2>&1',
  ...(process.platform === 'linux' ? ['setsid sh "$NAP"'] : []),
  `(trap '' TERM; exec sh "$NAP")`,
  'sh "$NAP"',
];

export const RUNAWAY_COMMAND = ESCAPES.join(' & ');
export const RUNAWAY_PROCESSES = ESCAPES.length;

/** Notes its pid, then only sleeps: for a minute, so that it ends even if the demo itself is killed. */
const NAP = 'echo $$ >> "$0.pids"\nexec sleep 60\n';

export interface Runaway {
  /** What `RUNAWAY_COMMAND` needs. */
  env: Record<string, string>;
  /** Asks the system, not the daemon. */
  livePids(): number[];
}

export function plantRunaway(folder: string): Runaway {
  const script = join(folder, 'nap');
  writeFileSync(script, NAP);
  writeFileSync(`${script}.pids`, '');
  return {
    env: { NAP: script },
    livePids() {
      const pids = readFileSync(`${script}.pids`, 'utf8').split('\n').filter(Boolean).map(Number);
      return pids.filter((pid) => processIdentity(pid) !== null);
    },
  };
}
