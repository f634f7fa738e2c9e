// Asks the user's package managers where they download from. No project's file has a say in this.
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Destination, parseDestination } from '../../../shared/domain/destination.ts';
import { trustedEnv, trustedPrograms } from '../../../shared/node/trusted-programs.ts';
import { runProgram } from '../program.ts';

const TIMEOUT_MS = 15_000;
const FRESH_FOR_MS = 10 * 60_000;
/** These keep a tool from downloading another version of itself, looking for one, or writing a log. */
const OFFLINE = {
  COREPACK_ENABLE_NETWORK: '0',
  GOTOOLCHAIN: 'local',
  npm_config_update_notifier: 'false',
  npm_config_logs_dir: '/dev/null',
};

export interface User {
  env: Record<string, string>;
  /** agentd's home, and what owns the programs that are started. */
  home: string;
  markVariable: string;
  closing: AbortSignal;
}

export interface Downloads {
  registries: Destination[];
  /** The first proxy that their settings name. */
  proxy?: string;
  /** The hosts that they exempt from it, as in NO_PROXY. */
  noProxy?: string;
}

/** Where a tool's settings are to be had, and the patterns whose first group holds their addresses. */
interface Source {
  read(user: User): Promise<string>;
  registries?: RegExp;
  proxy?: RegExp;
  noProxy?: RegExp;
}

const SOURCES: Source[] = [
  {
    read: output(['npm'], 'config', 'list', '--json'),
    registries: /^ {2}"(?:@[^"]+:)?registry": "(.*)"/gm,
    proxy: /^ {2}"(?:https-)?proxy": "(.*)"/m,
    noProxy: /^ {2}"noproxy": (".*"|\[[^\]]*)/m,
  },
  { read: output(['yarn'], 'config', 'get', 'registry'), registries: /^(.*)$/gm },
  { read: file('HOME', '', '.yarnrc.yml'), registries: /^\s*npmRegistryServer:(.*)/gm },
  { read: file('HOME', '', '.bunfig.toml'), registries: /^\s*(?:registry|"@.*")\s*=(.*)/gm },
  // Only its help tells the index when that is pip's default.
  { read: output(['pip3', 'pip'], 'install', '--help'), registries: /--index-url <url>[^(]*\(default\s+([^)]*)/g },
  {
    read: output(['pip3', 'pip'], 'config', 'list'),
    registries: /^[\w:]+\.(?:extra-)?index-url='(.*)'/gm,
    proxy: /^[\w:]+\.proxy='(.*)'/m,
  },
  { read: file('XDG_CONFIG_HOME', '.config', 'uv/uv.toml'), registries: /^\s*(?:(?:extra-)?index-)?url\s*=(.*)/gm },
  {
    read: output(['go'], 'env', 'GOPROXY', 'GOSUMDB'),
    registries: /^(.*)$/gm,
  },
  {
    read: file('CARGO_HOME', '.cargo', 'config.toml'),
    registries: /^[^#\n]*\b(?:index|registry)\s*=(.*)/gm,
    proxy: /^\s*proxy\s*=\s*"(.*)"/m,
  },
  { read: file('HOME', '', '.m2/settings.xml'), registries: /<!--[^]*?-->|<url>([^<]*)/g },
  { read: output(['gem'], 'sources', '--list'), registries: /^(.*)$/gm },
  { read: output(['git'], 'config', '--global', 'http.proxy'), proxy: /^(.+)/ },
  {
    read: async ({ env }) => Object.entries(env).reduce((text, pair) => `${text}${pair.join('=')}\n`, ''),
    registries:
      /^(?:UV_(?:DEFAULT_|EXTRA_)?INDEX(?:_URL)?|CARGO_REGISTRIES_\w+_INDEX|(?:YARN|COREPACK)_NPM_REGISTRY(?:_SERVER)?)=(.*)/gm,
  },
];

const known = new WeakMap<User['env'], { at: number; downloads: Promise<Downloads> }>();

/** One answer serves all the agents of a run, since they share its `env`. */
export function downloadsOf(user: User): Promise<Downloads> {
  const at = performance.now();
  const earlier = known.get(user.env);
  if (earlier && at - earlier.at < FRESH_FOR_MS) return earlier.downloads;
  const downloads = askAll(user);
  known.set(user.env, { at, downloads });
  return downloads;
}

async function askAll(user: User): Promise<Downloads> {
  const answers = await Promise.all(SOURCES.map(async (source) => ({ ...source, text: await source.read(user) })));
  const values = answers.flatMap(({ text, registries }) => (registries ? [...text.matchAll(registries)] : []));
  const first = (setting: 'proxy' | 'noProxy') =>
    answers.map((answer) => answer[setting]?.exec(answer.text)?.[1]).find(Boolean);
  return {
    registries: values.flatMap(([, value = '']) => destinationsIn(value)),
    proxy: first('proxy'),
    noProxy: first('noProxy')?.replace(/[["]/g, ''),
  };
}

function destinationsIn(value: string): Destination[] {
  // Go names its checksum database without a scheme, and pip's help breaks lines at a hyphen.
  const text = value.replace(/^[\w-]+(?:\.[\w-]+)+(?=\+|$)/, 'https://$&').replace(/-\n\s+/g, '-');
  return (text.match(/https?:\/\/[^\s"',|\\+]+/g) ?? []).flatMap((address) => parseDestination(address) ?? []);
}

/** What the first of these programs that is installed prints. It runs in `/`, where it finds no project. */
function output(names: string[], ...args: string[]): Source['read'] {
  return async (user) => {
    const [program] = names.flatMap((name) => trustedPrograms(name, user.env, user.home));
    if (!program) return '';
    const env = { ...trustedEnv(user.env, user.home), ...OFFLINE };
    const asked = { argv: [program, ...args] as [string], cwd: '/', env, owner: 'registries', timeoutMs: TIMEOUT_MS };
    return (await runProgram(user, asked)).stdout;
  };
}

/** A file in the folder that a variable names, or else in that folder of the user's home. */
function file(variable: string, folder: string, name: string): Source['read'] {
  return ({ env }) =>
    readFile(join(env[variable] || join(env.HOME || homedir(), folder), name), 'utf8').catch(() => '');
}
