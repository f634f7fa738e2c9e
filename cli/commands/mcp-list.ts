import { currentCaller } from '../../shared/client/caller.ts';
import type { McpServerState } from '../../shared/domain/mcp.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { dim, type Line, strong, toned } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { inform, print, printJson, printTable, warn } from '../terminal/output.ts';

const TONES = { ready: 'good', needs_login: 'warn', failed: 'bad', off: 'warn' } as const;

export default async function list({ json }: { json?: boolean }): Promise<void> {
  const survey = await ask('mcpServers', { caller: currentCaller() });
  if (json) return printJson(survey);
  for (const { name, state, source, detail, tools } of survey.servers) {
    print([strong(oneLine(name, 60)), '  ', toned(TONES[state], state.replace('_', ' ')), '  ', dim(source)]);
    if (detail) print(`  ${detail}`);
    if (tools.length) await printTable(tools.map(rowOf), { fit: true });
  }
  for (const problem of survey.problems) warn(problem);
  if (survey.servers.length === 0)
    inform('No MCP servers. Add one to config.toml: [mcp.NAME], with a command or a url.');
}

const rowOf = ({ name, description, readOnly, claimsReadOnly }: McpServerState['tools'][number]): Line[] => [
  `  ${name}`,
  readOnly ? 'read-only' : dim(claimsReadOnly ? 'claims read-only' : ''),
  dim(oneLine(description, 80)),
];
