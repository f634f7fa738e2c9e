// What a hook reads. Where Claude Code and Kimi Code name a field differently, it has both names.
import { resolve } from 'node:path';
import type { ToolResult } from '../../../shared/domain/message.ts';
import type { Request } from '../../../shared/domain/request.ts';
import { historyPath } from '../../../shared/node/home.ts';
import { type FileChange, isChange } from '../../../shared/tools/definition.ts';
import type { HookEvent } from '../../config/hooks.ts';
import type { Agent } from '../../journal/agent.ts';
import { modeOf } from '../../runtime/permissions.ts';
import type { CheckedCall } from '../../runtime/plugin.ts';

export type Fields = Record<string, unknown>;

const PERMISSION_MODES = { manual: 'default', auto: 'acceptEdits', yolo: 'bypassPermissions' };

export function commonFields(agent: Agent, event: HookEvent): Fields {
  const { id, sessionId, cwd, dir, type, model, planMode } = agent.record;
  return {
    hook_event_name: event,
    session_id: sessionId,
    cwd,
    transcript_path: historyPath(dir),
    permission_mode: planMode ? 'plan' : PERMISSION_MODES[modeOf(agent)],
    model,
    // Scripts tell a subagent by these.
    ...(!agent.isRoot && { agent_id: id, agent_type: type, agent_name: type }),
  };
}

export type CallFields = Fields & { tool_input: Fields };

export function callFields({ record }: Agent, { id, name, args, access }: CheckedCall): CallFields {
  const isOnOneFile = typeof args.path === 'string' && access.some((one) => one.kind === 'read' || isChange(one));
  const file = isOnOneFile && { file_path: resolve(record.cwd, String(args.path)) };
  return { tool_name: name, tool_input: { ...args, ...file }, tool_use_id: id, tool_call_id: id };
}

/** One file's change as a call of `Write` or `Edit`, which is what people's hooks look for, whatever tool makes it. */
export function asWriteOrEdit(call: CheckedCall, change: FileChange): CheckedCall {
  const args = { ...(call.args.path === change.path && call.args), path: change.path };
  const access = [change];
  if (change.kind === 'write') return { ...call, access, name: 'Write', args: { ...args, content: change.content } };
  // Joined, so that a hook runs once for a file and still sees all of the text.
  const replacements = change.kind === 'edit' ? change.replacements : [];
  const joined = (key: 'old_string' | 'new_string') => replacements.map((one) => one[key]).join('\n');
  const texts = { old_string: joined('old_string'), new_string: joined('new_string') };
  return {
    ...call,
    access,
    name: 'Edit',
    args: { ...args, ...(change.kind === 'delete' && { deleted: true }), ...texts },
  };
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

export const compactionFields = ({ history }: Agent, trigger: 'auto' | 'manual'): Fields => ({
  trigger,
  custom_instructions: '',
  token_count: history.tokens,
});
