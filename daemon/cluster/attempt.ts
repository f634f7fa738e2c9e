import { join, resolve } from 'node:path';
import { messageOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Sighting } from '../../shared/domain/workspace.ts';
import { stateOf } from '../../shared/node/file-version.ts';
import type { CallResult, Grant } from '../../shared/protocol/link.ts';
import { dispatchTo, type Handlers, type Peer } from '../../shared/protocol/peer.ts';
import { gitOfDaemon } from '../features/worktrees/worktrees.ts';
import { openCalls } from '../journal/history.ts';
import type { Git } from '../machine/git/run.ts';
import { pathsFrom } from '../policy/judge-command.ts';
import { resolved } from '../policy/judge-file.ts';
import { standingOf } from '../policy/policy.ts';
import { analyzeScript } from '../policy/shell/analyze.ts';
import { isChange } from '../runtime/tool.ts';
import type { Turn } from '../runtime/turn.ts';
import type { Placement } from './dispatcher.ts';
import type { Handover } from './handover.ts';
import { type HomeLink, peerOn, type RemoteGrant, type RunnerLink } from './link.ts';
import { Mirror } from './mirror.ts';
import { servePacks } from './objects.ts';
import { chunksOf, outputsNamedIn, writeChunk } from './outputs.ts';

/** One runner's time with a turn. Closing the link fences it: nothing that it says afterwards is heard. */
export class Attempt {
  readonly runner: Peer<RunnerLink>;
  readonly name: string;
  hasSandbox = false;
  readonly #turn: Turn;
  readonly #handover: Handover;
  readonly #socket: Placement['socket'];
  readonly #mirror: Mirror;
  readonly #session: string;
  /** The calls that may be changing files, and the files that it may send as their output. */
  readonly #changing = new Set<number>();
  readonly #outputs = new Set<string>();
  readonly #inner = new Set<string>();
  #mayHaveChanged = false;
  /** The last of the transfers, which are made one at a time. */
  #transfers: Promise<unknown> = Promise.resolve();

  constructor(turn: Turn, handover: Handover, { socket, runner }: Placement) {
    const closed = new AbortController();
    socket.on('close', () => closed.abort());
    // Not the turn's signal, since what a stopped agent has changed is still brought home.
    const git = { ...gitOfDaemon(turn.services, turn.setting.commandEnv), signal: closed.signal };
    this.name = runner;
    this.#turn = turn;
    this.#handover = handover;
    this.#socket = socket;
    this.#mirror = new Mirror(turn, git);
    this.#session = join(turn.services.home, 'sessions', turn.agent.record.sessionId);
    this.runner = peerOn<RunnerLink>(socket, dispatchTo<HomeLink>(this.#serve(git)));
  }

  get isLost(): boolean {
    return this.#socket.readyState !== this.#socket.OPEN;
  }

  async prepare(): Promise<void> {
    const { writable } = this.#turn.setting.config.sandbox;
    const workspace = { ...(await this.#inOrder(() => this.#mirror.describe())), session: this.#session, writable };
    this.hasSandbox = (await this.runner.request('prepare', workspace)).hasSandbox;
  }

  /** Once its processes are gone: what they changed since the last call. What cannot travel is kept on the runner. */
  async collect(): Promise<void> {
    if (!this.#mayHaveChanged) return;
    const whyLeft = await this.#inOrder(() => this.#mirror.pull(this.runner)).then(
      (inner) => inner.length > 0 && `inner repositories do not travel: ${oneLine(inner.join(', '), 300)}`,
      messageOf,
    );
    if (!whyLeft) return;
    const kept = await this.runner.request('keep', {});
    this.#turn.notes.add(`Not all of its files came back (${whyLeft}). The runner ${this.name} keeps them in ${kept}.`);
  }

  /** Resolves once it can no longer touch the mirror. */
  async close(): Promise<void> {
    this.#socket.terminate();
    await this.#transfers;
  }

  #serve(git: Git): Handlers<HomeLink> {
    const handover = this.#handover;
    const { daemon } = handover;
    /** What a worker says after a call's result waits until that is durable. */
    const caughtUp = () => this.#inOrder(() => {});
    return {
      ...servePacks(git, () => this.#mirror.worktree),
      open: (surroundings) => daemon.notify('open', surroundings),
      group: (group) => daemon.notify('group', group),
      step: ({ note }) => caughtUp().then(() => handover.step(note)),
      finish: (outcome) => caughtUp().then(() => daemon.request('finish', outcome)),
      beginCall: async ({ index }) => {
        await caughtUp();
        const begun = await handover.begin(index);
        return 'grant' in begun ? { grant: await this.#inOrder(() => this.#grant(index, begun.grant)) } : begun;
      },
      endCall: ({ index, result }) => this.#inOrder(async () => handover.end(index, await this.#land(index, result))),
      commandEnded: ({ taskId, status }) =>
        this.#inOrder(async () => handover.commandEnded(taskId, status + (await this.#pull()))),
      putOutput: (chunk) => (this.#outputs.has(chunk.path) ? writeChunk(chunk) : undefined),
    };
  }

  /** Sees that the runner has what the call needs. */
  async #grant(index: number, { checked, ...grant }: Grant): Promise<RemoteGrant> {
    const { history, record } = this.#turn.agent;
    const name = openCalls(history.messages).find(([place]) => place === index)?.[1].name ?? '';
    const args = grant.args as { command?: string; cwd?: string };
    const { command = '', cwd } = args;
    const plain = this.#turn.services.tools.find((tool) => tool.name === name)?.amountsTo?.(args) ?? [];
    const paths = plain.map((call) => call.args.path);
    const hasChildren = [...history.tasks.values()].some(({ kind }) => kind !== 'command');
    if (hasChildren || this.#turn.hooks) await this.#mirror.push(this.runner);
    for (const output of outputsNamedIn([...paths, command].join(' '), this.#session)) {
      if (this.#outputs.has(output)) continue;
      for await (const chunk of chunksOf(output)) await this.runner.request('putOutput', chunk);
    }
    const isOnlyShownHarmless = grant.env?.BASH_ENV && !grant.sandbox;
    const named = isOnlyShownHarmless ? pathsFrom(cwd, await analyzeScript(command)) : undefined;
    this.#checkIsLive();

    const rule = plain.some(isChange) ? 'Edit' : plain[0] && 'Read';
    const { mode, frozen, deny, ask } = standingOf(this.#turn, rule ?? name);
    if (rule === 'Edit' || (name === 'Bash' && !frozen)) {
      this.#changing.add(index);
      this.#mayHaveChanged = true;
    }
    this.#outputs.add(grant.outputPath);
    if (grant.spare) this.#outputs.add(grant.spare.outputPath);
    this.#handover.grant(index, grant);
    if (named && mode !== 'yolo') return { ...grant, named };
    const isPathJudged = rule && (mode !== 'yolo' || deny.length + ask.length > 0);
    // The runner knows the session's folder by the name that it was given, which may lead through a link.
    const real = (path: string) =>
      resolved(resolve(record.cwd, path)).replace(resolved(this.#session), () => this.#session);
    return isPathJudged ? { ...grant, judged: paths.map((path) => [path, real(path)]) } : grant;
  }

  /** Brings a call's changes home before its result is recorded. */
  async #land(index: number, { file, ...result }: CallResult): Promise<CallResult> {
    const paths = [file ?? []].flat().map(({ path }) => path);
    if (this.#changing.delete(index)) result.content += await this.#pull(paths);
    // The conflict check looks at the mirror, by this machine's clock.
    const seen: Sighting[] = [];
    for (const path of paths) {
      const state = await stateOf(path);
      if (state) seen.push({ path, version: state.version, at: Date.now() });
    }
    return { ...result, file: Array.isArray(file) ? seen : seen[0] };
  }

  /** Gives a warning for the model if it fails, since the cause is usually in its files. */
  async #pull(written?: string[]): Promise<string> {
    try {
      return this.#warnOf(await this.#mirror.pull(this.runner, written));
    } catch (error) {
      this.#checkIsLive();
      return `\n[Your changes could not be saved, and will be lost unless you mend this: ${messageOf(error)}]`;
    }
  }

  /** Tells the model of each inner repository once. */
  #warnOf(inner: string[]): string {
    const fresh = inner.filter((path) => !this.#inner.has(path));
    if (fresh.length === 0) return '';
    for (const path of fresh) this.#inner.add(path);
    const paths = oneLine(fresh.join(', '), 300);
    return `\n[Files in an inner repository are not saved with your work: ${paths}. To keep changes there, remove its .git or save a patch outside it.]`;
  }

  #inOrder<T>(transfer: () => T | Promise<T>): Promise<T> {
    const result = this.#transfers.then(() => this.#checkIsLive()).then(transfer);
    this.#transfers = result.catch(() => {});
    return result;
  }

  #checkIsLive(): void {
    if (this.isLost) throw new Error(`the runner ${this.name} was lost`);
  }
}
