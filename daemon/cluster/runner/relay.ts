import { AgentdError } from '../../../shared/domain/errors.ts';
import { toolError } from '../../../shared/domain/message.ts';
import type { CallResult, DaemonLink, Grant, WorkerLink } from '../../../shared/protocol/link.ts';
import type { Handlers, Peer } from '../../../shared/protocol/peer.ts';
import { OWN_COMMAND, type RemoteGrant, type RunnerToDaemon } from '../link.ts';
import { chunksOf } from '../outputs.ts';
import { type Folders, localGrant } from './grants.ts';
import type { HostedNetwork } from './hosted-network.ts';
import type { Machine } from './machine.ts';
import { RunnerSecrets } from './secrets.ts';

const OUTPUT_SENT_EVERY_MS = 500;

export interface Relay {
  handlers: Handlers<DaemonLink>;
  secrets: RunnerSecrets;
  /** Has the worker run a command of agentd's own. */
  runCommand(grant: RemoteGrant, worker: Peer<WorkerLink>): Promise<CallResult>;
  /** Resolves once all that the worker has said and printed has been passed on. */
  flush(): Promise<void>;
}

/** Passes a worker's requests on to the daemon. A call's output is sent before the result that names it. */
export function openRelay(
  machine: Machine,
  folders: Folders,
  daemon: Peer<RunnerToDaemon>,
  groups: Set<number>,
  network: HostedNetwork,
  closed: AbortSignal,
): Relay {
  const { paths } = folders;
  const secrets = new RunnerSecrets(machine.newSecrets(), folders);
  /** By a call's index, or a background command's task id. */
  const outputs = new Map<number | string, { path: string; sent: number }>();
  /** By a call's index: the output file for any process that the call leaves running. */
  const spares = new Map<number, string | undefined>();
  let last: Promise<void> = Promise.resolve();
  const inOrder = (send: () => void | Promise<void>) => (last = last.then(send).catch(() => {}));

  async function sendOutput(key: number | string): Promise<void> {
    const output = outputs.get(key);
    if (!output) return;
    for await (const { end, ...chunk } of chunksOf(output.path, output.sent)) {
      await daemon.request('putOutput', { ...chunk, path: paths.toDaemon(output.path) });
      output.sent = end;
    }
  }

  function finishOutput(key: number | string): void {
    void inOrder(() => sendOutput(key).finally(() => outputs.delete(key)));
  }

  function flush(): Promise<void> {
    for (const key of outputs.keys()) if (typeof key === 'string') void inOrder(() => sendOutput(key));
    return last;
  }

  /** The grant for the worker here, or the result of a call that this machine refuses. */
  async function begin(index: number, remote: RemoteGrant): Promise<{ grant: Grant } | { result: CallResult }> {
    try {
      const grant = await localGrant(machine, folders, secrets, remote);
      if (grant.sandbox || grant.network) grant.network = await network.enter();
      outputs.set(grant.taskId ?? index, { path: grant.outputPath, sent: 0 });
      spares.set(index, grant.spare?.outputPath);
      return { grant };
    } catch (error) {
      if (!(error instanceof AgentdError)) throw error;
      return { result: toolError(paths.toDaemon(error.message)) };
    }
  }

  /** Masks and sends a call's output, and then hands on its result. */
  function end(index: number, result: CallResult, handOn: (result: CallResult) => void): Promise<void> {
    const [{ leftRunning }, path] = [result, spares.get(index)];
    if (leftRunning && path) outputs.set(leftRunning, { path, sent: 0 });
    void inOrder(async () => void (result = await secrets.end(result, outputs.get(index)?.path)));
    finishOutput(index);
    return inOrder(() => handOn(paths.toDaemon(result)));
  }

  async function runCommand(remote: RemoteGrant, worker: Peer<WorkerLink>): Promise<CallResult> {
    const begun = await begin(OWN_COMMAND, remote);
    if ('result' in begun) return begun.result;
    const result = await worker.request('runCommand', begun.grant);
    return new Promise((resolve) => void end(OWN_COMMAND, result, resolve));
  }

  const timer = setInterval(() => void flush(), OUTPUT_SENT_EVERY_MS);
  closed.addEventListener('abort', () => clearInterval(timer));

  const handlers: Handlers<DaemonLink> = {
    open: (surroundings) => daemon.notify('open', paths.toDaemon(surroundings)),
    step: (params) => flush().then(() => daemon.request('step', params)),
    finish: (params) => last.then(() => daemon.request('finish', params)),

    async beginCall({ index }) {
      await last;
      const begun = await daemon.request('beginCall', { index });
      if ('result' in begun) return begun;
      const here = await begin(index, begun.grant);
      if ('result' in here) daemon.notify('endCall', { index, ...here });
      return here;
    },

    output: ({ text }) =>
      inOrder(async () => daemon.notify('output', { text: paths.toDaemon(await secrets.maskSoFar(text)) })),

    endCall: ({ index, result }) => end(index, result, (sent) => daemon.notify('endCall', { index, result: sent })),

    commandEnded(params) {
      finishOutput(params.taskId);
      return inOrder(() => daemon.notify('commandEnded', paths.toDaemon(params)));
    },

    group(group) {
      if (group.alive) groups.add(group.id);
      else groups.delete(group.id);
      daemon.notify('group', group);
    },
  };
  return { handlers, secrets, runCommand, flush };
}
