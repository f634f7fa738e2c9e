// Finds the scripts that can be run by name.
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';
import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { SavedWorkflow, WorkflowMeta } from '../../shared/domain/workflow.ts';
import { workflowsPath } from '../../shared/node/home.ts';
import { packagePath } from '../../shared/node/package.ts';
import { followLinks } from '../../shared/node/paths.ts';
import { parseScript } from '../../shared/node/workflow-script.ts';
import { openFileCache } from './agent-types/files.ts';
import { formatProblem, type Location, type Problem, startSearch } from './agent-types/folders.ts';
import { MAX_FILES } from './agent-types/limits.ts';
import { workspaceAt } from './paths.ts';
import type { Sources } from './sources.ts';

const SCRIPT_FILE = /\.m?js$/i;
const OTHER_SCRIPT = /(?<!\.d)\.(?:[cm]?ts|cjs)$/i;
const PRODUCT_FOLDERS = ['.agentd/workflows', '.claude/workflows'];
/** Room for the longest script in UTF-16. */
const MAX_SCRIPT_BYTES = 2 ** 20;

interface Folder extends Location {
  origin: SavedWorkflow['origin'];
  /** Its workflows are also called `PREFIX:NAME`. */
  prefix?: string;
}

type Script = Folder & ({ text: string; meta: WorkflowMeta; fault?: undefined } | { meta?: undefined; fault: string });

interface Workflows {
  workflows: SavedWorkflow[];
  /** What could not be loaded. Each begins with its path. */
  problems: string[];
}

export const listWorkflows = async (run: Sources): Promise<Workflows> => listed(foldersOf(run), await unsearched(run));

export const workflowsOfPlugin = (plugin: string): Promise<Workflows> =>
  listed([{ path: workflowsPath(plugin), origin: 'plugin' }], []);

/** A broken script keeps its name, so that another of that name never runs in its place. */
export async function findWorkflow(run: Sources, name: string): Promise<{ text: string; source: string }> {
  const problems = await unsearched(run);
  const scripts = await scriptsIn(foldersOf(run), problems);
  const script = named(scripts, name);
  const rival = rivalOf(scripts, name);
  if (script && rival) {
    const [one, other] = [script, rival].map(({ prefix, path }) => (prefix ? `${prefix}:${name} for ${path}` : path));
    throw new AgentdError('usage', `Two workflows are called "${name}". Say which: ${one}, or ${other}.`);
  }
  if (script?.meta) return { text: script.text, source: script.path };
  if (script) throw new AgentdError('usage', script.fault);
  const choices = oneLine([...new Set(scripts.flatMap(({ meta }) => meta?.name ?? []))].join(', '), 600);
  const faults = [...problems.map(formatProblem), ...scripts.flatMap(({ fault }) => fault ?? [])].slice(0, 3);
  throw new AgentdError(
    'unknown',
    [`There is no workflow "${oneLine(name, 100)}". Choose from: ${choices}.`, ...faults].join('\n'),
  );
}

export async function readScript(path: string, cache = openFileCache(MAX_SCRIPT_BYTES)): Promise<string> {
  try {
    const text = await cache.text(path);
    if (text.includes('\0')) throw new Error('it is not text. Save it as UTF-8.');
    return text;
  } catch (error) {
    throw new AgentdError('usage', formatProblem({ path, message: messageOf(error) }));
  }
}

/** Only there are the folders kept from agents. */
const rootOf = ({ project, userHome }: Sources): string =>
  userHome ? workspaceAt(project.folder, followLinks(userHome)) : project.root;

function foldersOf(run: Sources): Folder[] {
  const { home, userHome, plugins, manifests } = run;
  const user = [workflowsPath(home), ...(userHome ? [join(userHome, '.claude/workflows')] : [])];
  const project = PRODUCT_FOLDERS.map((name) => join(rootOf(run), name)).filter((path) => !user.includes(path));
  return [
    ...project.map((path): Folder => ({ path, origin: 'project', prefix: 'project' })),
    ...user.map((path): Folder => ({ path, origin: 'user', prefix: 'user' })),
    ...plugins.map((plugin): Folder => {
      return { path: workflowsPath(plugin), origin: 'plugin', prefix: manifests.get(plugin)?.name };
    }),
    { path: packagePath('workflows'), origin: 'builtin', prefix: 'agentd' },
  ];
}

/** Claude Code would find these if it were started here. */
async function unsearched(run: Sources): Promise<Problem[]> {
  const [root, problems] = [rootOf(run), [] as Problem[]];
  for (let at = run.project.folder; at.length > root.length; at = dirname(at))
    for (const path of PRODUCT_FOLDERS.map((name) => join(at, name)))
      if (await exists(path))
        problems.push({ path, message: `not searched. Move it to ${root}, or run its scripts by their paths.` });
  return problems;
}

async function listed(folders: Folder[], problems: Problem[]): Promise<Workflows> {
  const scripts = await scriptsIn(folders, problems);
  const workflows = scripts.flatMap((script): SavedWorkflow[] => {
    const { path, origin, meta } = script;
    if (!meta) return [];
    const name = namesOf(script).find((each) => named(scripts, each) === script && !rivalOf(scripts, each));
    return name ? [{ ...meta, name, path, origin }] : [];
  });
  return { workflows, problems: [...problems.map(formatProblem), ...scripts.flatMap(({ fault }) => fault ?? [])] };
}

const fileName = (path: string): string => basename(path, extname(path));

function namesOf({ path, meta, prefix }: Script): string[] {
  const own = [meta?.name ?? fileName(path), fileName(path)];
  return prefix ? [...own, ...own.map((name) => `${prefix}:${name}`)] : own;
}

const isSame = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

const allNamed = (scripts: Script[], name: string): Script[] =>
  scripts.filter((script) => namesOf(script).some((each) => isSame(each, name)));

/** What a project's script would hide. A branch that is under review must not take the place of `review`. */
function rivalOf(scripts: Script[], name: string): Script | undefined {
  const matches = allNamed(scripts, name);
  return matches[0]?.origin === 'project' ? matches.find(({ origin }) => origin !== 'project') : undefined;
}

/** The first folder that has the name decides. In it, a file of that name comes before a copy that has kept its `meta`. */
function named(scripts: Script[], name: string): Script | undefined {
  const matches = allNamed(scripts, name);
  const [first] = matches;
  return (
    matches.find(({ path }) => isSame(fileName(path), name) && dirname(path) === dirname(first?.path ?? '')) ?? first
  );
}

/** In the order of precedence. Subfolders are left for whatever the scripts need. */
async function scriptsIn(folders: Folder[], problems: Problem[]): Promise<Script[]> {
  const scripts: Script[] = [];
  const cache = openFileCache(MAX_SCRIPT_BYTES);
  const search = startSearch(problems, () => scripts.length >= MAX_FILES);

  async function load(file: Folder): Promise<Script> {
    const { path } = file;
    // Otherwise a cloned repository could link a script to a secret, and have it quoted in a syntax error.
    if (!SCRIPT_FILE.test(followLinks(path)))
      return { ...file, fault: `${path}: it links to a file that is not JavaScript.` };
    try {
      const text = await readScript(path, cache);
      return { ...file, text, meta: (await parseScript(text, path)).meta };
    } catch (error) {
      return { ...file, fault: messageOf(error) };
    }
  }

  for (const folder of folders) {
    if (!(await exists(folder.path))) continue;
    await search.enter(folder.path, async () => {
      for (const { name } of search.visible(await readdir(folder.path, { withFileTypes: true }))) {
        const path = join(folder.path, name);
        if (SCRIPT_FILE.test(name)) scripts.push(await load({ ...folder, path }));
        else if (OTHER_SCRIPT.test(name))
          problems.push({
            path,
            message: 'it is not loaded. A workflow is plain JavaScript, in a file named NAME.js.',
          });
      }
    });
    if (search.stopsAt(folder.path, 'workflows')) break;
  }
  return scripts;
}

const exists = (path: string): Promise<boolean> => stat(path).then(Boolean, () => false);
