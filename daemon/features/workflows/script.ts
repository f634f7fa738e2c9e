// The daemon's end of the process that runs a script.
import { unlessAborted } from '../../../shared/domain/async.ts';
import { checkBuild } from '../../../shared/node/build.ts';
import { dispatchTo, type Handlers, Peer } from '../../../shared/protocol/peer.ts';
import type { ScriptHostLink, ScriptJob, ScriptLink } from '../../../shared/protocol/script.ts';
import type { Config } from '../../config/schema.ts';
import { WorkerProcess } from '../../machine/hosts/worker-process.ts';
import type { Services } from '../../runtime/turn.ts';

export type Script = Peer<ScriptLink>;

export const scriptLimits = ({ limits }: Config): ScriptJob['limits'] => ({
  timeoutMs: limits.scriptTimeoutMs,
  memoryBytes: limits.scriptMemoryBytes,
});

/** The process is gone by the time that this settles. */
export async function withScript<T>(
  { markVariable }: Services,
  signal: AbortSignal,
  serve: (script: Script) => Handlers<ScriptHostLink>,
  use: (script: Script) => Promise<T>,
): Promise<T> {
  checkBuild();
  const process = new WorkerProcess('script', { [markVariable]: 'worker' });
  const script: Script = new Peer(
    (frame) => process.send({ turn: '', frame }),
    (method, params) => dispatch(method, params),
  );
  const dispatch = dispatchTo<ScriptHostLink>(serve(script));
  process.listen({
    message: ({ frame }) => script.receive(frame),
    exit: (how) => script.close(new Error(`the process of its script ended (${how})`)),
  });
  try {
    return await unlessAborted(
      process.ready.then(() => use(script)),
      signal,
    );
  } finally {
    script.close(new Error('the script has ended'));
    await process.destroy();
  }
}
