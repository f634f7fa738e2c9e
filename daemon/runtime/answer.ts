import type { ToolResult } from '../../shared/domain/message.ts';
import type { Agent } from '../journal/agent.ts';

/** A tool's result, and the tasks whose results it carries. */
export interface Answer extends ToolResult {
  reports?: string[];
}

export function writeAnswer(agent: Agent, index: number, name: string, { reports, ...result }: Answer): void {
  agent.write({ type: 'message.tool', message: { role: 'tool', index, name, ...result }, reports });
}
