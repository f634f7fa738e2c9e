import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { deferred } from '../../shared/domain/async.ts';
import { formatDuration } from '../../shared/domain/duration.ts';
import { errnoOf } from '../../shared/domain/errors.ts';
import { sweep } from '../../shared/node/processes/sweep.ts';
import { currentTick } from '../../shared/node/processes/table.ts';

const MAX_OUTPUT_BYTES = 4 * 2 ** 20;
const GRACE_MS = 100;
/** Only a process that escaped the sweep can hold a pipe open for longer. */
const DRAIN_MS = 500;

export interface Program {
  argv: [string, ...string[]];
  cwd: string;
  env: Record<string, string>;
  input?: string;
  timeoutMs: number;
  /** Begins the mark on its processes. */
  owner: string;
  signal?: AbortSignal;
}

/** It has an exit code, or else words for why not. */
type Exit = { code: number } | { code: null; fault: string };
export type ProgramResult = Exit & { stdout: string; stderr: string };

/** The process that runs programs: the variable of its marks, and a signal that is aborted when it stops. */
interface Owner {
  markVariable: string;
  closing: AbortSignal;
}

let started = 0;
const running = new Set<Promise<ProgramResult>>();

/** Runs a program of the user's, within bounds. Resolves once it and all that it started are gone. */
export function runProgram(owner: Owner, program: Program): Promise<ProgramResult> {
  const ran = run(owner, program);
  running.add(ran);
  return ran.finally(() => running.delete(ran));
}

/** For a daemon that is stopping. */
export const programsEnded = (): Promise<unknown> => Promise.allSettled(running);

async function run({ markVariable, closing }: Owner, program: Program): Promise<ProgramResult> {
  const { argv, cwd, env, input, timeoutMs, owner, signal } = program;
  const mark = { variable: markVariable, value: `${owner}/${++started}` };
  const scope = { mark, groups: new Set<number>(), since: currentTick() };
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const ending = deferred<Exit>();
  const fail = (fault: string) => ending.resolve({ code: null, fault });
  const unstarted = (error: unknown) => fail(`could not be started in ${cwd} (${errnoOf(error)})`);
  const stop = () => fail('was stopped');
  const timer = setTimeout(() => fail(`did not finish within ${formatDuration(timeoutMs)}`), timeoutMs);
  for (const each of [closing, signal]) each?.addEventListener('abort', stop);

  /** Gives the function that waits for the rest of the output. */
  function start(): () => Promise<void> {
    const child = spawn(argv[0], argv.slice(1), { cwd, env: { ...env, [mark.variable]: mark.value }, detached: true });
    const closed = new Promise((resolve) => child.on('close', resolve).on('error', unstarted));
    if (child.pid) scope.groups.add(child.pid);
    child.on('exit', (code, killer) => (code === null ? fail(`was ended by ${killer}`) : ending.resolve({ code })));
    child.stdin.on('error', () => {}).end(input);
    let bytes = 0;
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes <= MAX_OUTPUT_BYTES) return void output[name].push(chunk);
        fail(`printed over ${MAX_OUTPUT_BYTES / 2 ** 20} MiB`);
        child[name].destroy();
      });
    }
    return async () => {
      await Promise.race([closed, sleep(DRAIN_MS, null, { ref: false })]);
      for (const stream of child.stdio) stream?.destroy();
    };
  }

  let drain: (() => Promise<void>) | undefined;
  try {
    if (closing.aborted || signal?.aborted) stop();
    else drain = start();
  } catch (error) {
    unstarted(error);
  }
  const ended = await ending.promise;
  clearTimeout(timer);
  for (const each of [closing, signal]) each?.removeEventListener('abort', stop);
  await sweep(scope, { graceMs: GRACE_MS });
  await drain?.();
  const text = (chunks: Buffer[]) => new TextDecoder().decode(Buffer.concat(chunks));
  return { ...ended, stdout: text(output.stdout), stderr: text(output.stderr) };
}
