// How an external agent becomes an agent type, and what a file that extends it may say.
import type { Definition } from './definition.ts';
import type { AgentFile } from './inherit.ts';
import type { External } from '../external/load.ts';

/** These keys of an agent file choose among agentd's tools, and an external agent has its own. */
const ON_TOOLS = ['tools', 'allowedTools', 'disallowedTools', 'permission', 'subagents', 'mcpServers'] as const;

/** A preset is no type until its program is installed, and nor is what an untrusted project declares. */
export const isOffered = ({ isDeclared, fault }: External): boolean => isDeclared || !fault;

/** `Bash` says that it runs commands, so it may be given a check. */
export const fileOf = ({ name, source, description, fault }: External): AgentFile => ({
  name,
  path: source,
  origin: 'user',
  external: name,
  definition: { description, prompt: '', tools: ['Bash'], warnings: fault ? [`It cannot run. ${fault}`] : [] },
});

export function checkCanExtend(definition: Definition, external: string): void {
  const keys = ON_TOOLS.filter((key) => definition[key] !== undefined);
  if (keys.length === 0) return;
  throw new Error(
    `it extends ${external}, which runs its own tools, so agentd cannot hold it to ${keys.join(' or ')}. Leave that out. "readOnly: true" does hold.`,
  );
}
