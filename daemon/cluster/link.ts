// The protocol between the daemon and a runner, for one attempt. All paths in it are the daemon's.
import type { WebSocket } from 'ws';
import type { Destination } from '../../shared/domain/destination.ts';
import type { ToolResult } from '../../shared/domain/message.ts';
import type { ResourceUse } from '../../shared/protocol/api.ts';
import type { CallResult, DaemonLink, Grant, Job } from '../../shared/protocol/link.ts';
import { type Dispatch, Peer } from '../../shared/protocol/peer.ts';
import type { Unignored } from '../machine/checkpoints/take-snapshot.ts';
import type { EndOfWork } from '../machine/processes.ts';
import type { TunnelLink } from './tunnels.ts';

export const PING_EVERY_MS = 1000;
export const CHUNK_BYTES = 1024 * 1024;
/** Stands for a call's index. A turn runs one command of agentd's own at a time. */
export const OWN_COMMAND = -1;
export const NAME_HEADER = 'agentd-runner';
export const RUNNER_NAME = /^\w[\w.-]{0,63}$/;

/** A checkout's commit, and its files as a stored tree. */
export interface State {
  head: string;
  tree: string;
}

/** From one stored tree, or from nothing, to another. */
export interface Change {
  base: string | null;
  tree: string;
}

export interface Workspace extends State {
  /** The tracked files that git is not to look at, such as those outside a sparse checkout. */
  skipped: string[];
  /** The paths of the submodules whose files `tree` has. Their history does not travel. */
  submodules: string[];
  /** Names the repository in the runner's cache. */
  repository: string;
  /** The commits whose parents a shallow clone lacks. */
  shallow: string;
  /** The agent's worktree and its session's folder. */
  mirror: string;
  session: string;
  /** `sandbox.writable` in the settings. */
  writable: string[];
}

export interface RemoteGrant extends Grant {
  /** The `SandboxAccess`, the folder for /tmp and the `DeniedPaths` as JSON. From these the runner builds the sandbox's command line. */
  sandbox?: string[];
  /** The files that a command names, if it runs without a sandbox because the shell grammar finds it read-only. */
  named?: string[];
}

export type RemoteJob = Omit<Job, 'env' | 'mark'>;

/** Either end sends the other objects, one pack at a time. */
export interface PackLink {
  /** `have` may be a commit that the sender lacks. */
  packCommits(params: { want: string; have?: string }): void;
  /** The stored objects of the change that it has last named. */
  listFiles(params: object): string[];
  packFiles(params: { ids: string[] }): void;
  /** Base64, or null at the end. */
  nextChunk(params: object): string | null;
}

export interface NetworkToRunner extends TunnelLink {
  registries(params: object): Destination[];
  resolve(params: { host: string }): string[];
  refreshNetwork(params: object): void;
  /** Joins the tunnel `id` to one of the agent's servers. False if none listens on that port. */
  connect(params: { id: number; port: number }): boolean;
}

export interface NetworkToDaemon extends TunnelLink {
  /** Gives the addresses that may be connected to, or refuses. */
  admit(destination: Destination): string[];
  portsOf(params: { host: string }): number[];
}

export interface RunnerLink extends PackLink, NetworkToRunner {
  /** Makes its copy of the workspace, and finds a worker. */
  prepare(workspace: Workspace): { hasSandbox: boolean };
  run(job: RemoteJob): void;
  runCommand(grant: RemoteGrant): CallResult;
  /** `inner` lists the repositories nested in the copy, whose files are in no snapshot. */
  snapshot(params: Unignored): State & { inner: string[] };
  /** What git ignores in the copy now was made by the set-up, and is not sent while it stays as it is. */
  markSetUp(params: object): void;
  /** Sends the files that git ignored at the last snapshot, with `putOutput`, to this folder. Gives those it cannot. */
  sendIgnored(params: { folder: string }): string[];
  /** Sets its copy aside instead of deleting it, and says where. */
  keep(params: object): string;
  merge(change: Change): void;
  /** A part of some saved output that a call names. */
  putOutput(params: OutputChunk): void;
  exists(params: { path: string }): boolean;
  setPaused(params: { paused: boolean }): void;
  setWaiting(params: { isWaiting: boolean }): void;
  setFrozen(params: { isFrozen: boolean }): void;
  endCommand(params: { taskId: string }): void;
  overMemory(params: { limit: number }): number | null;
  liveGroups(params: object): number;
  measure(params: object): ResourceUse | null;
  end(ending: EndOfWork): void;
  /** Cuts short the grace of `end`. */
  force(params: object): void;
}

export interface OutputChunk {
  path: string;
  offset: number;
  base64: string;
}

export interface RunnerToDaemon extends Omit<DaemonLink, 'beginCall'>, PackLink, NetworkToDaemon {
  beginCall(params: { index: number }): { grant: RemoteGrant } | { result: ToolResult };
  putOutput(params: OutputChunk): void;
}

/** Once the socket closes, every request fails and incoming messages are ignored. */
export function peerOn<Remote extends PackLink & Record<keyof Remote, (params: never) => unknown>>(
  socket: WebSocket,
  dispatch: Dispatch,
): Peer<Remote> {
  const peer = new Peer<Remote>((frame) => socket.send(JSON.stringify(frame), () => {}), dispatch);
  socket.on('message', (data: Buffer) => {
    try {
      if (socket.readyState === socket.OPEN) peer.receive(JSON.parse(data.toString()));
    } catch {
      socket.terminate();
    }
  });
  socket.on('close', () => peer.close(new Error('the link between the daemon and the runner was lost')));
  return peer;
}
