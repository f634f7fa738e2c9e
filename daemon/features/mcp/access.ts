// Which MCP tools an agent type gets, and which of them count as read-only.
import type { Tool as Listed } from '@modelcontextprotocol/client';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { isAbout, matchesText } from '../../policy/rules.ts';
import type { Tool } from '../../runtime/tool.ts';
import { claudesName, serverLabel, serverPrefix } from './names.ts';
import type { Server, ServerDeclaration } from './server.ts';

const usesAllServers = ({ name, origin, mcpServers }: AgentType): boolean =>
  (name === 'agent' && origin === 'builtin') || Boolean(mcpServers?.includes('*'));

/** Entries match as permission rules do: `mcp__db` covers a whole server, and `*` matches any text. */
export const covers = (entries: string[], ...names: string[]): boolean =>
  entries.some((entry) => names.some((name) => isAbout({ tool: entry }, name)));

const toolEntriesFor = ({ mcpTools = [] }: AgentType, server: ServerDeclaration): string[] =>
  mcpTools.filter((entry) =>
    covers([`mcp__${entry.split('__')[1]}`], `${serverPrefix(server.name)}__`, claudesName(server, '')),
  );

export const isSameServer = (a: string, b: string): boolean =>
  serverLabel(a).toLowerCase() === serverLabel(b).toLowerCase();

export const isCalled = ({ name, alias = name }: ServerDeclaration, typed: string): boolean =>
  isSameServer(name, typed) || isSameServer(alias, typed);

export const usesAnyServer = (type: AgentType): boolean =>
  usesAllServers(type) || Boolean(type.mcpServers?.length || type.mcpTools?.length);

export const usesServer = (type: AgentType, server: ServerDeclaration): boolean =>
  usesAllServers(type) ||
  type.mcpServers?.some((name) => isCalled(server, name)) ||
  toolEntriesFor(type, server).length > 0;

/** A type that names some of a server's tools gets only those, even if it names the server too. */
export function usesTool(type: AgentType, server: ServerDeclaration, names: string[]): boolean {
  const entries = toolEntriesFor(type, server);
  return (entries.length === 0 || covers(entries, ...names)) && !covers(type.disallowedMcpTools ?? [], ...names);
}

/** A server runs outside the sandbox and its hints may be false, so only the settings can make a tool read-only. */
export function effectOf({ settings, target }: Server, { name, annotations }: Listed): NonNullable<Tool['effect']> {
  const onlyReads =
    settings.readOnlyTools.some((pattern) => matchesText(pattern, name)) ||
    (settings.trustReadOnlyHints && annotations?.readOnlyHint === true);
  if (!onlyReads) return 'unknown';
  return 'url' in target || annotations?.openWorldHint ? 'web' : 'none';
}
