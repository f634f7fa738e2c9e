// An MCP caller is another product's model, which delegates through `agentd mcp`. The protocol calls it a guest.
import type { Request } from '../domain/request.ts';

export interface McpCallerTool {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
}

export interface McpCallerResult {
  /** What the model reads, unless the client waits and asks again. */
  content: string;
  isError?: boolean;
  running?: RunningTask;
}

export interface RunningTask {
  id: string;
  /** How long the model asked to wait for its end. Null is for as long as it takes. */
  waitMs: number | null;
  /** One line on what it is doing. */
  progress: string;
  /** The oldest that are open in its tree. */
  requests: Request[];
}
