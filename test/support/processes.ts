import { randomInt } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';

export function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

const statFields = (pid) => procFile(pid, 'stat').split(') ').at(-1).split(' ');
const startTick = (pid) => Number(statFields(pid)[19]);

/** A zombie has no command line, and counts as gone. */
export const isAlive = (pid) => procFile(pid, 'cmdline') !== '';
/** Unlike `isAlive`, this is not misled while a process runs `exec`. */
export const hasExited = (pid) => ['', 'Z', 'X'].includes(statFields(pid)[0]);
export const isStopped = (pid) => statFields(pid)[0] === 'T';

/** Only a process younger than this test file's can be one of its own. */
export function findPids(matches) {
  const born = startTick(process.pid);
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid && startTick(pid) >= born && matches(pid));
}

export const pidsWithVariable = (entry) => findPids((pid) => procFile(pid, 'environ').split('\0').includes(entry));

export const childrenRunning = (parent, file) =>
  findPids((pid) => Number(statFields(pid)[1]) === parent && procFile(pid, 'cmdline').includes(file));

/** A long sleep with a duration of its own, by which its processes can be told from all others. */
export function uniqueSleep() {
  const seconds = `900.${randomInt(1e9, 1e12)}`;
  const command = `sleep ${seconds}`;
  return {
    command,
    /** Four sleeps: in the foreground, under nohup, in a new session, and deaf to SIGTERM. */
    stubborn: `(trap '' TERM; exec ${command}) & setsid ${command} & nohup ${command} >/dev/null 2>&1 & ${command}`,
    pids: () => findPids((pid) => procFile(pid, 'cmdline') === `sleep\0${seconds}\0`),
  };
}

export function killAll(pids) {
  for (const pid of pids) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It ended by itself meanwhile.
    }
  }
}
