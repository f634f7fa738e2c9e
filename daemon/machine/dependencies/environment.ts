// The user's variables may name the checkout, as those of an activated virtual environment do.
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, delimiter, dirname, isAbsolute, join, relative } from 'node:path';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { planOf } from '../dependency-plan.ts';

type Env = Record<string, string>;

/** Where imports are looked for. */
const IMPORT_PATHS = ['PYTHONPATH', 'NODE_PATH', 'MYPYPATH'];
/** These move only if they lead into dependencies, since the checkout may hold tools that no worktree has. */
const TOOL_PATHS = ['PATH', 'VIRTUAL_ENV', 'UV_PROJECT_ENVIRONMENT'];
/** Where pyenv, and asdf and mise, keep their Pythons. */
const BEHIND_SHIMS = ['versions', 'installs/python'];
const EDITABLE = /\.(?:pth|egg-link)$|^__editable__.*\.py$/;
const MAX_FILE_BYTES = 256 * 1024;

/** The variables that have to differ for a command in the worktree `root`. */
export async function variablesFor(env: Env, origin: string, root: string): Promise<Env> {
  const { paths } = planOf(root);
  const moved = (path: string, folders = ['']) => {
    // In the checkout the last name stays, since it may be a link that the worktree has too.
    const named = isAbsolute(path) ? join(resolved(dirname(path)), basename(path)) : '/';
    const real = isInside(origin, named) ? named : resolved(named);
    const isMoved = folders.some((folder) => isInside(join(origin, folder), real)) && !isInside(root, real);
    return isMoved ? join(root, relative(origin, real)) : path;
  };
  const listOf = (name: string) => env[name]?.split(delimiter) ?? [];
  const lists = new Map([
    ...IMPORT_PATHS.map((name) => [name, listOf(name).map((path) => moved(path))] as const),
    ...TOOL_PATHS.map((name) => [name, listOf(name).map((path) => moved(path, paths))] as const),
  ]);
  // An environment outside the checkout is not copied. Python looks at this variable before any editable install.
  const prefixes = [...listOf('VIRTUAL_ENV'), ...listOf('CONDA_PREFIX'), ...(await pythonPrefixesOf(env))];
  const outside = [...new Set(prefixes)].filter((prefix) => moved(prefix, paths) === prefix);
  const editable = (await Promise.all(outside.map(editableFoldersIn))).flat();
  const ours = editable.flatMap((folder) => (moved(folder) === folder ? [] : moved(folder)));
  lists.set('PYTHONPATH', [...new Set([...(lists.get('PYTHONPATH') ?? []), ...ours])]);
  const values = [...lists].map(([name, list]) => [name, list.join(delimiter)] as const);
  return Object.fromEntries(values.filter(([name, value]) => value !== (env[name] ?? '')));
}

/** Where the `python3` on the PATH may have its packages. Asking it would run a program that an agent may have written. */
async function pythonPrefixesOf({ PATH = '', HOME = '/', PYTHONUSERBASE }: Env): Promise<string[]> {
  for (const folder of PATH.split(delimiter).filter((each) => isAbsolute(each))) {
    if (!(await stat(join(folder, 'python3')).catch(() => false))) continue;
    const prefix = dirname(folder);
    const collections = [
      join(HOME, 'Library/Python'),
      ...(basename(folder) === 'shims' ? BEHIND_SHIMS.map((name) => join(prefix, name)) : []),
    ];
    const versions = await Promise.all(
      collections.map(async (at) => (await namesIn(at)).map((name) => join(at, name))),
    );
    return [PYTHONUSERBASE ?? join(HOME, '.local'), prefix, join(prefix, 'local'), ...versions.flat()];
  }
  return [];
}

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** The folders from which an environment's editable installs are imported. */
async function editableFoldersIn(prefix: string): Promise<string[]> {
  const folders: string[] = [];
  const pythons = (await namesIn(join(prefix, 'lib'))).filter((name) => /^(?:python|pypy)(?:\d|$)/.test(name));
  const sites = pythons.flatMap((python) =>
    ['site', 'dist'].map((kind) => join(prefix, 'lib', python, `${kind}-packages`)),
  );
  for (const site of sites) {
    for (const name of (await namesIn(site)).filter((each) => EDITABLE.test(each)).sort()) {
      const text = await smallText(join(site, name));
      if (!name.endsWith('.py')) folders.push(...text.split(/\r?\n/).filter((line) => isAbsolute(line)));
      // Setuptools maps each package's name to its folder.
      for (const [, module = '', path = ''] of (/^MAPPING\b.*/m.exec(text)?.[0] ?? '').matchAll(/'(\w+)': '([^']+)'/g))
        if (basename(path) === module) folders.push(dirname(path));
    }
  }
  return folders;
}

async function smallText(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFile(path, 'utf8').catch(() => '') : '';
}
