// Processes, as `ps` shows them, for systems without /proc. Only the option for the environment differs between them.
import { AgentdError } from '../../domain/errors.ts';
import { sendSignal } from './signal.ts';
import { markFinder, type ProcessEntry, type ProcessSource, type ProcessTable } from './source.ts';

/** Never from the PATH, which may lead to a folder that agents write. */
const PS = '/bin/ps';
const WITH_ENVIRONMENT = process.platform === 'darwin' ? '-E' : 'e';
const COLUMNS = ['pid', 'ppid', 'pgid', 'uid', 'state', 'rss', 'time', 'lstart', 'args'];
const FORMAT = ['-ww', ...COLUMNS.flatMap((column) => ['-o', `${column}=`])];
const ROW = /^ *(\d+) +(\d+) +(\d+) +(-?\d+) +(\S)\S* +(\d+) +(\S+) +(\w+ +\w+ +\d+ +[\d:]+ +\d+) *(.*)$/s;
const OPTIONS = {
  cwd: '/',
  // In another time zone, the same process would have another start time.
  env: { LC_ALL: 'C', TZ: 'UTC0' },
  encoding: 'latin1',
  timeout: 10_000,
  killSignal: 'SIGKILL',
  maxBuffer: 128 * 2 ** 20,
} as const;

const MAX_LISTINGS = 3;
/** A start time is in whole seconds, and may have been rounded down twice. */
const START_ERROR_TICKS = 200;
/** A signal also finds a zombie, and a new process with the same pid. */
const TRUST_SIGNAL_MS = 5000;

interface Row extends Omit<ProcessEntry, 'marks'> {
  uid: number;
  /** The arguments, and then the environment if that was asked for, with only spaces between them all. */
  text: string;
}

const marksIn = markFinder(' ');
const listedAt = new WeakMap<object, number>();
/** By `keyOf`, the marks that stood after a process's arguments. */
let knownMarks = new Map<string, string[]>();

export const psSource: ProcessSource = {
  name: PS,
  countsChildren: false,
  currentTick: () => Math.floor(Date.now() / 10) - START_ERROR_TICKS,
  scan,

  identity(pid) {
    const { spawnSync } = process.getBuiltinModule('node:child_process');
    const { stdout, error } = spawnSync(PS, [...FORMAT, '-p', `${pid}`], OPTIONS);
    if (error) throw new AgentdError('unavailable', `Without /proc, agentd needs ${PS}, and: ${error.message}`);
    const [row] = parseRows(stdout);
    return row ? `${pid}:${row.startTick}` : null;
  },

  seemsAlive: (entry) =>
    performance.now() - (listedAt.get(entry) ?? -Infinity) < TRUST_SIGNAL_MS && sendSignal(entry.pid, 0),

  ownBytes: async ({ residentBytes }) => residentBytes,
};

/**
 * What looks like a mark may be an argument, so the arguments of such a process are listed alone and taken off. It may
 * have called exec meanwhile, so what remains counts only if the next listing shows the process unchanged.
 */
async function scan(since: number): Promise<ProcessTable> {
  const isWanted = ({ uid, startTick }: Row) => uid === process.getuid?.() && startTick >= since;
  for (let listings = 1; ; listings++) {
    const rows = await list([WITH_ENVIRONMENT, '-A']);
    const keys = new Map(rows.map((row) => [row, keyOf(row)]));
    const live = new Set(keys.values());
    knownMarks = new Map([...knownMarks].filter(([key]) => live.has(key)));
    const marksOf = (row: Row) => (keys.get(row) ? knownMarks.get(keys.get(row) ?? '') : []);
    const unsure = rows.filter((row) => isWanted(row) && !marksOf(row));
    if (unsure.length === 0 || listings === MAX_LISTINGS) {
      return new Map(rows.map((row) => [row.pid, entryOf(row, isWanted(row) ? (marksOf(row) ?? []) : null)]));
    }
    const plain = await list(['-p', unsure.map(({ pid }) => pid).join(',')]);
    const argumentsOf = new Map(plain.map(({ pid, text }) => [pid, text]));
    for (const row of unsure) {
      const args = argumentsOf.get(row.pid);
      if (args && `${row.text} `.startsWith(`${args} `))
        knownMarks.set(keyOf(row), marksIn(row.text.slice(args.length)));
    }
  }
}

/** Tells one run of one program from all others. Empty if it shows nothing like a mark. */
function keyOf({ pid, startTick, text }: Row): string {
  const seeming = marksIn(text);
  return seeming.length > 0 ? [pid, startTick, text.length, ...seeming].join(' ') : '';
}

function entryOf({ uid, text, ...stat }: Row, marks: string[] | null): ProcessEntry {
  const entry = { ...stat, marks };
  listedAt.set(entry, performance.now());
  return entry;
}

/** Empty if `ps` cannot be run, as when this user may start no more processes. */
function list(selection: string[]): Promise<Row[]> {
  const { execFile } = process.getBuiltinModule('node:child_process');
  return new Promise<string>((resolve) => {
    execFile(PS, [...selection, ...FORMAT], OPTIONS, (error, stdout) => resolve(error ? '' : stdout));
  }).then(parseRows, () => []);
}

export function parseRows(output: string): Row[] {
  return output.split('\n').flatMap((line) => {
    const [, pid, parent, group, uid, state = 'Z', kibibytes, time = '', started, text = ''] = ROW.exec(line) ?? [];
    if (state === 'Z') return [];
    return {
      pid: Number(pid),
      state,
      parent: Number(parent),
      group: Number(group),
      // macOS does not tell the session. A group lies within one, so it draws in no process that the session would not.
      session: Number(group),
      startTick: Date.parse(`${started} UTC`) / 10,
      residentBytes: Number(kibibytes) * 1024,
      cpuTicks: ticksIn(time),
      uid: Number(uid),
      text: text.trimEnd(),
    };
  });
}

/** macOS gives `minutes:seconds.hundredths`, and procps `[days-]hours:minutes:seconds`. */
function ticksIn(time: string): number {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = time.split(/[-:]/).map(Number).reverse();
  return Math.round(100 * (seconds + 60 * (minutes + 60 * (hours + 24 * days))));
}
