import { delimiter } from 'node:path';
import type { Launch, Mark, ProcessScope } from '../../shared/domain/process-scope.ts';
import { groupExists } from '../../shared/node/processes/signal.ts';
import { sweep } from '../../shared/node/processes/sweep.ts';
import { currentTick } from '../../shared/node/processes/table.ts';
import { trustedEnv, trustedProgram, withValuesRestored } from '../../shared/node/trusted-programs.ts';
import { READ_ONLY_ENV } from '../../shared/node/read-only-env.ts';
import type { Grant } from '../../shared/protocol/link.ts';
import { Command, type Following, type Handling, type Marked } from './command.ts';
import { Standby } from './standby.ts';

/** How often to check whether a process group that outlived its leader is empty. */
const GROUP_POLL_MS = 1000;

type Env = Record<string, string | undefined>;

type ShellLaunch = Omit<Launch, 'program' | 'args'> & { input: string } & Pick<Grant, 'isSandboxReusable'>;

interface Recipe {
  program: string;
  args: string[];
  cwd: string;
  env: Env;
}

interface CommandsOptions {
  env: Env;
  mark: Mark;
  onGroup(pgid: number, alive: boolean, taskId?: string): void;
  onBackgroundEnd(taskId: string, status: string): void;
}

/** Owns every process that one turn starts. */
export class Commands {
  readonly #options: CommandsOptions;
  readonly #scope: ProcessScope;
  /** Commands that still run or whose pipes are open. */
  readonly #live = new Set<Command>();
  /** Apart, since an agent goes back and forth between the two. */
  readonly #standbys = { reused: new Standby(), builtAhead: new Standby() };
  readonly #closing = new AbortController();
  #launched = 0;
  #isPaused = false;

  constructor(options: CommandsOptions) {
    this.#options = options;
    this.#scope = { mark: options.mark, groups: new Set(), since: currentTick() };
  }

  get #isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Starts one of agentd's own programs, which runs outside the sandbox and so must load nothing that an agent wrote. */
  async launch({ program, args, ...launch }: Launch): Promise<Command> {
    const env = { ...trustedEnv(this.#options.env), ...launch.env };
    const recipe = { program: trustedProgram(program, this.#options.env), args, cwd: launch.cwd, env };
    return this.#follow(this.#spawn(recipe, launch), launch);
  }

  /**
   * Has `sh` run an agent's command, which is the `input`, behind the programs that confine it, if any. Those end with
   * bubblewrap's `--`.
   */
  async launchShell(prefix: string[], { isSandboxReusable, ...launch }: ShellLaunch): Promise<Command> {
    const isSandboxed = prefix.length > 0;
    const spawn = () => this.#spawn(this.#shellBehind(prefix, launch), launch);
    // A task's mark is its id, which is not known ahead.
    if (!isSandboxed || launch.taskId) return this.#follow(spawn(), { ...launch, isSandboxed });
    const standby = this.#standbys[isSandboxReusable ? 'reused' : 'builtAhead'];
    await standby.built();
    launch.signal?.throwIfAborted();
    const { child, giveBack, buildNext } = standby.take(
      { prefix, cwd: launch.cwd, path: launch.path, env: launch.env },
      spawn,
    );
    if (!isSandboxReusable) buildNext();
    return this.#follow(child, { ...launch, isSandboxed, onIdle: isSandboxReusable ? giveBack : undefined });
  }

  /** The full path of a bash that no agent wrote. */
  get bash(): string {
    return trustedProgram('bash', this.#options.env);
  }

  #shellBehind(prefix: string[], { path = [], cwd, env: added }: ShellLaunch): Recipe {
    const withPath = (env: Env): Env => ({ ...env, PATH: env.PATH && [env.PATH, ...path].join(delimiter), ...added });
    const users = withPath(this.#options.env);
    const isSandboxed = prefix.length > 0;
    // What runs unasked because it only reads is taken for the system's program of that name.
    const isUnasked = added?.BASH_ENV === READ_ONLY_ENV.BASH_ENV;
    const env = isSandboxed || isUnasked ? withPath(trustedEnv(this.#options.env)) : users;
    const [program, ...args] = [...(isSandboxed ? withValuesRestored(prefix, users, env) : []), '/bin/sh', '-s'];
    return { program, args, cwd, env };
  }

  #spawn({ program, args, cwd, env }: Recipe, { taskId, input, signal }: Handling): Marked {
    if (this.#isClosed) throw new Error('The turn has ended, so nothing more can be started.');
    signal?.throwIfAborted();
    const { variable, value } = this.#options.mark;
    const mark = { variable, value: `${value}/${taskId ?? ++this.#launched}` };
    const child = process.getBuiltinModule('node:child_process').spawn(program, args, {
      cwd,
      env: { ...env, [variable]: mark.value },
      detached: true,
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    });
    // A broken pipe only means that the program has ended, which its exit reports.
    for (const pipe of child.stdio ?? []) pipe?.on('error', () => {});
    return Object.assign(child, { mark });
  }

  /** From here on it counts as a command that runs. */
  async #follow(child: Marked, launch: Following): Promise<Command> {
    const group = child.pid;
    if (group === undefined) return new Promise((_, reject) => child.once('error', reject));

    this.#scope.groups.add(group);
    this.#options.onGroup(group, true, launch.taskId);
    const scope = { mark: child.mark, groups: new Set([group]), since: this.#scope.since };
    const command = new Command(child, scope, launch, this.#closing.signal);
    command.setPaused(this.#isPaused);
    this.#live.add(command);
    void command.exited.then(() => command.isSurelyGone || this.#forgetGroupOnceEmpty(group));
    void command.closed.then(() => {
      this.#live.delete(command);
      if (command.isSurelyGone) this.#forgetGroup(group);
    });
    return command;
  }

  reportBackgroundEnd(taskId: string, status: string): void {
    if (!this.#isClosed) this.#options.onBackgroundEnd(taskId, status);
  }

  /** No command's timeout runs while the agent is paused. */
  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    for (const command of this.#live) command.setPaused(isPaused);
  }

  /** Closes, and kills all of the turn's processes at once. */
  async sweep(): Promise<void> {
    this.close();
    await sweep(this.#scope, { graceMs: 0 });
  }

  /** Resolves once every direct child is reaped. A worker thread that ended sooner would leave zombies. */
  async settled(): Promise<void> {
    await Promise.all([...this.#live].map((command) => command.exited));
    await Promise.all(Object.values(this.#standbys).map((standby) => standby.settled()));
  }

  /** Drops pipes and timers, and refuses new launches. It kills no command. */
  close(): void {
    this.#closing.abort();
    for (const standby of Object.values(this.#standbys)) standby.close();
    for (const command of this.#live) command.close();
  }

  #forgetGroupOnceEmpty(group: number): void {
    if (this.#isClosed || !this.#scope.groups.has(group)) return;
    if (groupExists(group)) setTimeout(() => this.#forgetGroupOnceEmpty(group), GROUP_POLL_MS).unref();
    else this.#forgetGroup(group);
  }

  #forgetGroup(group: number): void {
    if (!this.#isClosed && this.#scope.groups.delete(group)) this.#options.onGroup(group, false);
  }
}
