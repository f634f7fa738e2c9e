// One tool call: starts or looks up a task, then follows it for as long as the MCP caller can be expected to wait.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolResult,
  inputRequired,
  type InputRequiredResult,
  inputResponse,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Connection } from '../../shared/client/connection.ts';
import { decide } from '../../shared/client/requests.ts';
import { messageOf } from '../../shared/domain/errors.ts';
import { unframed } from '../../shared/domain/notes.ts';
import type { Request } from '../../shared/domain/request.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Caller, RunOptions } from '../../shared/protocol/api.ts';
import type { McpCallerResult } from '../../shared/protocol/mcp-callers.ts';
import { gapBetweenForms } from '../../shared/view/answer-guard.ts';
import { answerOf, formOf } from '../../shared/view/request-form.ts';
import { withDaemon } from '../daemon.ts';

const POLL_EVERY_MS = 1000;

export interface McpCaller {
  common: { caller: Caller; options: RunOptions };
  /** The longest that a call waits. */
  waitMs: number;
  /** Tells a caller that has exited from a cancelled call. The SDK aborts the call in both cases. */
  hasLeft(): boolean;
  /** Approvals and questions that the caller's model knows of, so that each ends only one wait. */
  reported: Set<string>;
}

interface Call {
  name: string;
  args: Record<string, unknown>;
  hasForms: boolean;
  context: ServerContext['mcpReq'];
}

/** A wait for a task. It goes to the caller with a form, and comes back with the user's answer. */
interface Wait {
  id: string;
  until: number;
}

type Result = CallToolResult | InputRequiredResult;

export async function callTool(caller: McpCaller, call: Call): Promise<Result> {
  const state = call.context.requestState<string>();
  let wait: Wait | undefined;
  try {
    return await withDaemon(async (daemon) => {
      const began = Date.now();
      call.context.signal.throwIfAborted();
      if (state) {
        wait = JSON.parse(state) as Wait;
        return followTask(caller, call, daemon, wait, await takeAnswers(caller, call, daemon, wait));
      }
      const answer = await runInDaemon(caller, daemon, call.name, call.args);
      if (!answer.running) return resultOf(answer);
      wait = { id: answer.running.id, until: began + Math.min(caller.waitMs, answer.running.waitMs ?? Infinity) };
      return followTask(caller, call, daemon, wait, answer);
    });
  } catch (error) {
    const advice = wait ? `\nTaskOutput with task_id="${wait.id}" tells what became of the task.` : '';
    return resultOf({ content: messageOf(error) + advice, isError: true });
  }
}

async function followTask(
  caller: McpCaller,
  call: Call,
  daemon: Connection,
  wait: Wait,
  first: McpCallerResult,
): Promise<Result> {
  const { signal, notify, _meta } = call.context;
  let ended: Promise<unknown> | undefined;
  for (let answer = first; ; answer = await pollTask(caller, daemon, wait)) {
    if (!answer.running) return resultOf(answer);
    const newRequest = answer.running.requests.find(({ id }) => !caller.reported.has(id));
    if (newRequest && call.hasForms && !signal.aborted) {
      const inputRequests = { [newRequest.id]: inputRequired.elicit(formOf(newRequest)) };
      return inputRequired({ inputRequests, requestState: JSON.stringify(wait) });
    }
    if ((newRequest || Date.now() >= wait.until) && !signal.aborted) return interimResult(caller, answer);
    if (_meta?.progressToken !== undefined && !signal.aborted) {
      // In seconds, counted from the deadline so that it keeps rising after a form.
      const progress = (Date.now() - wait.until + caller.waitMs) / 1000;
      const params = { progressToken: _meta.progressToken, progress, message: answer.running.progress };
      await notify({ method: 'notifications/progress', params });
    }
    const pause = sleep(Math.min(POLL_EVERY_MS, Math.max(1, wait.until - Date.now())), null, { signal, ref: false });
    // Asked again once it resolves, since someone may resume the task before the next poll.
    ended ??= daemon.request('wait', { id: wait.id }).then(() => (ended = undefined));
    await Promise.race([ended, pause.catch(() => {})]);
    if (!signal.aborted) continue;
    if (call.name === 'TaskOutput' || caller.hasLeft()) return resultOf(answer);
    const args = { task_id: wait.id, reason: 'its call was cancelled, or timed out in the host.' };
    return resultOf(await runInDaemon(caller, daemon, 'TaskStop', args));
  }
}

const runInDaemon = ({ common }: McpCaller, daemon: Connection, name: string, args: Call['args']) =>
  daemon.request('guestCall', { ...common, name, args });

const pollTask = (caller: McpCaller, daemon: Connection, { id }: Wait) =>
  runInDaemon(caller, daemon, 'TaskOutput', { task_id: id });

/** A form that was dismissed leaves its request open, and is not shown again. */
async function takeAnswers(caller: McpCaller, call: Call, daemon: Connection, wait: Wait): Promise<McpCallerResult> {
  for (const request of (await pollTask(caller, daemon, wait)).running?.requests ?? []) {
    const response = inputResponse(call.context.inputResponses, request.id);
    if (response.kind !== 'elicit') continue;
    const answer = answerOf(request, response);
    if (answer) {
      await decide(daemon, request.id, answer);
      await gapBetweenForms();
    } else {
      caller.reported.add(request.id);
      wait.until = 0;
    }
  }
  return pollTask(caller, daemon, wait);
}

function interimResult({ reported }: McpCaller, { content, running }: McpCallerResult): CallToolResult {
  const requests = running?.requests ?? [];
  for (const { id } of requests) reported.add(id);
  return resultOf({ content: [content, ...requests.map(howToAnswer)].join('\n') });
}

function howToAnswer({ id, kind, summary }: Request): string {
  const how =
    kind === 'question' ? `\`agentd answer ${id} TEXT\`` : `\`agentd approve ${id}\` or \`agentd deny ${id}\``;
  return `waiting_for_user: ${unframed(oneLine(summary, 200))}\nOnly the user may answer this. Ask them to run, in a terminal of their own, \`agentd approvals\` and then ${how}.`;
}

const resultOf = ({ content, isError = false }: McpCallerResult): CallToolResult => ({
  content: [{ type: 'text', text: content }],
  isError,
});
