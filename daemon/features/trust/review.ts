// What `agentd trust` shows, and what the user accepts with a yes.
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import type { Caller, ProjectTrust } from '../../../shared/protocol/api.ts';
import { externalsFileOf } from '../../config/external/load.ts';
import type { Hook, Hooks } from '../../config/hooks.ts';
import { declaredBy, needsTrust, readOwnHooks } from '../../config/own-hooks.ts';
import { setUpFileOf, setUpIn } from '../../config/set-up.ts';
import { guardFilesOf, loadSkills, projectsGuards, typesAt } from '../../config/sources.ts';
import { grantTrust, trustOf, type TrustState } from '../../config/trust.ts';
import type { Services } from '../../runtime/turn.ts';
import { scriptsOfHooks } from '../hooks/command.ts';
import { serversInProject } from '../mcp/declarations.ts';
import { projectFileOf, scriptsOfServer, variablesAskedBy } from '../mcp/server.ts';
import { mcpContextOf } from '../mcp/survey.ts';
import { ABSENT, bytesOf, hashOf, hashOfBytes } from '../scripts/hash.ts';
import { acceptScripts, heldIn, isInProject } from '../scripts/watch.ts';

interface Entry {
  path: string;
  content: string;
  hash: string;
  state: TrustState;
}

export async function reviewProject(
  { home, tools }: Pick<Services, 'home' | 'tools'>,
  caller: Caller,
): Promise<{ shown: ProjectTrust; grant(): Promise<void> }> {
  const context = await mcpContextOf(home, caller);
  const { config, sources } = context;
  const { project } = sources;
  const search = { cwd: caller.cwd, home, userHome: caller.env.HOME };
  const [{ types }, skills] = await Promise.all([
    typesAt({ ...search, env: caller.env }, config, tools),
    loadSkills(search, []),
  ]);
  const notes: string[] = [];
  const hooks: Hook[] = [];
  const entries = new Map<string, Entry>();
  const add = (entry: Omit<Entry, 'state'>) =>
    entries.set(entry.path, { ...entry, state: trustOf(project, entry.path, entry.hash) });

  const servers = projectFileOf(context);
  const setUp = setUpFileOf(project);
  const externals = externalsFileOf(project);
  for (const file of [...guardFilesOf(project, config), servers, setUp, externals].filter(
    (each) => each !== undefined,
  )) {
    if (file.fault) notes.push(`${file.path} cannot be trusted, and is left out. ${file.fault}`);
    else add({ path: file.path, content: file.content, hash: sha256(file.content) });
    if (file === externals)
      notes.push('Its external agents would get the variables, hosts and logins of yours that the file names.');
    if (file.fault || file === servers || file === externals) continue;
    try {
      const guards =
        file === setUp ? await setUpIn(file).then((): Partial<Hooks> => ({})) : await projectsGuards(project, file);
      hooks.push(...(guards.list ?? []));
      notes.push(...(guards.notes ?? []), ...(guards.warnings ?? []));
    } catch (error) {
      if (!(error instanceof AgentdError)) throw error;
      notes.push(
        `Once it is trusted, this stops every run ${file === setUp ? 'in a worktree' : 'here'}: ${messageOf(error)}`,
      );
    }
  }

  const owns = [
    ...[...types.values()].flatMap((type) => type.hooks ?? []).map((own) => ({ own, folder: undefined })),
    ...skills.list.flatMap((skill) => declaredBy(skill).map((own) => ({ own, folder: skill.folder }))),
  ];
  for (const { own, folder } of owns.filter(({ own }) => needsTrust(sources, own))) {
    const read = readOwnHooks(sources, own, folder);
    hooks.push(...read.hooks.filter(({ isProjects }) => isProjects));
    notes.push(...(read.fault ? [read.fault] : read.warnings));
    if (read.hooks.length > 0) add({ path: resolved(own.source), content: own.declared, hash: sha256(own.declared) });
  }

  const declared = await serversInProject(context, notes);
  const asked = [...new Set(declared.flatMap(variablesAskedBy))];
  if (asked.length > 0) notes.push(`Its MCP servers would get these variables of yours: ${asked.join(', ')}.`);
  const scripts = await Promise.all([
    ...[project.root, caller.cwd].map((cwd) => scriptsOfHooks(context, hooks, cwd)),
    ...declared.map((server) => scriptsOfServer(server, context)),
  ]);
  for (const path of new Set(scripts.flat())) {
    if (!isInProject(sources, path) || entries.has(path)) continue;
    const script = await scriptAt(path);
    if (script.hash !== ABSENT || (project.accepted.get(path) ?? ABSENT) !== ABSENT) add(script);
  }
  for (const [path, hash] of heldIn(home)) {
    const script = await scriptAt(path);
    if (script.hash !== hash) entries.set(path, { ...script, state: 'changed' });
  }

  const all = [...entries.values()];
  const hashes = all.map(({ path, hash }): [string, string] => [path, hash]);
  const isTrusted = all.length > 0 && all.every(({ state }) => state === 'trusted');
  const wasTrusted = all.some(({ state }) => state !== 'untrusted');
  return {
    shown: {
      root: project.root,
      files: all.map(({ path, content }) => ({ path, content })),
      digest: sha256(JSON.stringify(hashes)),
      state: isTrusted ? 'trusted' : wasTrusted ? 'changed' : 'untrusted',
      notes: [...new Set(notes)],
    },
    async grant() {
      await grantTrust(home, project, hashes);
      acceptScripts(home, hashes);
    },
  };
}

async function scriptAt(path: string): Promise<Omit<Entry, 'state'>> {
  const bytes = await bytesOf(path);
  const hash = bytes ? hashOfBytes(bytes) : await hashOf(path);
  const unshown = hash === ABSENT ? '(There is no such file.)' : '(It is binary, or too large to show.)';
  return { path, hash, content: bytes && !bytes.includes(0) ? bytes.toString() : unshown };
}
