// What agentd starts outside the sandbox is looked up here, so that it is never something that an agent has written.
import { accessSync, constants, lstatSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { homeOf } from './home.ts';
import { type IsTrusted, trustIn } from './writable-places.ts';

type Env = Record<string, string | undefined>;

/** An empty PATH would stand for the working folder. */
const LAST_RESORT = '/usr/bin:/bin';

/** Lists of places where a program looks for code. */
const SEARCH_PATHS =
  /^(?:PATH|(?:DY)?LD_\w*(?:PATH|LIBRARIES)|LD_AUDIT|(?:GCONV|NODE|GEM|AWK|AWKLIB|PYTHON|CLASS)_?PATH|PERL5?LIB|RUBYLIB|XDG_(?:CONFIG|DATA)_DIRS)$/;
/** Each names one file or folder, with code or with settings that can name a program. */
const PLACES =
  /^(?:(?:BASH_)?ENV|ZDOTDIR|PYTHON(?:HOME|USERBASE|PYCACHEPREFIX)|VIRTUAL_ENV|(?:JAVA|GEM|XDG_CONFIG|XDG_DATA)_HOME|GOROOT|OPENSSL_CONF|RIPGREP_CONFIG_PATH|GIT_(?:EXEC_PATH|TEMPLATE_DIR|CONFIG_GLOBAL|CONFIG_SYSTEM))$/;
/** Command lines and options, any word of which may be a path. */
const WORDS =
  /^(?:LD_PRELOAD|NODE_OPTIONS|RUBYOPT|PERL5OPT|JAVA_TOOL_OPTIONS|BROWSER|(?:GIT|SSH)_ASKPASS|GIT_SSH(?:_COMMAND)?)$/;
const PATH_IN_WORDS = /[^\s"'=:]*\/[^\s"':]*/g;
/** Node looks for a module that is named without a path from the working folder. */
const LOADS_BY_NAME = /(?:^|\s)(?:-r|--require|--import|--(?:experimental-)?loader)[\s=]+(?![\s"']*(?:\/|file:))/;

/** `env` without what leads to where agents write, in its PATH and in such variables as LD_PRELOAD. */
export function trustedEnv(env: Env, home = homeOf(process.env)): Record<string, string> {
  const isTrusted = trustIn(home, env.HOME);
  const kept: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    const part = value && trustedPart(name, value, isTrusted);
    if (part !== undefined) kept[name] = part;
  }
  return { ...kept, PATH: kept.PATH || LAST_RESORT };
}

/** What confines a command runs outside, with the `trusted` values. The user's come back inside, before bubblewrap's `--`. */
export function withValuesRestored(prefix: string[], users: Env, trusted: Env): string[] {
  const restored = Object.entries(users).flatMap(([name, value]) =>
    value === undefined || value === trusted[name] ? [] : ['--setenv', name, value],
  );
  return prefix.toSpliced(-1, 0, ...restored);
}

function trustedPart(name: string, value: string, isTrusted: IsTrusted): string | undefined {
  if (SEARCH_PATHS.test(name)) return value.split(delimiter).filter(isTrusted).join(delimiter) || undefined;
  // ENV is also a common name for "production".
  if (PLACES.test(name)) return isTrusted(value) || (name === 'ENV' && !value.includes('/')) ? value : undefined;
  if (!WORDS.test(name)) return value;
  return !LOADS_BY_NAME.test(value) && (value.match(PATH_IN_WORDS) ?? []).every(isTrusted) ? value : undefined;
}

/** Every program of that name on the PATH that `home`'s agents cannot have written, in the PATH's order. */
export function trustedPrograms(name: string, env: Env, home = homeOf(process.env)): string[] {
  const paths = (env.PATH ?? LAST_RESORT).split(delimiter).map((folder) => join(folder, name));
  return [...new Set(paths)].filter(isProgram).filter(trustIn(home, env.HOME));
}

/** What to start for a program's name or path. If there is none, starting this fails with ENOENT, as the name would. */
export const trustedProgram = (name: string, env: Env): string =>
  name.includes('/') ? name : (trustedPrograms(name, env)[0] ?? join('/nonexistent', name));

/** The link that a shell would find for this name on the trusted PATH, if it leads to where agents write, as after `npm link`. */
export function writableLink(name: string, { PATH = LAST_RESORT, HOME }: Env): string | undefined {
  const isTrusted = trustIn(homeOf(process.env), HOME);
  const folder = PATH.split(delimiter).find((each) => isPresent(join(each, name)) && isTrusted(each));
  return folder && !isTrusted(join(folder, name)) ? join(folder, name) : undefined;
}

/** The folders of the PATH in which agentd looks for no program. */
export const foldersLeftOut = ({ PATH, HOME }: Env, home = homeOf(process.env)): string[] => {
  const isTrusted = trustIn(home, HOME);
  return (PATH?.split(delimiter) ?? []).filter((folder) => !isTrusted(folder)).map((folder) => folder || '.');
};

/** A link to nothing counts, since an agent could make its target. */
function isPresent(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

export function isProgram(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
