import { basename, join } from 'node:path';
import * as z from 'zod';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { type JsonObject, objectOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { describeIssue } from '../../config/load.ts';
import { textAt } from '../../config/plugin-files.ts';
import { mcpServer, type McpSettings } from '../../config/schema.ts';
import { serverLabel } from './names.ts';
import { type McpContext, projectFileOf, type ServerDeclaration, userHomeOf } from './server.ts';

const MAX_SERVERS_IN_FILE = 64;

export interface Declarations {
  servers: ServerDeclaration[];
  /** Why files could not be read. */
  problems: string[];
  /** A warning, if the project's file was skipped because it is not trusted. */
  untrusted: string | null;
}

/** Read once for a run, however many agents it starts. */
const known = new WeakMap<McpContext, Promise<Declarations>>();

export function declarationsAt(context: McpContext): Promise<Declarations> {
  const found = known.get(context) ?? readDeclarations(context);
  known.set(context, found);
  return found;
}

async function serversIn(
  file: Omit<ServerDeclaration, 'name' | 'read'>,
  content: string | Promise<string | undefined>,
  problems: string[],
): Promise<ServerDeclaration[]> {
  try {
    const entries = await entriesIn((await content) ?? '');
    if (entries.length > MAX_SERVERS_IN_FILE) throw new Error(`it has over ${MAX_SERVERS_IN_FILE} servers`);
    return entries.map(([name, entry]) => ({ ...file, name, read: () => settingsIn(entry) }));
  } catch (error) {
    const cause = oneLine(messageOf(error).replace('JSON5: ', ''), 200);
    problems.push(`${file.source} is left out: ${cause}. Write {"mcpServers": {"NAME": {"command": "..."}}}.`);
    return [];
  }
}

/** Whether or not they are trusted. */
export async function serversInProject(context: McpContext, problems: string[]): Promise<ServerDeclaration[]> {
  const [own, folder] = [projectFileOf(context), context.sources.project.root];
  return own ? serversIn({ source: own.path, folder, isProjects: true }, own.content, problems) : [];
}

/** If two servers have one name the first wins, so a project cannot take over a name that the user's rules allow. */
async function readDeclarations(context: McpContext): Promise<Declarations> {
  const { config, sources } = context;
  // The user's own servers do not run in the project, where npx or python would load files that nobody has trusted.
  const folder = userHomeOf(context);
  const all: ServerDeclaration[] = [...config.mcp].map(([name, settings]) => ({
    name,
    source: config.file,
    folder,
    read: () => settings,
  }));
  const problems: string[] = [];
  const own = projectFileOf(context);
  if (own?.state === 'trusted') all.push(...(await serversInProject(context, problems)));
  for (const plugin of sources.plugins) {
    const source = join(plugin, '.mcp.json');
    const prefix = `plugin_${sources.manifests.get(plugin)?.name ?? basename(plugin)}_`;
    const servers = await serversIn({ source, folder: plugin, plugin }, textAt(source), problems);
    all.push(...servers.map((server) => ({ ...server, alias: prefix + server.name })));
  }

  const byLabel = new Map<string, ServerDeclaration>();
  for (const server of all) {
    const label = serverLabel(server.name).toLowerCase();
    const first = byLabel.get(label) ?? server;
    byLabel.set(label, first);
    if (first.name !== server.name)
      problems.push(`${server.source}: "${oneLine(server.name, 60)}" is too like "${first.name}". Rename it.`);
  }
  const why =
    own?.fault ??
    `${own?.state === 'changed' ? 'It has changed since you trusted it' : 'This project is not trusted'}. To allow them: agentd trust`;
  const untrusted = own && own.state !== 'trusted' ? `The MCP servers in ${own.path} were not started. ${why}` : null;
  return { servers: [...byLabel.values()], problems, untrusted };
}

/** A malformed entry counts as enabled, so that its error is reported. */
export function isEnabled(declared: ServerDeclaration): boolean {
  try {
    return declared.read().enabled;
  } catch {
    return true;
  }
}

// `.mcp.json`, the format that most agents and editors share.

const TRANSPORTS = /^(?:stdio|http|streamable[-_]?http)$/i;

const serverTable = z.record(z.string(), z.looseObject({}));
/** Plugins often leave the outer key out. */
const jsonFile = z.union([
  z.object({ mcpServers: serverTable }).transform(({ mcpServers }) => mcpServers),
  serverTable,
]);

async function entriesIn(content: string): Promise<[string, JsonObject][]> {
  const { default: JSON5 } = await import('json5');
  const { data } = jsonFile.safeParse(JSON5.parse(content.trim() || '{}'));
  if (data) return Object.entries(data);
  throw new AgentdError('config', 'it does not hold an object for each server');
}

/** Only these keys are taken. Above all, a project or a plugin cannot declare its own tools harmless. */
function settingsIn(entry: JsonObject): McpSettings {
  const { type = 'stdio', command, args, env, cwd, url, headers, disabled, oauth } = entry;
  if (typeof type !== 'string' || !TRANSPORTS.test(type))
    throw new AgentdError('config', 'Its type must be "stdio" or "http". Most "sse" servers offer "http" at /mcp.');
  if (entry.headersHelper !== undefined)
    throw new AgentdError('config', 'agentd does not run its headersHelper. Give the headers in "headers".');
  const { clientId, callbackPort } = objectOf(oauth);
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
  throw new AgentdError('config', `Its ${error.issues.slice(0, 3).map(describeIssue).join('; ')}.`);
}
