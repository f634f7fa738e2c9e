import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Readable, type Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { AgentdError, errnoOf } from '../../../shared/domain/errors.ts';
import type { Mark } from '../../../shared/domain/process-scope.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { sendSignal } from '../../../shared/node/processes/signal.ts';
import { trustedEnv, trustedProgram } from '../../../shared/node/trusted-programs.ts';
import { LIST_PROGRAMS, withoutRepositoryPrograms } from './programs.ts';

/** How git is run. From `env` it gets only the variables that locate its programs and the user's settings. */
export interface Git {
  env: Record<string, string | undefined>;
  mark: Mark;
  signal?: AbortSignal;
}

/** For a command that would leave the repository damaged if it were stopped halfway. */
export const uninterruptible = (git: Git): Git => ({ ...git, signal: undefined });

/** A folder from which git finds the repository, or a checkout, which works even if an agent has changed `.git`. */
export type Location = string | (Checkout & { index?: string });

const LOCATE_SETTINGS = ['HOME', 'XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL', 'GIT_CONFIG_NOSYSTEM'];
const INHERITED = ['PATH', 'TMPDIR', ...LOCATE_SETTINGS];

/** The variables that git gets. */
export const inheritedBy = (env: Git['env']): Git['env'] =>
  Object.fromEntries(INHERITED.map((name) => [name, env[name]]));

/** The variables by which git finds the user's settings. */
export const settingsOf = (env: Git['env']): Git['env'] =>
  Object.fromEntries(LOCATE_SETTINGS.map((name) => [name, env[name]]));

const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.splitIndex=false',
  'core.safecrlf=false',
  'submodule.recurse=false',
  'merge.renormalize=false',
  'merge.directoryRenames=false',
  'user.name=agentd',
  'user.email=agentd@localhost',
].flatMap((setting) => ['-c', setting]);

/** These commands read no file's content and merge nothing, so they start no filter or merge driver. */
const RUN_NO_PROGRAMS = [
  'config',
  'for-each-ref',
  'rev-parse',
  'rev-list',
  'ls-tree',
  // Except with --modified, which agentd never asks for.
  'ls-files',
  'check-attr',
  'check-ref-format',
  // Always with --cached.
  'diff-index',
  'diff-tree',
  // Always with --numstat.
  'apply',
  'var',
  'fast-import',
  'commit-tree',
  'update-ref',
  'symbolic-ref',
  'pack-objects',
  'unpack-objects',
  'index-pack',
];

interface Options {
  /** For entries of a reflog, in seconds. */
  time?: number;
  /** Added to what it gets. */
  env?: Git['env'];
  input?: string | Buffer | AsyncIterable<Buffer>;
  /** An exit code other than 0 that is no failure. */
  alsoFine?: number;
  /** Receives the output in place of the result, for output of any size. */
  to?: Writable;
  /** `latin1` keeps every byte of a path. */
  encoding?: 'latin1';
  /** Not even the user's own, which may be slow, fail, or store what they read. */
  withoutFilters?: boolean;
}

/** Resolves to what it printed, less the last newline. */
export async function run(git: Git, location: Location, args: string[], options: Options = {}): Promise<string> {
  if (RUN_NO_PROGRAMS.includes(args[0] ?? '')) return start(git, location, args, {}, options);
  const listing = await start(git, location, LIST_PROGRAMS, {}, { alsoFine: 1 });
  return start(git, location, args, withoutRepositoryPrograms(listing, options.withoutFilters), options);
}

async function start(git: Git, location: Location, args: string[], extraEnv: NodeJS.ProcessEnv, options: Options) {
  const { input = [], alsoFine, to } = options;
  git.signal?.throwIfAborted();
  const cwd = typeof location === 'string' ? location : location.root;
  const child = spawn(trustedProgram('git', git.env), [...SETTINGS, ...args], {
    cwd,
    env: {
      ...envOf(git, location),
      ...extraEnv,
      ...options.env,
      GIT_COMMITTER_DATE: options.time ? `@${options.time} +0000` : undefined,
    },
    detached: true,
  });
  // The group holds its filters too. SIGTERM lets git remove its lock files.
  const signalGroup = (signal: NodeJS.Signals) => child.pid && sendSignal(-child.pid, signal);
  const stop = () => signalGroup('SIGTERM');
  git.signal?.addEventListener('abort', stop, { once: true });
  child.on('exit', () => git.signal?.aborted && signalGroup('SIGKILL'));
  // If either stream breaks, git fails and says so.
  pipeline(Readable.from(input), child.stdin).catch(() => {});
  const printed = to ? pipeline(child.stdout, to).catch(() => {}) : buffer(child.stdout);

  const [[code], out, err] = await Promise.all([once(child, 'close'), printed, buffer(child.stderr)])
    .catch((error: unknown) => {
      if (errnoOf(error) !== 'ENOENT') throw error;
      throw new AgentdError('unavailable', `git could not be run in ${cwd}. Check that both are there.`);
    })
    .finally(() => git.signal?.removeEventListener('abort', stop));
  git.signal?.throwIfAborted();
  if (code === 0 || code === alsoFine) return (out ?? '').toString(options.encoding).replace(/\n$/, '');
  throw new AgentdError('unavailable', `git ${args[0]} failed in ${cwd}: ${oneLine(err.toString(), 600)}`);
}

/** The entries of output that was asked for with `-z`. */
export const entriesOf = (output: string): string[] => output.split('\0').filter(Boolean);

export const terminatedBy = (end: '\0' | '\n', entries: string[]): string =>
  entries.map((entry) => entry + end).join('');

function envOf({ env, mark }: Git, location: Location): NodeJS.ProcessEnv {
  return {
    ...trustedEnv(inheritedBy(env)),
    [mark.variable]: mark.value,
    LC_ALL: 'C',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_TERMINAL_PROMPT: '0',
    // A partial clone would fetch what it lacks, with a program that its configuration names.
    GIT_ALLOW_PROTOCOL: '',
    ...(typeof location !== 'string' && {
      GIT_WORK_TREE: location.root,
      GIT_DIR: location.gitDir,
      GIT_COMMON_DIR: location.commonDir,
      GIT_INDEX_FILE: location.index,
    }),
  };
}
