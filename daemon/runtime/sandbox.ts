import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { DeniedPaths, SandboxAccess } from '../../shared/domain/workspace.ts';
import { descendantFolders, outputPath, privateFolderOf } from '../../shared/node/home.ts';
import { isInside, resolved } from '../../shared/node/paths.ts';
import { ownFolders, workFolders } from '../../shared/node/work-folders.ts';
import { loginsOf } from '../config/external/load.ts';
import { INCLUDE_FILE, serverListsIn, TMP } from '../config/paths.ts';
import { dependenciesFolderOf, planOf } from '../machine/dependency-plan.ts';
import {
  confine,
  findSandbox,
  hasRealTmp,
  isInSandboxTmp,
  type SandboxOwner,
  type SandboxSpec,
} from '../machine/sandbox/sandbox.ts';
import { deniedPaths, MAX_DENIED_PATHS } from '../policy/ruled-paths.ts';
import type { Confinement } from '../policy/verdict.ts';
import type { View } from './plugin.ts';
import type { Turn } from './turn.ts';
import { copiesOf, ownDenyRules, sessionOf, tmpFolderOf, workspaceOf } from './workspace.ts';

/** Each is a mount, which slows every command. */
const MAX_OUTPUT_FOLDERS = 64;

/** One turn's sandbox, here or on its runner. */
export class TurnSandbox {
  readonly #turn: Turn;
  #bubblewrap: string | null = null;
  #denied: { ruleCount: number; paths: Promise<DeniedPaths> } | undefined;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  /** Looks afresh, since bubblewrap may have been installed or removed. */
  async isAvailable(): Promise<boolean> {
    const { run, processes } = this.#turn;
    if (!run.config.sandbox.enabled) return false;
    if (processes.remote) return processes.remote.hasSandbox();
    const found = await findSandbox(this.#owner());
    this.#bubblewrap = found ?? this.#bubblewrap;
    return found !== null;
  }

  /** No read-only sandbox can offer the real /tmp, so a command that was free to write gets the other kind after all. */
  fit(confinement: Confinement): Confinement {
    const needsWriting = confinement.sandbox === 'look' && !confinement.env && hasRealTmp(this.#owner());
    return needsWriting ? { sandbox: 'workspace' } : confinement;
  }

  /** What goes before a command, once `isAvailable` has said yes. A runner makes its own from the access and the /tmp. */
  async argv(access: SandboxAccess, { hidden = [], readOnly = [], replaced }: Partial<View> = {}): Promise<string[]> {
    const turn = this.#turn;
    if (turn.processes.remote)
      return [access, tmpFolderOf(turn, access === 'read-only'), JSON.stringify(await this.deniedPaths())];
    if (!this.#bubblewrap) throw new Error('no sandbox has been found');
    const spec = await this.#spec(access, hidden);
    const denied = { ...spec.denied, unwritable: [...spec.denied.unwritable, ...readOnly] };
    return confine(this.#bubblewrap, { ...spec, denied, replaced });
  }

  /** Whether a sandboxed command would find that path in the session's /tmp. */
  async isInTmp(path: string): Promise<boolean> {
    const { home } = this.#turn.services;
    if ([home, ...ownFolders(home)].some((folder) => isInside(folder, path)) || !(await this.isAvailable()))
      return false;
    return isInSandboxTmp(await this.#spec('workspace'), path);
  }

  /** What it may have to hide from a command, or keep it from writing. */
  async coveredPaths(isReadOnly: boolean): Promise<string[]> {
    const { unreadable, unwritable } = await this.deniedPaths();
    const secret = isReadOnly ? withCopies(this.#turn, [...this.#turn.run.secrets.files]) : [];
    return [...unreadable, ...unwritable, ...secret];
  }

  /** Claude Code's rules are left out: people write those for its file tools, often on folders that a build needs. */
  deniedPaths(): Promise<DeniedPaths> {
    const deny = ownDenyRules(this.#turn);
    // Rules are only ever added.
    if (this.#denied?.ruleCount !== deny.length)
      this.#denied = { ruleCount: deny.length, paths: findDenied(this.#turn, deny) };
    return this.#denied.paths;
  }

  #owner(): SandboxOwner {
    const { env, userHome, config } = this.#turn.run;
    return { env, userHome, workspace: workspaceOf(this.#turn), writable: config.sandbox.writable };
  }

  async #spec(access: SandboxAccess, secretFiles: string[] = []): Promise<SandboxSpec> {
    const turn = this.#turn;
    const { home } = turn.services;
    const skills = turn.run.skills.readableFolders;
    const { origin, worktrees } = copiesOf(turn);
    const denied = await this.deniedPaths();
    // Other agents' worktrees may hold copies of what is closed to this one, and are too many to search.
    const closed = [...denied.unreadable, ...(existsSync(join(origin, INCLUDE_FILE)) ? secretFiles : [])];
    const hidesOthers = closed.some((path) => [origin, ...worktrees].some((root) => isInside(root, path)));
    const inView = hidesOthers ? [...worktrees, ...worktrees.map(privateFolderOf)] : worktreesToShow(home);
    return {
      ...this.#owner(),
      access,
      home,
      cwd: turn.agent.record.cwd,
      tmp: tmpFolderOf(turn, access === 'read-only'),
      hidden: [
        home,
        ...workFolders(home, 'runners'),
        ...(hidesOthers ? workFolders(home, 'worktrees') : []),
        ...serverListsIn(skills),
        ...loginsOf(turn.run.externals),
        ...worktrees.map(dependenciesFolderOf),
        ...withCopies(turn, secretFiles),
      ],
      denied,
      shown: [...inView, ...(await outputFoldersOf(turn)), ...skills],
    };
  }
}

/** Outside /tmp, the folder beside the home is in view anyway. A link in its place must not reveal what is hidden. */
function worktreesToShow(home: string): string[] {
  const [own, ...beside] = workFolders(home, 'worktrees');
  return [own, ...beside.filter((folder) => isInside(TMP, folder) && resolved(folder) === folder)];
}

async function findDenied(turn: Turn, deny: string[]): Promise<DeniedPaths> {
  const { run, top } = turn;
  const { origin, worktrees } = copiesOf(turn);
  const denied = await deniedPaths(deny, { workspace: origin, userHome: run.userHome }, worktrees);
  if (Object.values(denied).some(({ length }) => length > MAX_DENIED_PATHS))
    top.notes.add(
      `Your deny rules cover over ${MAX_DENIED_PATHS} paths, so commands can open some of them. Name their folders instead.`,
    );
  return { unreadable: withCopies(turn, denied.unreadable), unwritable: withCopies(turn, denied.unwritable) };
}

/** With the copies of those that lie in the checkout's dependencies, which may be made only after the search. */
function withCopies(turn: Turn, paths: string[]): string[] {
  const { origin, worktrees } = copiesOf(turn);
  const copies = (paths.length > 0 ? worktrees : []).flatMap((root) =>
    planOf(root).paths.flatMap((folder) =>
      paths.filter((path) => isInside(join(origin, folder), path)).map((path) => join(root, relative(origin, path))),
    ),
  );
  return [...new Set([...paths, ...copies])];
}

/** Those of the session: its own first, then those of its latest children. */
async function outputFoldersOf(turn: Turn): Promise<string[]> {
  const session = sessionOf(turn);
  const near = [turn.agent.id, ...[...turn.agent.history.tasks.keys()].reverse()];
  const lists = descendantFolders(session).map(async (folder) => {
    const ids = existsSync(folder) ? await readdir(folder).catch(() => []) : [];
    const present = new Set(ids);
    const chosen = new Set([...near.filter((id) => present.has(id)), ...ids.slice(0, MAX_OUTPUT_FOLDERS)]);
    return [...chosen].slice(0, MAX_OUTPUT_FOLDERS).map((id) => outputPath(join(folder, id)));
  });
  return [outputPath(session), ...(await Promise.all(lists)).flat()];
}
