import type * as z from 'zod';
import type { Preview } from '../domain/request.ts';

export interface Replacement {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

/** `list` shows the names in a folder, and `search` the contents of the files below it. */
export type FileAccess = { kind: 'read' | 'list' | 'search'; path: string } | FileChange;

export type FileChange =
  | { kind: 'write'; path: string; content: string; append?: boolean }
  /** `replacements` are what hooks and the person who approves it are shown. */
  | { kind: 'edit'; path: string; replacements: Replacement[] }
  | { kind: 'delete'; path: string };

export interface CommandAccess {
  kind: 'command';
  script: string;
  cwd: string;
  outsideSandbox: boolean;
}

/** Something that a call touches. Permissions, hooks, the conflict check and runners go by this, never by a tool's name. */
export type Access = FileAccess | CommandAccess;

export const isFileAccess = (access: Access): access is FileAccess => access.kind !== 'command';
export const isCommand = (access: Access): access is CommandAccess => access.kind === 'command';
export const isChange = (access: Access): access is FileChange => ['write', 'edit', 'delete'].includes(access.kind);

/** What a model is offered, and what a call touches. */
export interface ToolDefinition<Schema extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  parameters: Schema;
  /** The JSON Schema of a tool that another program runs, and whose arguments that program checks. */
  schema?: Record<string, unknown>;
  /** Parameters that are accepted but not shown to the model, for calls in another product's form. */
  unlisted?: string[];
  /** Whether it may run beside other such calls of one reply. */
  concurrent: boolean;
  /** An agent that has any of these tools gets this one too, so agent types need not name it. */
  comesWith?: string[];
  access?(args: z.output<Schema>): Access[];
  /** The same call, with each path that it names changed. */
  withPaths?(args: z.output<Schema>, change: (path: string) => string): z.output<Schema>;
  /** What a person sees when asked to approve a call, if not the command or a diff. */
  preview?(args: z.output<Schema>): Preview;
}

export const defineTool = <Schema extends z.ZodObject>(tool: ToolDefinition<Schema>): ToolDefinition<Schema> => tool;

export type ArgumentsOf<Tool extends ToolDefinition> = z.output<Tool['parameters']>;
