// What `import ... from 'agentd'` gives.
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { currentCaller } from '../client/caller.ts';
import { connect as connectToDaemon } from '../client/connect.ts';
import { decide } from '../client/requests.ts';
import { unlessAborted } from '../domain/async.ts';
import { serveClientTools } from './client-tools.ts';
import { chooseScript } from './script.ts';
import { Starter } from './starter.ts';
import { eventsOf, liveEventsOf, membersOf, requestsOf, streamer } from './streams.ts';
import type { Agentd, ConnectOptions } from './types.ts';

export type { ChangedFile, Selection, UndoOptions, UndoResult } from '../domain/changes.ts';
export { AgentdError, type ErrorCode } from '../domain/errors.ts';
export type { AgentEvent, DurableEvent } from '../domain/events.ts';
export type { AgentRecord, Item } from '../domain/record.ts';
export type { Answer, Request } from '../domain/request.ts';
export type { MemberRecord, SwarmRecord } from '../domain/swarm.ts';
export type { DryRun, Phase, SavedWorkflow, WorkflowState } from '../domain/workflow.ts';
export type {
  Agentd,
  ConnectOptions,
  ResumeOptions,
  RunOptions,
  Script,
  Tool,
  ToolCall,
  WaitOptions,
  WorkflowOptions,
} from './types.ts';

/** Connects to the daemon, which is started if need be. */
export async function connect({ cwd, env = process.env, tools = [] }: ConnectOptions = {}): Promise<Agentd> {
  const caller = { cwd: resolve(cwd ?? currentCaller().cwd), env: { ...env } as Record<string, string> };
  const client = await connectToDaemon(env);
  const { request } = client;
  if (tools.length > 0) {
    await serveClientTools(client, tools).catch((error) => {
      client.close();
      throw error;
    });
  }
  const starter = new Starter(client, caller);
  const stream = streamer(client);

  return {
    run: (prompt, options) => starter.start(options, (common) => request('run', { ...common, prompt })),
    async resume(id, prompt, { script: given, args, retry, ...options } = {}) {
      const script = given === undefined ? given : await chooseScript(given, caller.cwd);
      return starter.start(options, (common) => request('resume', { ...common, id, prompt, script, args, retry }));
    },
    swarm: (template, items, options) =>
      starter.start(options, (common) =>
        // A string would be spread into its characters, so the daemon is left to refuse it.
        request('swarm', { ...common, template, items: typeof items === 'string' ? (items as never) : [...items] }),
      ),
    async workflow(given, { args, ...options } = {}) {
      const script = await chooseScript(given, caller.cwd);
      return starter.start(options, (common) => request('workflow', { ...common, script, args }));
    },
    async dryRun(given, { args, signal, ...asked } = {}) {
      const [script, options] = [await chooseScript(given, caller.cwd), await starter.wireOptions(asked)];
      signal?.throwIfAborted();
      const tried = request('dryRun', { caller, options, script, args });
      return signal ? unlessAborted(tried, signal) : tried;
    },
    workflows: () => request('workflows', { caller }),

    show: (id) => request('show', { id }),
    wait: (id, { signal } = {}) => (signal ? unlessAborted(request('wait', { id }), signal) : request('wait', { id })),
    events: stream(eventsOf),
    watch: stream(liveEventsOf),
    members: stream(membersOf),
    requests: stream(requestsOf),

    answer: (requestId, answer) => decide(client, requestId, answer),
    async send(id, text) {
      await request('send', { id, text });
    },
    async kill(id, { force } = {}) {
      await request('kill', { ids: [id], force });
    },
    async diff(id, selection) {
      const { patches, notes } = await request('diff', { id, caller, ...selection });
      const contents = await Promise.all(patches.map(({ path }) => readFile(path)));
      return { patch: Buffer.concat(contents), files: patches.flatMap(({ files }) => files), notes };
    },
    undo: (id, options) => request('undo', { id, caller, ...options }),
    redo: (id, options) => request('redo', { id, caller, ...options }),
    async close() {
      await starter.settled();
      client.close();
      await client.closed;
    },
  };
}
