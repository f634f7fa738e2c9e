import { existsSync, mkdirSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { WebSocket } from 'ws';
import type { ProcessScope } from '../../../shared/domain/process-scope.ts';
import { currentTick } from '../../../shared/node/processes/table.ts';
import { dispatchTo, type Handlers, type Peer } from '../../../shared/protocol/peer.ts';
import { toText } from '../../machine/checkpoints/edits.ts';
import type { Git } from '../../machine/git/run.ts';
import { Lease } from '../../machine/hosts/lease.ts';
import { localProcesses } from '../../machine/local-processes.ts';
import type { EndOfWork } from '../../machine/processes.ts';
import { findBubblewrap } from '../../machine/sandbox/bubblewrap.ts';
import { maskFile } from '../../machine/secrets/mask-file.ts';
import { peerOn, type RemoteJob, type RunnerLink, type RunnerToDaemon, type Workspace } from '../link.ts';
import { servePacks } from '../objects.ts';
import { chunksOf, writeChunk } from '../outputs.ts';
import { Copy, scratchPath } from './copy.ts';
import type { Folders } from './grants.ts';
import { HostedNetwork } from './hosted-network.ts';
import type { Machine } from './machine.ts';
import { pathsBetween } from './paths.ts';
import { openRelay, type Relay } from './relay.ts';

/** One agent on a runner: its copy of the workspace, its worker and its commands. */
export class HostedAgent {
  readonly #machine: Machine;
  readonly #id: string;
  readonly #daemon: Peer<RunnerToDaemon>;
  readonly #scope: ProcessScope;
  readonly #git: Git;
  readonly #copy: Copy;
  readonly #network: HostedNetwork;
  readonly #closed = new AbortController();
  readonly #forcing = new AbortController();
  #preparing: Promise<unknown> | undefined;
  #prepared: { folders: Folders; relay: Relay; lease: Lease } | undefined;
  #ended: Promise<void> | undefined;

  constructor(machine: Machine, id: string, socket: WebSocket, setWaiting: (isWaiting: boolean) => void) {
    const variable = machine.markVariable;
    this.#machine = machine;
    this.#id = id;
    this.#scope = { mark: { variable, value: id }, groups: new Set(), since: currentTick() };
    this.#git = { env: machine.env, mark: { variable, value: 'git' }, signal: this.#closed.signal };
    this.#copy = new Copy(machine, this.#git, id);
    this.#network = new HostedNetwork(machine, () => this.#daemon);
    this.#daemon = peerOn<RunnerToDaemon>(socket, dispatchTo<RunnerLink>(this.#serve(setWaiting)));
  }

  /** Cleans up after the link has closed. The agent may already run elsewhere, so its processes get no grace. */
  async leave(): Promise<void> {
    this.#closed.abort();
    this.#forcing.abort();
    await this.#preparing?.catch(() => {});
    await this.#end({ isWorkerSound: false, hasRunCommands: true });
    await this.#network.close();
    this.#machine.turns.delete(this.#id);
    await rm(scratchPath(this.#machine, this.#id), { recursive: true, force: true });
    await this.#copy.remove();
  }

  get #ready() {
    if (!this.#prepared) throw new Error('the runner has not been given a workspace');
    return this.#prepared;
  }

  #serve(setWaiting: (isWaiting: boolean) => void): Handlers<RunnerLink> {
    const copy = this.#copy;
    const processes = () => localProcesses(this.#scope, this.#ready.lease);
    return {
      ...servePacks(this.#git, this.#machine.store, () => copy),
      ...this.#network.handlers,
      prepare: (workspace) => (this.#preparing = this.#prepare(workspace)),
      run: (job) => this.#run(job),
      runCommand: (grant) => this.#ready.relay.runCommand(grant, this.#ready.lease.peer),
      snapshot: (unignored) => copy.snapshot(unignored),
      markSetUp: () => copy.markSetUp(),
      sendIgnored: ({ folder }) => this.#sendIgnored(folder),
      keep: () => copy.keep(),
      merge: (change) => copy.merge(this.#daemon, change),
      putOutput: (chunk) => writeChunk({ ...chunk, path: this.#ready.folders.paths.toRunner(chunk.path) }),
      exists: ({ path }) => existsSync(this.#ready.folders.paths.toRunner(path)),
      setPaused: (paused) => this.#ready.lease.peer.notify('setPaused', paused),
      setWaiting: ({ isWaiting }) => setWaiting(isWaiting),
      setFrozen: ({ isFrozen }) => processes().setFrozen(isFrozen),
      endCommand: ({ taskId }) => processes().endCommand(taskId),
      overMemory: ({ limit }) => processes().overMemory(limit),
      liveGroups: () => processes().liveGroups(),
      measure: async () => (await this.#machine.measure()).agents[this.#id] ?? null,
      end: (ending) => this.#end(ending).then(() => this.#ready.relay.flush()),
      force: () => this.#forcing.abort(),
    };
  }

  async #prepare(workspace: Workspace): Promise<{ hasSandbox: boolean }> {
    const [machine, id, { signal }] = [this.#machine, this.#id, this.#closed];
    const copy = this.#copy;
    await copy.make(this.#daemon, workspace);
    const session = join(scratchPath(machine, id), 'session');
    await mkdir(session, { recursive: true, mode: 0o700 });
    const bubblewrap = await findBubblewrap(machine.env.PATH ?? '', [copy.root]);
    const paths = pathsBetween([
      [workspace.mirror, copy.root],
      [workspace.session, session],
    ]);
    const folders = { root: copy.root, cwd: copy.root, session, writable: workspace.writable, paths };
    const worker = await machine.host.acquire(signal);
    const relay = openRelay(machine, folders, this.#daemon, this.#scope.groups, this.#network, signal);
    const lease = new Lease(worker, id, relay.handlers);
    this.#prepared = { folders, relay, lease };
    machine.turns.set(id, { scope: this.#scope, lease });
    return { hasSandbox: bubblewrap?.failure === null };
  }

  async #run(job: RemoteJob): Promise<void> {
    const { folders, lease } = this.#ready;
    const cwd = folders.paths.toRunner(job.cwd);
    folders.cwd = cwd;
    // Git has no record of a folder that is empty or ignored. This does not wait, so that no command overtakes the job.
    mkdirSync(cwd, { recursive: true });
    await lease.peer.request('run', { ...job, cwd, env: { ...this.#machine.env, PWD: cwd }, mark: this.#scope.mark });
  }

  async #sendIgnored(folder: string): Promise<string[]> {
    const { store } = this.#machine;
    const draft = join(scratchPath(this.#machine, this.#id), 'ignored');
    const files = this.#copy.ignored.map(([path, id]) => ({ name: toText(path), id }));
    if (files.length === 0) return this.#copy.unsaved;
    const masker = await this.#ready.relay.secrets.maskerFor(files.map(({ name }) => join(this.#copy.root, name)));
    for (const { name, id } of files) {
      await store.use(() => store.perform('copyOut', id, draft));
      await maskFile(draft, masker);
      const path = join(folder, name);
      // An empty file has no chunks.
      await this.#daemon.request('putOutput', { path, offset: 0, base64: '' });
      for await (const { end, ...chunk } of chunksOf(draft))
        await this.#daemon.request('putOutput', { ...chunk, path });
    }
    return this.#copy.unsaved;
  }

  #end(ending: EndOfWork): Promise<void> {
    return (this.#ended ??= localProcesses(this.#scope, this.#prepared?.lease).end(ending, this.#forcing.signal));
  }
}
