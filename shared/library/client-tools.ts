import type { Connection } from '../client/connection.ts';
import { AgentdError, messageOf } from '../domain/errors.ts';
import type { Params } from '../protocol/api.ts';
import type { Tool, ToolCall } from './types.ts';

/** As JSON, even this many control characters fit in a frame. */
const MAX_RESULT_CHARS = 8_000_000;

/** Declares the tools to the daemon, and runs their calls for as long as the connection lasts. */
export async function serveClientTools(connection: Connection, tools: readonly Tool[]): Promise<void> {
  const runners = new Map(await Promise.all(tools.map(async (tool) => [tool.name, await runnerOf(tool)] as const)));
  const open = new Map<number, AbortController>();

  connection.listen({
    event() {},
    reset() {},
    async toolCall({ callId, agentId, name, args }) {
      const stopping = new AbortController();
      open.set(callId, stopping);
      const result = await runners
        .get(name)?.(args, { agentId, signal: stopping.signal })
        .then(
          (content) => ({ content }),
          (error) => ({ content: messageOf(error).slice(0, MAX_RESULT_CHARS), isError: true }),
        );
      open.delete(callId);
      if (result) await connection.request('toolResult', { callId, ...result });
    },
    toolCancel: ({ callId }) => open.get(callId)?.abort(),
  });
  void connection.closed.then(() => open.forEach((stopping) => stopping.abort()));

  const declared = tools.map(({ name, description, parameters, effect }) => ({
    name,
    description,
    parameters,
    effect,
  }));
  await connection.request('tools', { tools: declared } as Params<'tools'>);
}

async function runnerOf(tool: Tool) {
  if (typeof tool.run !== 'function') throw new AgentdError('usage', `The tool "${tool.name}" needs a run function.`);
  const check = tool.parameters && (await import('../domain/result-schema.ts')).compileSchema(tool.parameters);

  return async (args: Record<string, unknown>, call: ToolCall): Promise<string> => {
    const verdict = check?.(JSON.stringify(args));
    if (verdict && 'problem' in verdict)
      throw new Error(`Bad arguments: ${verdict.problem}. Correct them and call it again.`);
    const value = await tool.run(args, call);
    const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
    if (text.length <= MAX_RESULT_CHARS) return text;
    throw new Error(`The call ran, but its result has over ${MAX_RESULT_CHARS} characters. Ask for less.`);
  };
}
