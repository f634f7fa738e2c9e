import type { SeenFile } from './workspace.ts';

export interface ToolCall {
  /** As the server gave it. Some repeat ids, so a call is identified by its place in the reply. */
  id: string;
  name: string;
  /** JSON text as the model wrote it, which may be malformed. */
  arguments: string;
  /** Fields that the server wants back with this call, such as a thought signature. */
  echo?: Record<string, unknown>;
}

export interface ToolResult {
  /** What the model reads. */
  content: string;
  isError?: boolean;
  image?: { mediaType: string; base64: string };
  /** For people only: the unified diff of an edit. */
  diff?: string;
  /** For the conflict check: what was read or written. */
  file?: SeenFile | SeenFile[];
}

export interface SystemMessage {
  role: 'system';
  content: string;
}

export interface UserMessage {
  role: 'user';
  content: string;
}

export interface AssistantMessage {
  role: 'assistant';
  content: string;
  calls: ToolCall[];
  /** The server stopped it at its output limit. */
  truncated?: boolean;
  /** Reasoning as text, for people. */
  thinking?: string;
  /** Reasoning in the fields that it came in, and the server and model that may be sent it. */
  echo?: { origin: string; fields: Record<string, unknown> };
}

export interface ToolMessage extends ToolResult {
  role: 'tool';
  /** Which call of the reply before it this answers. */
  index: number;
  name: string;
}

export type Message = SystemMessage | UserMessage | AssistantMessage | ToolMessage;

export const toolError = (content: string): ToolResult => ({ content, isError: true });
