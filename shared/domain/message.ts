import type { Attached } from './attachment.ts';
import type { SeenFile } from './workspace.ts';

/** Matched against the first bytes, in hex. */
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};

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
  /** With `isError`: it never ran, since a person, a rule or a hook denied it, or nobody was there to approve it. */
  isDenied?: boolean;
  /** With `isError`: it was cut short by a kill, by its own timeout, or by whatever else ended its turn. */
  stopped?: 'killed' | 'timeout' | 'interrupted';
  /** With `isError`: of a command that ran to its end. */
  exitCode?: number;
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
  image?: ToolResult['image'];
  attached?: Attached;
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

export const imageIn = (message: Message): ToolResult['image'] => ('image' in message ? message.image : undefined);

export const toolError = (content: string): ToolResult => ({ content, isError: true });

/** Comes to 5 MB in base64, the most that the strictest providers take. */
export const MAX_IMAGE_BYTES = 3_750_000;

/** The media type, if it is one that models take. */
export function imageTypeOf(bytes: Uint8Array): string | undefined {
  const start = [...bytes.subarray(0, 12)].map((byte) => byte.toString(16).padStart(2, '0')).join('');
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
}
