// Reads git's own files. Starting git for this would double the cost of a command, and git does not tell of missing files.
import { lstatSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { newCache } from '../../shared/node/cache.ts';
import { expandTilde, resolved } from '../../shared/node/paths.ts';

const MAX_FILE_BYTES = 1_000_000;
const MAX_CACHED_FILES = 256;
const MAX_CONFIG_FILES = 64;
/** Where the usual builds of git look. */
const SYSTEM_CONFIGS = ['/etc/gitconfig', '/usr/local/etc/gitconfig', '/opt/homebrew/etc/gitconfig'];

const SECTION = String.raw`\[([a-z\d.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]`;
const VALUE = String.raw`(?:"(?:[^"\\\n]|\\[^])*"|\\[^]|[^"\\\n#;])*`;
const SETTING = String.raw`([a-z][a-z\d-]*)[ \t]*(?:=(${VALUE})|(?=\n|$))`;
const TOKEN = new RegExp(String.raw`[ \t\n]+|[#;][^\n]*|${SECTION}|${SETTING}|([^]+)`, 'giy');
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', b: '\b', '\n': '' };

export interface Setting {
  /** Such as `remote.origin.url`, in lower case. It is empty for text that is not understood. */
  key: string;
  value: string;
  /** As it was written, with its section's heading. */
  text: string;
}

export interface User {
  userHome: string;
  env: Record<string, string | undefined>;
}

const NOT_UNDERSTOOD: Setting = { key: '', value: '', text: '' };
const cache = newCache<{ stamp: string; settings: Setting[] }>(MAX_CACHED_FILES);

/** The settings of one file, without those that it includes. */
export function settingsIn(file: string): Setting[] {
  const stats = look(file, statSync);
  if (!stats) return [];
  const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  const known = cache.get(file);
  if (known?.stamp === stamp) return known.settings;
  const text = smallFile(file);
  const settings = text === undefined ? [NOT_UNDERSTOOD] : parse(text);
  // A change within the same tick of the file system's clock would leave the stamp as it is.
  if (Date.now() - stats.ctimeMs > 2000) cache.set(file, { stamp, settings });
  return settings;
}

const ownFolderOf = ({ userHome, env }: User): string => join(env.XDG_CONFIG_HOME || join(userHome, '.config'), 'git');

/** The user's, these of a repository, and all that they include, whether or not they exist. Every `includeIf` counts as true. */
export function configFilesOf(repository: string[], user: User): string[] {
  const { userHome, env } = user;
  const files = new Set([
    ...SYSTEM_CONFIGS,
    ...[env.GIT_CONFIG_SYSTEM, env.GIT_CONFIG_GLOBAL].flatMap((file) => file || []),
    join(userHome, '.gitconfig'),
    join(ownFolderOf(user), 'config'),
    ...repository,
  ]);
  for (const file of files)
    for (const { key, value } of settingsIn(file))
      if (/^include(?:if\..*)?\.path$/.test(key) && value && files.size < MAX_CONFIG_FILES)
        files.add(resolve(dirname(file), expandTilde(value, userHome)));
  return [...files];
}

/** Those that may be the `core.excludesFile` of the checkout at `root`. */
export const ignoreFilesOf = (configs: string[], root: string, user: User): string[] => [
  join(ownFolderOf(user), 'ignore'),
  ...configs
    .flatMap(settingsIn)
    .filter(({ key, value }) => key === 'core.excludesfile' && value)
    .map(({ value }) => resolve(root, expandTilde(value, user.userHome))),
];

function parse(source: string): Setting[] {
  const settings: Setting[] = [];
  let [heading, prefix] = ['', ''];
  const tokens = source.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  for (const [text, section, subsection, name, value = 'true', rest] of tokens.matchAll(TOKEN)) {
    if (section) [heading, prefix] = [text, subsection === undefined ? section : `${section}.${subsection}`];
    else if (rest) settings.push(NOT_UNDERSTOOD);
    else if (name)
      settings.push({ key: `${prefix}.${name}`.toLowerCase(), value: unquote(value), text: `${heading}\n\t${text}\n` });
  }
  return settings;
}

const unquote = (value: string): string =>
  value.trim().replace(/\\([\s\S])|"/g, (_, escaped = '') => ESCAPES[escaped] ?? escaped);

export const quote = (value: string): string => `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** The real path that a file such as `commondir` or `.git` names. */
export function pointedTo(file: string): string | undefined {
  const path = smallFile(file)?.replace(/^gitdir: |[\r\n]+$/g, '');
  // A `..` that follows a link must not be worked out from the text.
  return path ? resolved(path.startsWith('/') ? path : `${dirname(file)}/${path}`) : undefined;
}

/** Where a checkout's `.git` leads, which a command may have decided. */
export function gitFolderAt(root: string): string | undefined {
  const dotGit = resolve(root, '.git');
  return look(dotGit, statSync)?.isDirectory() ? resolved(dotGit) : pointedTo(dotGit);
}

/** Git takes such a folder for a repository, whatever it is called. */
export const isGitFolder = (folder: string): boolean =>
  !!look(join(folder, 'HEAD')) && ['objects', 'commondir'].some((name) => look(join(folder, name)));

/** Undefined for whatever cannot be looked at. */
export function look(path: string, stat: typeof lstatSync = lstatSync): Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function entriesIn(folder: string) {
  try {
    return look(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  } catch {
    return [];
  }
}

/** Undefined for a large file, and for a pipe, which would never end. */
export function smallFile(file: string): string | undefined {
  const stats = look(file, statSync);
  try {
    return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(file, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}
