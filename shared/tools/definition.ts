import type { z } from 'zod';

/** A tool as the model is offered it. The daemon checks arguments against it, so that workers need no zod. */
export interface ToolDefinition<Schema extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  parameters: Schema;
  /** Parameters that are taken but not offered: they are there for calls in another product's form. */
  unlisted?: string[];
  /** Whether it may run beside other such calls of one reply. */
  concurrent: boolean;
}

export const defineTool = <Schema extends z.ZodObject>(tool: ToolDefinition<Schema>): ToolDefinition<Schema> => tool;

export type ArgumentsOf<Tool extends ToolDefinition> = z.output<Tool['parameters']>;
