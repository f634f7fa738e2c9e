// How a client provides tools for the agents that it starts.
import * as z from 'zod';

export const MAX_TOOLS = 128;
const MAX_DECLARATION_CHARS = 100_000;

export const declaration = z
  .object({
    // Providers take 64 characters, with the prefix.
    name: z.string().regex(/^[\w-]{1,55}$/, 'must be 1 to 55 letters, digits, _ or -'),
    description: z.string().min(1),
    parameters: z.looseObject({ type: z.literal('object') }).default({ type: 'object', properties: {} }),
    effect: z.enum(['none', 'web', 'edit', 'unknown']).default('unknown'),
  })
  .refine((tool) => JSON.stringify(tool).length <= MAX_DECLARATION_CHARS, {
    error: `must be at most ${MAX_DECLARATION_CHARS} characters as JSON`,
  });

export type Declaration = z.output<typeof declaration>;

export const CLIENT_TOOL_PARAMS = {
  /** Sets the tools of what this connection starts or resumes from now on, and of its descendants. */
  tools: z.object({
    tools: z
      .array(declaration)
      .max(MAX_TOOLS)
      .refine((tools) => new Set(tools.map(({ name }) => name)).size === tools.length, 'two have the same name'),
  }),
  /** Answers a `toolCall`. A late answer is ignored. */
  toolResult: z.object({ callId: z.int(), content: z.string(), isError: z.boolean().default(false) }),
};

/** What the daemon tells a client that has declared tools. */
export interface ClientToolsApi {
  toolCall(params: { callId: number; agentId: string; name: string; args: Record<string, unknown> }): void;
  toolCancel(params: { callId: number }): void;
}
