// What an install from a private registry needs. Only the user's own settings count, never a project's.
import { basename, isAbsolute, join } from 'node:path';
import type { SecretFile } from './files.ts';

type Environment = Record<string, string>;

/** What package managers read by themselves to install. Those that only publish, such as TWINE_PASSWORD, are not here. */
const INSTALL_VARIABLE =
  /^(?:(?:p?npm|bun)_config_.*|YARN_(?:NPM_)?(?:AUTH|REGISTRY).*|COREPACK_NPM_.*|(?:PIP|UV)_(?:EXTRA_|DEFAULT_)?(?:INDEX.*|FIND_LINKS)|PIPENV_PYPI_MIRROR|POETRY_HTTP_BASIC_.*|CARGO_REGISTRIES_.*|GOPROXY|BUNDLE_\w+__.*|COMPOSER_AUTH|NuGetPackageSourceCredentials_.*|MVNW_.*)$/i;
/** `${X}`, `${env.X}`, `$X`, `%X%` and `getenv("X")`. */
const REFERENCE = /\$\{(?:env\.)?(\w+)|\$(\w+)|%(\w+)%|getenv\(["'](\w+)/g;
const COMMENT = /<!--[^]*?(?:-->|(?![^]))|^[ \t]*[#;].*/gm;
const HOST = /https?:\/\/(?:[^\s/]*@)?([\w.-]+)/g;
const CARGO_TOKEN = /^\[registries\.["']?([\w-]+)["']?\][^[]*?^\s*token\s*=\s*["']([^"'\n]+)/gm;

/** The user's registry settings, and the files in which their tools keep logins. */
export function userFilesOf(userHome: string, env: Environment): { settings: string[]; logins: string[] } {
  const named = (variable: string, otherwise: string) => {
    const value = env[variable] ?? env[variable.toLowerCase()];
    return value && isAbsolute(value) ? value : join(userHome, otherwise);
  };
  const below = (folder: string, ...names: string[]) => names.map((name) => join(folder, name));
  const [config, cargo] = [named('XDG_CONFIG_HOME', '.config'), named('CARGO_HOME', '.cargo')];
  const settings = [
    named('NPM_CONFIG_USERCONFIG', '.npmrc'),
    named('PIP_CONFIG_FILE', '.pip/pip.conf'),
    ...below(userHome, '.npmrc', '.yarnrc', '.yarnrc.yml', '.bunfig.toml', '.m2/settings.xml', '.bundle/config'),
    ...below(userHome, '.nuget/NuGet/NuGet.Config'),
    ...below(config, 'pnpm/rc', 'pip/pip.conf', 'uv/uv.toml', 'pypoetry/auth.toml', 'composer/auth.json', 'go/env'),
    ...below(named('GRADLE_USER_HOME', '.gradle'), 'gradle.properties', 'init.gradle'),
    join(cargo, 'config.toml'),
  ];
  const logins = [
    named('NETRC', '.netrc'),
    ...below(cargo, 'credentials.toml', 'credentials'),
    ...below(userHome, '.pypirc', '.gem/credentials', '.git-credentials', '.docker/config.json', '.aws/credentials'),
    ...below(userHome, '.local/share/uv/credentials/credentials.toml'),
  ];
  return { settings: [...new Set(settings)], logins };
}

const withoutComments = (settings: SecretFile[]): string =>
  settings.map(({ text }) => text.replace(COMMENT, '')).join('\n');

export const variablesNamedIn = (settings: SecretFile[]): string[] =>
  [...withoutComments(settings).matchAll(REFERENCE)].map((match) => match.slice(1).join(''));

/** Those of `names` that an install reads. */
export function neededForInstalls(names: string[], settings: SecretFile[]): string[] {
  const named = variablesNamedIn(settings);
  return names.filter((name) => INSTALL_VARIABLE.test(name) || named.includes(name));
}

/** The sandbox hides Cargo's logins. Those of private registries go by variable, and the one that publishes stays hidden. */
export function cargoLogins(logins: SecretFile[]): Environment {
  const tokens = logins.flatMap(({ text }) => [...text.matchAll(CARGO_TOKEN)]);
  return Object.fromEntries(
    tokens.map(([, name = '', token = '']) => [
      `CARGO_REGISTRIES_${name.toUpperCase().replaceAll('-', '_')}_TOKEN`,
      token,
    ]),
  );
}

/** The sandbox hides `.netrc`. This is the part of it that is about the user's registries. */
export function registryNetrc(logins: SecretFile[], settings: SecretFile[], env: Environment): string {
  const netrc = logins.find(({ path }) => basename(path).endsWith('netrc'));
  if (!netrc) return '';
  const variables = Object.entries(env).flatMap(([name, value]) => (INSTALL_VARIABLE.test(name) ? value : []));
  const hosts = [...[withoutComments(settings), ...variables].join('\n').matchAll(HOST)].map(([, host]) => host);
  const entries = withoutComments([netrc]).split(/(?<=^|\s)(?=(?:machine|default|macdef)\s)/);
  return entries.filter((entry) => hosts.includes(/^machine\s+(\S+)/.exec(entry)?.[1] ?? '')).join('\n');
}
