// Turns a server's declaration into what is needed to start it or connect to it.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { expandTilde } from '../../../shared/node/paths.ts';
import { type ProxySettings, proxySettingsIn } from '../../config/providers.ts';
import type { McpSettings } from '../../config/schema.ts';
import type { RunContext } from '../../runtime/run-context.ts';

export type McpContext = Pick<RunContext, 'config' | 'env' | 'commandEnv' | 'sources'>;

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
}

export interface ServerDeclaration {
  name: string;
  /** The file that declares it. */
  source: string;
  /** Its default working folder, from which a relative `cwd` is resolved. */
  folder: string;
  variables: Record<string, string>;
  /** Throws if the entry is malformed. */
  read(): McpSettings;
}

/** The variables that a server inherits. Others might leak secrets, and would stop two terminals from sharing it. */
const INHERITED =
  /^(?:PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_ALL|TZ|TMPDIR|DISPLAY|WAYLAND_DISPLAY|XDG_\w+_(?:HOME|DIR)|AGENTD_HOME|(?:https?|no)_proxy|SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;
const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]{0,1000}))?\}/g;

export const userHomeOf = ({ env }: McpContext): string => env.HOME || homedir();

export function serverOf(declared: ServerDeclaration, context: McpContext): Server {
  const { name, folder } = declared;
  const settings = declared.read();
  const { command, args, env, cwd = '.', url, headers } = settings;
  const expand = expanderFor(declared, context);
  const expandPath = (path: string) => expandTilde(expand(path), userHomeOf(context));
  const expandValues = (table: Record<string, string>) =>
    Object.fromEntries(Object.entries(table).map(([key, value]) => [key, expand(value)]));

  if (url && !command) return { name, settings, target: addressOf(expand(url), expandValues(headers), context.env) };
  if (url || !command) throw new AgentdError('config', 'It needs either a command or a url, and not both.');
  const inherited = Object.entries(context.commandEnv).filter(([key]) => INHERITED.test(key));
  const target = {
    command: expandPath(command),
    args: args.map(expandPath),
    env: { ...Object.fromEntries(inherited), ...declared.variables, ...expandValues(env) },
    cwd: resolve(folder, expandPath(cwd)),
  };
  return { name, settings, target };
}

/** Gives the function that expands `${NAME}` and `${NAME:-default}` in a server's settings. */
function expanderFor({ variables }: ServerDeclaration, { env, commandEnv, sources }: McpContext) {
  const { root } = sources.project;
  const known = new Map(
    Object.entries({ ...commandEnv, AGENTD_PROJECT_DIR: root, CLAUDE_PROJECT_DIR: root, ...variables }),
  );
  return (text: string): string =>
    text.replace(VARIABLE, (_, name: string, fallback: string | undefined) => {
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
  sources.project.files.find(({ path }) => path.endsWith('/.mcp.json'));

export const mayHaveServers = (run: McpContext): boolean =>
  run.config.mcp.size > 0 || run.sources.plugins.length > 0 || Boolean(projectFileOf(run));
