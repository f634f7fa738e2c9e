import type { SeenFile } from './workspace.ts';

export const MAX_ATTACHMENTS = 50;
/** How much of a command's output a client may send. The model gets less, cut after it has been masked. */
export const MAX_OUTPUT_CHARS = 200_000;

/** What a person sends with a message. A file is read when the model is about to get it. */
export type Attachment =
  | { kind: 'file' | 'image'; path: string }
  /** One that they ran themselves. `status` says how it ended, such as "exit code 1". */
  | { kind: 'command'; command: string; output: string; status: string };

/** Marks the message that gives the model an attachment. */
export interface Attached {
  label: string;
  /** For people: its size, or why the model did not get it. */
  summary: string;
  isError?: boolean;
  file?: SeenFile | SeenFile[];
}

/** A message from which a conversation can be taken up again. */
export interface SentMessage {
  /** The agent that got it, which may be a fork's original. */
  id: string;
  /** When it was sent, in ISO 8601. */
  at: string;
  text: string;
}
