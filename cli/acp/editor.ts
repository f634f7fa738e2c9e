import type {
  AgentContext,
  ClientCapabilities,
  PermissionOption,
  RequestPermissionResponse,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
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
