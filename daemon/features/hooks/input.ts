// What a hook reads. Where Claude Code and Kimi Code name a field differently, it has both names.
import { join, resolve } from 'node:path';
import type { ToolCall, ToolResult } from '../../../shared/domain/message.ts';
import type { Request } from '../../../shared/domain/request.ts';
import type { HookEvent } from '../../config/hooks.ts';
import { standingOf } from '../../policy/policy.ts';
import type { Turn } from '../../runtime/turn.ts';

export type Fields = Record<string, unknown>;

const FILE_TOOLS = ['Read', 'ReadMediaFile', 'Write', 'Edit', 'NotebookEdit'];
const PERMISSION_MODES = { manual: 'default', auto: 'acceptEdits', yolo: 'bypassPermissions' };

export const isRoot = ({ agent }: Turn): boolean => agent.record.sessionId === agent.id && !agent.record.guest;

export function commonFields(turn: Turn, event: HookEvent): Fields {
  const { id, sessionId, cwd, dir, type, model, planMode } = turn.agent.record;
  return {
    hook_event_name: event,
    session_id: sessionId,
    cwd,
    transcript_path: join(dir, 'context.jsonl'),
    permission_mode: planMode ? 'plan' : PERMISSION_MODES[standingOf(turn, '').mode],
    model,
    // Scripts tell a subagent by these.
    ...(!isRoot(turn) && { agent_id: id, agent_type: type, agent_name: type }),
  };
}

export type CallFields = Fields & { tool_input: Fields };

export function callFields({ agent }: Turn, { id, name }: Pick<ToolCall, 'id' | 'name'>, args: Fields): CallFields {
  const file = FILE_TOOLS.includes(name) && { file_path: resolve(agent.record.cwd, String(args.path)) };
  return { tool_name: name, tool_input: { ...args, ...file }, tool_use_id: id, tool_call_id: id };
}

export const resultFields = (input: Fields, { content }: ToolResult): Fields => ({
  tool_output: content,
  tool_response: { success: true, content, stdout: content, stderr: '', filePath: input.file_path },
});

export function requestFields(request: Request): Fields & { notification_type: string } {
  const message = `${request.agentId} ${request.kind === 'question' ? 'asks' : 'needs approval'}: ${request.summary}`;
  return {
    notification_type: request.kind === 'question' ? 'elicitation_dialog' : 'permission_prompt',
    title: 'agentd',
    message,
    body: message,
    request_id: request.id,
    request,
  };
}
