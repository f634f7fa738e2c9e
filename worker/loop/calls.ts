import type { ToolResult } from '../../shared/domain/message.ts';
import type { PlannedCall } from '../../shared/protocol/link.ts';
import { runTool } from '../tools/run-tool.ts';
import type { LoopContext } from './context.ts';
import type { FinishedCall } from './circling.ts';

/** Runs a reply's calls: neighbours that cannot conflict together, and the others alone and in order. */
export async function runCalls(context: LoopContext, calls: PlannedCall[]): Promise<FinishedCall[]> {
  const started: Promise<FinishedCall>[] = [];
  for (const [index, call] of calls.entries()) {
    if (!call.concurrent || !calls[index - 1]?.concurrent) await Promise.all(started);
    started.push(timeCall(context, call, index));
  }
  return Promise.all(started);
}

async function timeCall(context: LoopContext, call: PlannedCall, index: number): Promise<FinishedCall> {
  const start = performance.now();
  const { content, image } = await runCall(context, call.name, index);
  const result = content + (image?.base64 ?? '');
  return { name: call.name, arguments: call.arguments, result, ms: performance.now() - start };
}

async function runCall(
  { job, daemon, commands, signal }: LoopContext,
  name: string,
  index: number,
): Promise<ToolResult> {
  const answer = await daemon.request('beginCall', { index });
  if ('result' in answer) return answer.result;
  signal.throwIfAborted();
  const { args, ...grant } = answer.grant;
  const result = await runTool(name, args, { ...grant, cwd: job.cwd, commands, signal });
  daemon.notify('endCall', { index, result });
  return result;
}
