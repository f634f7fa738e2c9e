// Turns a server's declaration into what is needed to start it or connect to it.
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { expandTilde } from '../../../shared/node/paths.ts';
import { trustedEnv } from '../../../shared/node/trusted-programs.ts';
import { withoutKeys } from '../../config/models.ts';
import { optionIn, pluginDataPath, variablesFor } from '../../config/placeholders.ts';
import { type ProxySettings, proxySettingsIn } from '../../config/providers.ts';
import type { McpSettings } from '../../config/schema.ts';
import { PROJECT_SERVERS } from '../../config/trust.ts';
import { VARIABLE } from '../../config/values.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import { localPackagesOf, scriptsOf } from '../scripts/named.ts';
import { whyNotRun } from '../scripts/watch.ts';

export type McpContext = Pick<RunContext, 'config' | 'env' | 'sources'>;

export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface Address {
  url: string;
  headers: Record<string, string>;
  proxy: ProxySettings;
  desktop: Desktop;
}

/** What leads to the caller's keychain. The daemon's own environment is that of whoever happened to start it. */
export interface Desktop {
  userHome: string;
  bus: string | undefined;
}

export interface Server {
  name: string;
  settings: McpSettings;
  /** With its variables filled in, so it may hold secrets. Servers with equal targets share a connection. */
  target: Program | Address;
  /** Before each start of its program. Rejects if that may not run. */
  prepare: () => Promise<void>;
}

export interface ServerDeclaration {
  name: string;
  /** The file that declares it. */
  source: string;
  /** Its default working folder, from which a relative `cwd` is resolved. */
  folder: string;
  /** The folder of the plugin that brought it. */
  plugin?: string;
  isProjects?: boolean;
  /** What Claude Code calls a plugin's server. */
  alias?: string;
  /** Throws if the entry is malformed. */
  read(): McpSettings;
}

/** The variables that a server inherits. Others might leak secrets, and would stop two terminals from sharing it. */
const INHERITED =
  /^(?:PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_ALL|TZ|TMPDIR|DISPLAY|WAYLAND_DISPLAY|XDG_\w+_(?:HOME|DIR)|AGENTD_HOME|(?:https?|no)_proxy|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;

export const userHomeOf = ({ env }: McpContext): string => env.HOME || homedir();

export function serverOf(declared: ServerDeclaration, context: McpContext): Server {
  const { name, folder, plugin } = declared;
  const settings = declared.read();
  const { command, args, env, cwd = '.', url, headers } = settings;
  const expand = expanderFor(declared, context);
  const expandPath = (path: string) => expandTilde(expand(path), userHomeOf(context));
  const expandValues = (table: Record<string, string>) =>
    Object.fromEntries(Object.entries(table).map(([key, value]) => [key, expand(value)]));

  if (url && !command)
    return {
      name,
      settings,
      target: addressOf(expand(url), expandValues(headers), context.env),
      prepare: async () => {},
    };
  if (url || !command) throw new AgentdError('config', 'It needs either a command or a url, and not both.');
  const inherited = Object.entries(trustedEnv(withoutKeys(context.config, context.env))).filter(([key]) =>
    INHERITED.test(key),
  );
  // The user's own servers are shared between projects.
  const given = plugin || declared.isProjects ? Object.entries(variablesFor(context, { plugin })) : [];
  const target = {
    command: expandPath(command),
    args: args.map(expandPath),
    env: { ...Object.fromEntries([...inherited, ...given]), ...expandValues(env) },
    cwd: resolve(folder, expandPath(cwd)),
  };
  async function prepare(): Promise<void> {
    if (plugin) await mkdir(pluginDataPath(plugin), { recursive: true });
    const refusal = await whyNotRun(context.sources, await scriptsOfProgram(target), declared);
    if (refusal) throw new Error(`It was not started: ${refusal}.`);
  }
  return { name, settings, target, prepare };
}

async function scriptsOfProgram({ command, args, cwd, env }: Program): Promise<string[]> {
  const whole = { argv: [command, ...args], cwd, env };
  return [...(await scriptsOf(whole)), ...localPackagesOf(whole)];
}

/** A server that cannot start has none. */
export async function scriptsOfServer(declared: ServerDeclaration, context: McpContext): Promise<string[]> {
  try {
    const { target } = serverOf(declared, context);
    return 'url' in target ? [] : await scriptsOfProgram(target);
  } catch {
    return [];
  }
}

/** The user's variables that a server's settings name. They are read parsed, since JSON can spell `$` in other ways. */
export function variablesAskedBy(declared: ServerDeclaration): string[] {
  try {
    const names = [...JSON.stringify(declared.read()).matchAll(VARIABLE)].map(([, name = '']) => name);
    return names.filter((name) => !/^(?:CLAUDE|AGENTD)_PROJECT_DIR$/.test(name));
  } catch {
    return [];
  }
}

/** Gives the function that expands `${NAME}` and `${NAME:-default}` in a server's settings. */
function expanderFor({ plugin }: ServerDeclaration, context: McpContext) {
  const { config, env } = context;
  const variables = variablesFor(context, { plugin });
  const known = new Map(Object.entries({ ...withoutKeys(config, env), ...variables }));
  return (text: string): string =>
    text.replace(VARIABLE, (_, name: string, fallback: string | undefined) => {
      if (name.startsWith('user_config.')) return optionIn(variables, name.slice('user_config.'.length));
      const value = known.get(name) || (fallback ?? known.get(name));
      if (value !== undefined) return value;
      throw new AgentdError(
        'config',
        Object.hasOwn(env, name)
          ? `\${${name}} holds a model's key, which no server gets. Give the server a key of its own.`
          : `\${${name}} is not set. Export it, or write \${${name}:-default}.`,
      );
    });
}

function addressOf(given: string, headers: Record<string, string>, env: McpContext['env']): Address {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new AgentdError('config', 'Its url must begin with http:// or https://, and hold no password.');
  // Checked here, since fetch would quote the value.
  const [bad] = Object.entries(headers).find(([key, value]) => !/^[\w-]+$/.test(key) || /[^ -~]/.test(value)) ?? [];
  if (bad !== undefined)
    throw new AgentdError('config', `Its header "${bad}" has a line break or another character that HTTP forbids.`);
  return { url: url.href, headers, proxy: proxySettingsIn(env), desktop: desktopIn(env) };
}

function desktopIn({ HOME, DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR }: McpContext['env']): Desktop {
  const usualBus = XDG_RUNTIME_DIR && `unix:path=${XDG_RUNTIME_DIR}/bus`;
  return { userHome: HOME || homedir(), bus: DBUS_SESSION_BUS_ADDRESS || usualBus };
}

/** The process that the connections belong to. */
export interface PoolOwner {
  home: string;
  markVariable: string;
}

export const projectFileOf = ({ sources }: McpContext) =>
  sources.project.files.find(({ name }) => name === PROJECT_SERVERS);

export const mayHaveServers = (run: McpContext): boolean =>
  run.config.mcp.size > 0 || run.sources.plugins.length > 0 || Boolean(projectFileOf(run));
