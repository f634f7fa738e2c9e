import type { Turn } from '../supervisor/turn.ts';

/** The one permission decision, made for every tool call. Resolves to the reason for a refusal, or null. */
export async function decide({ agent }: Turn, tool: string, _args: unknown): Promise<string | null> {
  const { name, tools } = agent.history.type;
  return tools.includes(tool) ? null : `A ${name} agent may not use ${tool}.`;
}
