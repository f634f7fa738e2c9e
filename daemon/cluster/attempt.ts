import { resolve } from 'node:path';
import { serializer } from '../../shared/domain/async.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import type { JsonObject } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { SeenFile } from '../../shared/domain/workspace.ts';
import { stateOf } from '../../shared/node/file-version.ts';
import { ignoredFilesPath, outputsNamedIn } from '../../shared/node/home.ts';
import { resolved } from '../../shared/node/paths.ts';
import type { CallResult, Grant } from '../../shared/protocol/link.ts';
import { dispatchTo, type Handlers, type Peer } from '../../shared/protocol/peer.ts';
import { bashTool } from '../../shared/tools/bash.ts';
import { isChange, isCommand, isFileAccess } from '../../shared/tools/definition.ts';
import { openCalls } from '../journal/history.ts';
import type { Git } from '../machine/git/run.ts';
import { makeWayFor } from '../machine/make-way.ts';
import { maskFile } from '../machine/secrets/mask-file.ts';
import { pathsFrom } from '../policy/judge-command.ts';
import { analyzeScript } from '../policy/shell/analyze.ts';
import { policyOf } from '../runtime/permissions.ts';
import type { Turn } from '../runtime/turn.ts';
import { gitOfDaemon, sessionOf } from '../runtime/workspace.ts';
import type { Placement } from './dispatcher.ts';
import type { Handover } from './handover.ts';
import {
  type NetworkToDaemon,
  OWN_COMMAND,
  peerOn,
  type RemoteGrant,
  type RunnerLink,
  type RunnerToDaemon,
} from './link.ts';
import { Mirror } from './mirror.ts';
import { servePacks } from './objects.ts';
import { chunksOf, writeChunk } from './outputs.ts';
import type { RemoteNetwork } from './remote-network.ts';

/** The part of a turn that one runner serves. Once the link is closed, all that the runner sends is ignored. */
export class Attempt {
  readonly runner: Peer<RunnerLink>;
  readonly name: string;
  hasSandbox = false;
  readonly #turn: Turn;
  readonly #handover: Handover;
  readonly #socket: Placement['socket'];
  readonly #mirror: Mirror;
  readonly #session: string;
  /** The indexes of the calls that may be changing files. */
  readonly #changing = new Set<number>();
  /** The saved output that the runner may write with `putOutput`. */
  readonly #outputs = new Set<string>();
  /** The ignored files that it has written, while it is asked for them. */
  #ignored: Set<string> | undefined;
  readonly #reportedRepositories = new Set<string>();
  #mayHaveChanged = false;
  readonly #serially = serializer();

  constructor(turn: Turn, handover: Handover, network: RemoteNetwork, { socket, runner }: Placement) {
    const closed = new AbortController();
    socket.on('close', () => closed.abort()).on('close', network.disconnect);
    // Not the turn's signal, since what a stopped agent has changed is still fetched.
    const git = { ...gitOfDaemon(turn.services, turn.run.commandEnv), signal: closed.signal };
    this.name = runner;
    this.#turn = turn;
    this.#handover = handover;
    this.#socket = socket;
    this.#mirror = new Mirror(turn, git);
    this.#session = sessionOf(turn);
    this.runner = peerOn<RunnerLink>(socket, dispatchTo<RunnerToDaemon>({ ...this.#serve(git), ...network.handlers }));
  }

  get isLost(): boolean {
    return this.#socket.readyState !== this.#socket.OPEN;
  }

  async prepare(): Promise<void> {
    const { writable } = this.#turn.run.config.sandbox;
    const workspace = { ...(await this.#inOrder(() => this.#mirror.describe())), session: this.#session, writable };
    this.hasSandbox = (await this.runner.request('prepare', workspace)).hasSandbox;
  }

  /** A command of agentd's own. Like a call, it gets the files that it needs first, and its changes are fetched. */
  async runCommand(grant: Grant): Promise<CallResult> {
    const remote = await this.#inOrder(() => this.#grant(OWN_COMMAND, grant.tool ?? bashTool.name, grant));
    const result = await this.runner.request('runCommand', remote);
    return this.#inOrder(() => this.#receiveResult(OWN_COMMAND, result));
  }

  /** Fetches the last changes, once the agent's processes are gone. The runner keeps what cannot be fetched. */
  async collect(): Promise<void> {
    if (!this.#mayHaveChanged) return;
    const whyIncomplete = await this.#inOrder(async () => {
      const inner = await this.#mirror.pull(this.runner);
      if (inner.length === 0) await this.#fetchIgnored();
      return inner;
    }).then(
      (inner) => inner.length > 0 && `inner repositories do not travel: ${oneLine(inner.join(', '), 300)}`,
      messageOf,
    );
    if (!whyIncomplete) return;
    const kept = await this.runner.request('keep', {});
    this.#turn.notes.add(
      `Not all of its files came back (${whyIncomplete}). The runner ${this.name} keeps them in ${kept}.`,
    );
  }

  /** Resolves once no transfer can change the mirror any more. */
  async close(): Promise<void> {
    this.#socket.terminate();
    await this.#serially(() => {});
  }

  #serve(git: Git): Handlers<Omit<RunnerToDaemon, keyof NetworkToDaemon>> {
    const handover = this.#handover;
    const { daemon } = handover;
    /** A worker's next request waits until the results of its earlier calls are stored. */
    const caughtUp = () => this.#inOrder(() => {});
    return {
      ...servePacks(git, this.#turn.services.store, () => this.#mirror),
      open: (surroundings) => daemon.notify('open', surroundings),
      output: (output) => daemon.notify('output', output),
      group: (group) => daemon.notify('group', group),
      step: ({ note }) => caughtUp().then(() => handover.step(note)),
      finish: ({ outcome }) => caughtUp().then(() => handover.finish(outcome)),
      beginCall: async ({ index }) => {
        await caughtUp();
        const begun = await handover.begin(index);
        if ('result' in begun) return begun;
        return this.#inOrder(async () => {
          const name = openCalls(this.#turn.agent.history.messages).find(([place]) => place === index)?.[1].name ?? '';
          const grant = await this.#grant(index, name, begun.grant);
          handover.grant(index, grant);
          return { grant };
        });
      },
      endCall: ({ index, result }) =>
        this.#inOrder(async () => handover.end(index, await this.#receiveResult(index, result))),
      commandEnded: ({ taskId, status }) =>
        this.#inOrder(async () => handover.commandEnded(taskId, status + (await this.#pull()))),
      putOutput: async (chunk) => {
        if (!this.#mayPut(chunk.path)) return;
        if (chunk.offset === 0 && this.#ignored?.has(chunk.path))
          await makeWayFor(ignoredFilesPath(this.#turn.agent.record.dir), chunk.path);
        await writeChunk(chunk);
      },
    };
  }

  #mayPut(path: string): boolean {
    const folder = ignoredFilesPath(this.#turn.agent.record.dir);
    if (!this.#ignored || !resolve(path).startsWith(`${folder}/`)) return this.#outputs.has(path);
    this.#ignored.add(path);
    return true;
  }

  /** They would go with the runner's copy. */
  async #fetchIgnored(): Promise<void> {
    const { agent, notes, run } = this.#turn;
    const folder = ignoredFilesPath(agent.record.dir);
    const arrived = (this.#ignored = new Set<string>());
    try {
      const unsaved = await this.runner.request('sendIgnored', { folder });
      if (unsaved.length > 0)
        notes.add(
          `These could not be saved, so they went with the runner's copy: ${oneLine(unsaved.join(', '), 300)}.`,
        );
    } finally {
      this.#ignored = undefined;
      for (const path of arrived) await maskFile(path, run.secrets.masker);
    }
    if (arrived.size > 0) notes.add(`Files that git ignores are not merged. They are in ${folder}.`);
  }

  /** Sends the runner the files that the call needs, and adds to the grant what the runner must check. */
  async #grant(index: number, name: string, { checked, ...grant }: Grant): Promise<RemoteGrant> {
    const { history } = this.#turn.agent;
    const access =
      this.#turn.services.tools.find((tool) => tool.name === name)?.access?.(grant.args as JsonObject) ?? [];
    const paths = access.filter(isFileAccess).map(({ path }) => path);
    const command = access.find(isCommand);
    const hasChildren = [...history.tasks.values()].some(({ kind }) => kind !== 'command');
    if (hasChildren || this.#turn.plugins.some((plugin) => plugin.changesFiles)) await this.#mirror.push(this.runner);
    for (const output of outputsNamedIn([...paths, command?.script].join(' '), this.#session)) {
      if (this.#outputs.has(output)) continue;
      for await (const chunk of chunksOf(output)) await this.runner.request('putOutput', chunk);
    }
    const isReadOnlyWithoutSandbox = command && grant.env?.BASH_ENV && !grant.sandbox;
    const named = isReadOnlyWithoutSandbox ? pathsFrom(command.cwd, await analyzeScript(command.script)) : undefined;
    this.#checkIsLive();

    const policy = policyOf(this.#turn);
    const changesFiles = access.some(isChange);
    if (changesFiles || (command && !policy.whyReadOnly)) {
      this.#changing.add(index);
      this.#mayHaveChanged = true;
    }
    this.#outputs.add(grant.outputPath);
    if (grant.spare) this.#outputs.add(grant.spare.outputPath);
    if (named) return { ...grant, named };
    // The runner knows the session's folder by the name that it was given, which may lead through a link.
    const asGiven = (real: string) => real.replace(resolved(this.#session), () => this.#session);
    return { ...grant, judged: grant.judged?.map(([path, real]) => [path, asGiven(real)]) };
  }

  /** Fetches a call's changes before its result is recorded. */
  async #receiveResult(index: number, { file, ...result }: CallResult): Promise<CallResult> {
    const paths = [file ?? []].flat().map(({ path }) => path);
    if (this.#changing.delete(index)) result.content += await this.#pull(paths);
    // The conflict check looks at the mirror, by this machine's clock.
    const seen: SeenFile[] = [];
    for (const path of paths) {
      const state = await stateOf(path);
      if (state) seen.push({ path, version: state.version, at: Date.now() });
    }
    return { ...result, file: Array.isArray(file) ? seen : seen[0] };
  }

  /** A failure becomes a warning for the model, since the cause is usually in the agent's files. */
  async #pull(written?: string[]): Promise<string> {
    try {
      return this.#warnOfInnerRepositories(await this.#mirror.pull(this.runner, written));
    } catch (error) {
      this.#checkIsLive();
      return `\n[Your changes could not be saved, and will be lost unless you mend this: ${messageOf(error)}]`;
    }
  }

  /** Tells the model of each inner repository once. */
  #warnOfInnerRepositories(inner: string[]): string {
    const fresh = inner.filter((path) => !this.#reportedRepositories.has(path));
    if (fresh.length === 0) return '';
    for (const path of fresh) this.#reportedRepositories.add(path);
    const paths = oneLine(fresh.join(', '), 300);
    return `\n[Files in an inner repository are not saved with your work: ${paths}. To keep changes there, remove its .git or save a patch outside it.]`;
  }

  #inOrder<T>(transfer: () => T | Promise<T>): Promise<T> {
    return this.#serially(() => {
      this.#checkIsLive();
      return transfer();
    });
  }

  #checkIsLive(): void {
    if (this.isLost) throw new Error(`the runner ${this.name} was lost`);
  }
}
