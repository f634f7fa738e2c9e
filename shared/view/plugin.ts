import type { Plugin } from '../protocol/extensions.ts';
import { quoted } from './requests.ts';
import { dim, type Line, strong, toned } from './text.ts';

/** What a plugin brings, with every program that it starts in full. */
export function pluginLines(plugin: Plugin): Line[] {
  const { name, version, from, description, agents, skills, hooks, servers, warnings } = plugin;
  const listed = (label: string, items: string[]) => (items.length ? [[dim(`  ${label}: `), items.join(', ')]] : []);
  const about = [version, from && `from ${from}`].filter(Boolean).join(', ');
  return [
    [strong(name), dim(about && ` (${about})`)],
    ...(description ? [`  ${description}`] : []),
    ...listed('Agents', agents),
    ...listed('Skills', skills),
    ...hooks.flatMap(({ event, matcher, command }) => [
      [dim('  Hook: '), matcher ? `${event} on ${matcher}` : event],
      ...quoted(command),
    ]),
    ...servers.flatMap((server) => [[dim('  MCP server: '), server.name], ...quoted(JSON.stringify(server.settings))]),
    ...warnings.map((warning) => toned('warn', `  Warning: ${warning}`)),
  ];
}
