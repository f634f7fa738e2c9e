// A project's files start no program until the user has trusted them, as they are now. Each file is trusted by itself,
// so that an agent cannot switch off one guard by changing the file of another.
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../../shared/domain/errors.ts';
import { objectOf, parseJson, textOf } from '../../shared/domain/json.ts';
import { trustedPath } from '../../shared/node/home.ts';
import { foldersFromRepositoryRoot, followLinks, resolved } from '../../shared/node/paths.ts';
import { sha256 } from '../../shared/node/secrets.ts';
import type { ProjectTrust } from '../../shared/protocol/api.ts';
import { guardsInSettings, PROJECT_CLAUDE_SETTINGS } from './claude-settings.ts';
import { jsonAt, textAt } from './plugin-files.ts';

export const PROJECT_HOOKS = '.agentd/hooks.toml';
export const PROJECT_SERVERS = '.mcp.json';
export const PROJECT_WORKTREES = '.agentd/worktrees.toml';
export const PROJECT_EXTERNALS = '.agentd/external.toml';

export type TrustState = ProjectTrust['state'];

export interface ProjectFile {
  /** Its path from the project's root. */
  name: string;
  path: string;
  /** Whoever acts on the file uses this, so that what runs is what was checked. */
  content: string;
  state: TrustState;
  /** Why it cannot be read. Such a file is never trusted. */
  fault?: string;
}

export interface Project {
  root: string;
  /** The working folder, with links followed. */
  folder: string;
  files: ProjectFile[];
  /** By path, the hash of what the user has accepted: these files, the hooks of agent files and skills, and scripts. */
  accepted: Map<string, string>;
}

const trustPath = (home: string, root: string): string => trustedPath(home, sha256(root));

/** Nothing in the project makes this throw. */
export async function projectAt(home: string, cwd: string, userHome?: string): Promise<Project> {
  const folder = followLinks(cwd);
  const [root = folder] = foldersFromRepositoryRoot(folder) ?? [];
  // In the home folder, Claude Code's settings are the user's own.
  const settings = userHome && resolved(userHome) === root ? [] : PROJECT_CLAUDE_SETTINGS;
  const names = [PROJECT_HOOKS, PROJECT_SERVERS, PROJECT_WORKTREES, PROJECT_EXTERNALS, ...settings];
  const files = (await Promise.all(names.map((name) => read(root, name)))).flat();
  const accepted = acceptedIn(await readFile(trustPath(home, root), 'utf8').catch(() => ''), files);
  const stateOf = ({ path, content, fault }: Unjudged) => trustOf({ accepted }, path, fault ? '' : sha256(content));
  return { root, folder, accepted, files: files.map((file) => ({ ...file, state: stateOf(file) })) };
}

type Unjudged = Omit<ProjectFile, 'state'>;

async function read(root: string, name: string): Promise<Unjudged[]> {
  const path = join(root, name);
  try {
    const content = PROJECT_CLAUDE_SETTINGS.includes(name) ? guardsInSettings(await jsonAt(path)) : await textAt(path);
    return content === undefined ? [] : [{ name, path, content }];
  } catch (error) {
    return [{ name, path, content: '', fault: messageOf(error) }];
  }
}

/** The first line is a hash for each path. In older homes it is one hash, of our two files together. */
function acceptedIn(record: string, files: Unjudged[]): Project['accepted'] {
  const [first = ''] = record.split('\n');
  if (!/^\w+$/.test(first))
    return new Map(Object.entries(objectOf(parseJson(first))).map(([path, hash]) => [path, textOf(hash)]));
  const ours = files.filter(({ name }) => [PROJECT_HOOKS, PROJECT_SERVERS].includes(name));
  const isSame = first === sha256(JSON.stringify(ours.map(({ path, content }) => ({ path, content }))));
  return new Map(ours.map(({ path, content }) => [path, isSame ? sha256(content) : first]));
}

export function trustOf({ accepted }: Pick<Project, 'accepted'>, path: string, hash: string): TrustState {
  return accepted.get(path) === hash ? 'trusted' : accepted.has(path) ? 'changed' : 'untrusted';
}

export const whyUntrusted = (state: TrustState): string =>
  state === 'changed' ? 'it has changed since you trusted it' : 'it is not trusted';

export async function grantTrust(home: string, project: Project, hashes: [string, string][]): Promise<void> {
  const path = trustPath(home, project.root);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, `${JSON.stringify(Object.fromEntries([...project.accepted, ...hashes]))}\n${project.root}\n`);
}

export const revokeTrust = (home: string, { root }: Project): Promise<void> =>
  rm(trustPath(home, root), { force: true });
