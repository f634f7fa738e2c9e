// One tool call: start or look at a task, then stay with it for as long as the host can be expected to wait.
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
import { answerOf, formOf } from '../../shared/view/request-form.ts';
import { withDaemon } from '../daemon.ts';

const LOOK_EVERY_MS = 1000;

export interface Host {
  common: { caller: Caller; options: RunOptions };
  /** The longest that a call waits. */
  waitMs: number;
  /** The SDK aborts a call both when it is cancelled and when the host exits. */
  hasLeft(): boolean;
  /** Requests that the model has been told of, so that they end only one wait. */
  told: Set<string>;
}

interface Call {
  name: string;
  args: Record<string, unknown>;
  hasForms: boolean;
  context: ServerContext['mcpReq'];
}

/** With a form, this goes to the host, which sends the call again with it and the user's answer. */
interface Stay {
  id: string;
  until: number;
}

type Result = CallToolResult | InputRequiredResult;

export async function callTool(host: Host, call: Call): Promise<Result> {
  const state = call.context.requestState<string>();
  let stay: Stay | undefined;
  try {
    return await withDaemon(async (daemon) => {
      const began = Date.now();
      call.context.signal.throwIfAborted();
      if (state) {
        stay = JSON.parse(state) as Stay;
        return attend(host, call, daemon, stay, await takeAnswers(host, call, daemon, stay));
      }
      const answer = await runInDaemon(host, daemon, call.name, call.args);
      if (!answer.running) return resultOf(answer);
      stay = { id: answer.running.id, until: began + Math.min(host.waitMs, answer.running.waitMs ?? Infinity) };
      return attend(host, call, daemon, stay, answer);
    });
  } catch (error) {
    const advice = stay ? `\nTaskOutput with task_id="${stay.id}" tells what became of the task.` : '';
    return resultOf({ content: messageOf(error) + advice, isError: true });
  }
}

async function attend(host: Host, call: Call, daemon: Connection, stay: Stay, first: McpCallerResult): Promise<Result> {
  const { signal, notify, _meta } = call.context;
  let ended: Promise<unknown> | undefined;
  for (let answer = first; ; answer = await look(host, daemon, stay)) {
    if (!answer.running) return resultOf(answer);
    const news = answer.running.requests.find(({ id }) => !host.told.has(id));
    if (news && call.hasForms && !signal.aborted) {
      const inputRequests = { [news.id]: inputRequired.elicit(formOf(news)) };
      return inputRequired({ inputRequests, requestState: JSON.stringify(stay) });
    }
    if ((news || Date.now() >= stay.until) && !signal.aborted) return interimResult(host, answer);
    if (_meta?.progressToken !== undefined && !signal.aborted) {
      // Seconds, which go on rising after a form.
      const progress = (Date.now() - stay.until + host.waitMs) / 1000;
      const params = { progressToken: _meta.progressToken, progress, message: answer.running.progress };
      await notify({ method: 'notifications/progress', params });
    }
    const pause = sleep(Math.min(LOOK_EVERY_MS, Math.max(1, stay.until - Date.now())), null, { signal, ref: false });
    // Forgotten at the end, since someone may resume the task before the next look.
    ended ??= daemon.request('wait', { id: stay.id }).then(() => (ended = undefined));
    await Promise.race([ended, pause.catch(() => {})]);
    if (!signal.aborted) continue;
    if (call.name === 'TaskOutput' || host.hasLeft()) return resultOf(answer);
    const args = { task_id: stay.id, reason: 'its call was cancelled, or timed out in the host.' };
    return resultOf(await runInDaemon(host, daemon, 'TaskStop', args));
  }
}

const runInDaemon = ({ common }: Host, daemon: Connection, name: string, args: Call['args']) =>
  daemon.request('guestCall', { ...common, name, args });

const look = (host: Host, daemon: Connection, { id }: Stay) => runInDaemon(host, daemon, 'TaskOutput', { task_id: id });

/** A form that was dismissed leaves its request open, and is not shown again. */
async function takeAnswers(host: Host, call: Call, daemon: Connection, stay: Stay): Promise<McpCallerResult> {
  for (const request of (await look(host, daemon, stay)).running?.requests ?? []) {
    const response = inputResponse(call.context.inputResponses, request.id);
    if (response.kind !== 'elicit') continue;
    const answer = answerOf(request, response);
    if (answer) await decide(daemon, request.id, answer);
    else {
      host.told.add(request.id);
      stay.until = 0;
    }
  }
  return look(host, daemon, stay);
}

function interimResult({ told }: Host, { content, running }: McpCallerResult): CallToolResult {
  const requests = running?.requests ?? [];
  for (const { id } of requests) told.add(id);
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
