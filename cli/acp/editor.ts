import type {
  AgentContext,
  ClientCapabilities,
  PermissionOption,
  RequestPermissionResponse,
  SessionMode,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { AgentdError } from '../../shared/domain/errors.ts';
import { type Mode, MODES } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { Form } from '../../shared/view/request-form.ts';

/** The editor, as one session sees it. */
export type Editor = ReturnType<typeof editorOf>;

export function editorOf(client: AgentContext, sessionId: string, { elicitation }: ClientCapabilities) {
  // An editor that has gone is noticed by the closing of the connection.
  const update = (update: SessionUpdate) => void client.notify('session/update', { sessionId, update }).catch(() => {});
  return {
    sessionId,
    hasForms: Boolean(elicitation?.form),
    update,

    say: (who: 'user_message' | 'agent_message' | 'agent_thought', text: string) =>
      update({ sessionUpdate: `${who}_chunk`, content: { type: 'text', text } }),

    /** The chosen option's id, or null if the user chose none. */
    async choose(toolCall: ToolCallUpdate, options: PermissionOption[], cancellationSignal: AbortSignal) {
      const params = { sessionId, toolCall, options };
      const { outcome } = await client.request<RequestPermissionResponse>('session/request_permission', params, {
        cancellationSignal,
      });
      return outcome.outcome === 'selected' ? outcome.optionId : null;
    },

    fillIn: (form: Form, cancellationSignal: AbortSignal) =>
      client.request('elicitation/create', { sessionId, mode: 'form', ...form }, { cancellationSignal }) as Promise<{
        action: string;
        content?: Record<string, unknown> | null;
      }>,
  };
}

/** An editor has one list, so plan mode stands beside the modes that it lies over. */
export const SESSION_MODES: SessionMode[] = [
  { id: 'manual', name: 'Manual', description: 'Asks before it changes anything' },
  { id: 'auto', name: 'Auto', description: 'Works in the project, and asks for the rest' },
  { id: 'yolo', name: 'Yolo', description: 'Asks only where a rule says so' },
  { id: 'plan', name: 'Plan', description: 'Changes nothing until you accept a plan' },
];

export const modeIdOf = ({ mode, planMode }: { mode: Mode; planMode?: boolean }): string => (planMode ? 'plan' : mode);

export function permissionsOf(modeId: string): { mode?: Mode; plan: boolean } {
  if (modeId === 'plan') return { plan: true };
  const mode = MODES.find((each) => each === modeId);
  if (mode) return { mode, plan: false };
  throw new AgentdError('usage', `There is no mode "${oneLine(modeId, 40)}". Choose from: ${MODES.join(', ')}, plan.`);
}
