import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { deferred } from '../../shared/domain/async.ts';
import { formatDuration } from '../../shared/domain/duration.ts';
import { errnoOf } from '../../shared/domain/errors.ts';
import { sweep } from '../../shared/node/processes/sweep.ts';
import { currentTick } from '../../shared/node/processes/table.ts';
import { foldersLeftOut, trustedEnv, trustedProgram } from '../../shared/node/trusted-programs.ts';

const MAX_OUTPUT_BYTES = 4 * 2 ** 20;
/** A shell's exit code for a program that it did not find. */
const NOT_FOUND = 127;
const GRACE_MS = 100;
/** Only a process that escaped the sweep can hold a pipe open for longer. */
const DRAIN_MS = 500;

export interface Program {
  argv: [string, ...string[]];
  cwd: string;
  env: Record<string, string>;
  /** The first part of the mark on its processes. */
  owner: string;
}

interface BoundedProgram extends Program {
  input?: string;
  timeoutMs: number;
  signal?: AbortSignal;
}

/** An exit code, or else the reason why there is none. */
type Exit = { code: number } | { code: null; fault: string };
export type ProgramResult = Exit & { stdout: string; stderr: string };

/** The process that runs programs: the variable of its marks, and a signal that is aborted when it stops. */
interface Owner {
  markVariable: string;
  closing: AbortSignal;
}

let started = 0;
const running = new Set<Promise<ProgramResult>>();

/** Starts a program with a process group and a mark of its own, so that sweeping `scope` ends all that it starts. */
export function spawnMarked(markVariable: string, { argv: [command, ...args], cwd, env, owner }: Program) {
  const mark = { variable: markVariable, value: `${owner}/${++started}` };
  const since = currentTick();
  const child = spawn(command, args, { cwd, env: { ...env, [mark.variable]: mark.value }, detached: true });
  return { child, scope: { mark, groups: new Set(child.pid ? [child.pid] : []), since } };
}

/** Runs a user's program, with limits on its time and output. Resolves once it and all that it started are gone. */
export function runProgram(owner: Owner, program: BoundedProgram): Promise<ProgramResult> {
  const ran = run(owner, program);
  running.add(ran);
  return ran.finally(() => running.delete(ran));
}

/** For a daemon that is stopping. */
export const programsEnded = (): Promise<unknown> => Promise.allSettled(running);

const notRun = (fault: string): ProgramResult => ({ code: null, fault, stdout: '', stderr: '' });

async function run({ markVariable, closing }: Owner, program: BoundedProgram): Promise<ProgramResult> {
  const { cwd, input, timeoutMs, signal } = program;
  if (closing.aborted || signal?.aborted) return notRun('was stopped');
  const [command, ...args] = program.argv;
  let spawned: ReturnType<typeof spawnMarked>;
  try {
    spawned = spawnMarked(markVariable, {
      ...program,
      argv: [trustedProgram(command, program.env), ...args],
      env: trustedEnv(program.env),
    });
    if (!spawned.child.pid) throw (await once(spawned.child, 'error'))[0];
  } catch (error) {
    return notRun(
      `could not be started in ${cwd} (${errnoOf(error)})${errnoOf(error) === 'ENOENT' ? whereNotLooked(program) : ''}`,
    );
  }

  const { child, scope } = spawned;
  const closed = once(child, 'close');
  const ending = deferred<Exit>();
  const fail = (fault: string) => ending.resolve({ code: null, fault });
  const stop = () => fail('was stopped');
  const timer = setTimeout(() => fail(`did not finish within ${formatDuration(timeoutMs)}`), timeoutMs);
  for (const each of [closing, signal]) each?.addEventListener('abort', stop);
  child.on('exit', (code, killer) => (code === null ? fail(`was ended by ${killer}`) : ending.resolve({ code })));
  child.stdin.on('error', () => {}).end(input);

  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let bytes = 0;
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MAX_OUTPUT_BYTES) return void output[name].push(chunk);
      fail(`printed over ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`);
      child[name].destroy();
    });
  }

  const ended = await ending.promise;
  clearTimeout(timer);
  for (const each of [closing, signal]) each?.removeEventListener('abort', stop);
  await sweep(scope, { graceMs: GRACE_MS });
  await Promise.race([closed, sleep(DRAIN_MS, null, { ref: false })]);
  for (const stream of child.stdio) stream?.destroy();
  const text = (chunks: Buffer[]) => new TextDecoder().decode(Buffer.concat(chunks));
  const stderr = text(output.stderr);
  const hint = ended.code === NOT_FOUND && whereNotLooked(program);
  return { ...ended, stdout: text(output.stdout), stderr: hint ? stderr.trimEnd() + hint : stderr };
}

/** It may well be on the user's PATH. */
function whereNotLooked({ env }: Program): string {
  const folders = foldersLeftOut(env).join(', ');
  return folders && `. Agents can write to ${folders}, so a program there must be named by its path`;
}
