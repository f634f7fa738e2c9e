// Which files a hook's or a server's command runs, as far as its words show. The files that it only reads or writes do
// not count, and neither does what a script goes on to load.
import { existsSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { newCache } from '../../../shared/node/cache.ts';
import { expandTilde, foldersFromRepositoryRoot, resolved } from '../../../shared/node/paths.ts';
import { writableLink } from '../../../shared/node/trusted-programs.ts';
import { analyzeScript } from '../../policy/shell/analyze.ts';

export interface Command {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
}

const MOST_REMEMBERED = 1000;
const LONGEST_PATH = 4096;
const SHELL = /^(?:ba|da|z|k)?sh$/;
/** Programs that run a file which they are given. */
const INTERPRETER =
  /^(?:(?:ba|da|z|k|fi)?sh|pwsh|(?:python|pypy|ruby|perl|php|lua)[\d.]*|node(?:js)?|deno|bun|tsx|ts-node|uv|java|go|Rscript|osascript)$/;
/** These do too, but only as a command's first word. */
const LAUNCHER = /^(?:\.|source|exec|env|nohup|nice|timeout)$/;
/** These take a file of code only after a flag. */
const FILTER = /^(?:[gm]?awk|jq|sed)$/;
/** What follows is code, a module or the agent's tests, and no script of the hook's. */
const NO_SCRIPT = /^(?:-m|--test|--eval|--print)$/;
const FILE_LIKE = /^[^\n;(){}]*(?:\/|\.[a-z]\w{0,3}$)[^\n;(){}]*$/i;
const VARIABLE = /\$(\w+)|\$\{(\w+)(?::?-([^}]*))?\}/g;

const parsed = newCache<Promise<string[][]>>(MOST_REMEMBERED);

/** Absolute paths, which need not exist. */
export async function scriptsOf({ argv, cwd, env }: Command): Promise<string[]> {
  const here = resolved(cwd);
  const isScript = SHELL.test(basename(argv[0] ?? '')) && /^-\w*c$/.test(argv[1] ?? '');
  const commands = (isScript ? await commandsIn(argv[2] ?? '') : [argv]).map((words) =>
    words.map((word) => word.slice(0, LONGEST_PATH)),
  );
  const pathsOf = (word: string, folders: string[]): string[] => {
    const known = isScript ? expand(word, { ...env, PWD: here }) : word;
    // The start of it is known only at run time, as in "$(git rev-parse --show-toplevel)/guard.sh".
    const [, rest] = (isScript && /^.*(?:[)}`]|\$\w+)(\/.*|)$/s.exec(known)) || [];
    if (rest === undefined) return folders.map((folder) => resolve(folder, known));
    return [...folders, foldersFromRepositoryRoot(here)?.[0] ?? here].map((folder) => resolve(folder, `.${rest}`));
  };
  const moves = commands.flatMap((words) =>
    words.filter((_, at) => /^(?:cd|pushd|--directory|--cwd)$/.test(words[at - 1] ?? '')),
  );
  const folders = [here, ...moves.flatMap((word) => pathsOf(word, [here]))];
  const isFile = (word: string) =>
    FILE_LIKE.test(word.replace(/\$\{[^}]*\}|\$\([^)]*\)/g, '')) || pathsOf(word, folders).some(isRegularFile);
  const paths = commands.flatMap((words) => scriptWords(words, isFile)).flatMap((word) => pathsOf(word, folders));
  const all = [...paths, ...commands.flatMap(namesRun).flatMap((name) => writableLink(name, env) ?? [])];
  return [...new Set(all)].filter((path) => !existsSync(path) || isRegularFile(path));
}

const namesRun = ([program = '', ...args]: string[]): string[] =>
  [program, ...(LAUNCHER.test(basename(program)) ? args : [])].filter((word) => /^\w[\w.+-]*$/.test(word));

/** Where `npx NAME` and `python -m NAME` look first. For a hook, that is a tool which the user runs on the agent's work. */
export function localPackagesOf({ argv: [program = '', ...args], cwd }: Command): string[] {
  const name = args.find((word) => !word.startsWith('-')) ?? '';
  const module = args.includes('-m') && args[args.indexOf('-m') + 1]?.replaceAll('.', '/');
  const paths = /^(?:npx|bunx)$/.test(basename(program))
    ? [
        `node_modules/.bin/${basename(name).replace(/@.*/, '')}`,
        `node_modules/${name.replace(/(?<=.)@.*/, '')}/package.json`,
      ]
    : module
      ? [`${module}.py`, `${module}/__init__.py`, `${module}/__main__.py`]
      : [];
  return paths.map((path) => resolve(resolved(cwd), path));
}

function commandsIn(script: string): Promise<string[][]> {
  const commands =
    parsed.get(script) ??
    analyzeScript(script).then((found) => found.commands.map(({ words }) => words.map(({ text }) => text)));
  parsed.set(script, commands);
  return commands;
}

const expand = (word: string, env: Command['env']): string =>
  expandTilde(word, env.HOME ?? '~').replace(VARIABLE, (typed, bare?: string, braced?: string, fallback?: string) => {
    const name = bare ?? braced ?? '';
    return (Object.hasOwn(env, name) && env[name]) || fallback || typed;
  });

function scriptWords(words: string[], isFile: (word: string) => boolean): string[] {
  const [program = ''] = words;
  const scripts = words.flatMap((word, at) => {
    const [name, rest] = [basename(word), words.slice(at + 1)];
    if (INTERPRETER.test(name) || (at === 0 && LAUNCHER.test(name))) return operandsRun(rest, isFile);
    return FILTER.test(name)
      ? rest.filter((_, before) => /^(?:-\w*f|--(?:from-)?file)$/.test(rest[before - 1] ?? ''))
      : [];
  });
  return /[/$]/.test(program) ? [program, ...scripts] : scripts;
}

/** A file right after a flag may be that flag's value, as in `node --require a.js b.js`, so the search goes on past it. */
function operandsRun(args: string[], isFile: (word: string) => boolean): string[] {
  const files: string[] = [];
  for (const [at, word] of args.entries()) {
    const before = args[at - 1] ?? '';
    if (NO_SCRIPT.test(word) || (/^-[cep]$/.test(before) && /\s/.test(word))) break;
    const [, preloaded] = /^--(?:require|import|loader|preload)=(.+)/.exec(word) ?? [];
    if (preloaded) files.push(preloaded);
    if (/^(?:-|\w+=|run$|\d+[smh]?$)/.test(word)) continue;
    if (isFile(word)) files.push(word);
    const mayBeValue = /^(?:-[rIWXo]|--(?!script$)[\w-]+)$/.test(before) || (before.startsWith('-') && !isFile(word));
    if (!mayBeValue) break;
  }
  return files;
}

function isRegularFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
