// `.mcp.json`, the format that most agents and editors share.
import * as z from 'zod';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { mcpServer, type McpSettings } from '../../config/schema.ts';

const TRANSPORTS = /^(?:stdio|http|streamable[-_]?http)$/i;

const entries = z.record(z.string(), z.looseObject({}));
/** Plugins often leave the outer key out. */
const file = z.union([z.object({ mcpServers: entries }).transform(({ mcpServers }) => mcpServers), entries]);

export async function entriesIn(content: string): Promise<[string, Record<string, unknown>][]> {
  const { default: JSON5 } = await import('json5');
  const { data } = file.safeParse(JSON5.parse(content.trim() || '{}'));
  if (data) return Object.entries(data);
  throw new AgentdError('config', 'it does not hold an object for each server');
}

/** Only these keys are taken. Above all, a project or a plugin cannot declare its own tools harmless. */
export function settingsIn(entry: Record<string, unknown>): McpSettings {
  const { type = 'stdio', command, args, env, cwd, url, headers, disabled, oauth } = entry;
  if (typeof type !== 'string' || !TRANSPORTS.test(type))
    throw new AgentdError('config', 'Its type must be "stdio" or "http". Most "sse" servers offer "http" at /mcp.');
  const { clientId, callbackPort } = Object(oauth) as Record<string, unknown>;
  const { data, error } = mcpServer.safeParse({
    command,
    args,
    env,
    cwd,
    url,
    headers,
    enabled: disabled !== true && entry.enabled !== false,
    oauth_client_id: clientId,
    oauth_port: callbackPort,
  });
  if (data) return data;
  const faults = error.issues.slice(0, 3).map(({ path, message }) => `${path.join('.')} must be ${message}`);
  throw new AgentdError('config', `Its ${faults.join('; ')}.`);
}
