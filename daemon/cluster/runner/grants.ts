// The daemon decides what a call may do, but cannot see the runner's files. This enforces its decision there.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { SandboxAccess } from '../../../shared/domain/workspace.ts';
import { isCachedFile } from '../../../shared/node/home.ts';
import { isInside, patternBelow, resolved, withHome } from '../../../shared/node/paths.ts';
import { READ_ONLY_ENV } from '../../../shared/node/read-only-env.ts';
import { ownFolders } from '../../../shared/node/work-folders.ts';
import type { Grant } from '../../../shared/protocol/link.ts';
import { keyPathsIn } from '../../config/paths.ts';
import { confine, findSandbox } from '../../machine/sandbox/sandbox.ts';
import { closedBelow, whyClosed } from '../../policy/judge-file.ts';
import type { RemoteGrant } from '../link.ts';
import type { Machine } from './machine.ts';
import type { Paths } from './paths.ts';
import type { RunnerSecrets } from './secrets.ts';

/** Where one attempt works, in the runner's paths. */
export interface Folders {
  root: string;
  cwd: string;
  session: string;
  writable: string[];
  paths: Paths;
}

type SandboxRequest = [access: SandboxAccess, tmp: string, deniedJson: string];

/** Turns the daemon's grant into one for the worker here, or throws a refusal that is worded for the model. */
export async function localGrant(
  machine: Machine,
  folders: Folders,
  secrets: RunnerSecrets,
  remote: RemoteGrant,
): Promise<Grant> {
  const { paths, root, cwd, session } = folders;
  const { named = [], ...grant } = paths.toRunner(remote);
  const guarded = [...ownFolders(machine.home), ...keyPathsIn(resolved(homedir()))].map(resolved);
  const secretFiles = await secrets.look(grant.forRunner?.named);
  const isReadOnly = grant.forRunner?.isReadOnly;
  function checkNotGuarded(path: string): void {
    const closed = isReadOnly && whyClosed(secrets.files, path);
    if (closed) throw new AgentdError('refused', closed);
    if (isCachedFile(resolved(machine.home), path)) return;
    if (![root, session].some((own) => isInside(own, path)) && guarded.some((place) => isInside(place, path))) {
      throw new AgentdError('refused', `${path} may hold secrets of the machine that you run on.`);
    }
  }
  for (const path of named) checkNotGuarded(resolved(resolve(cwd, withHome(path, homedir()))));
  for (const [typed, real] of grant.judged ?? []) {
    const path = resolved(resolve(cwd, typed));
    if (path !== real) {
      throw new AgentdError('refused', `On this machine ${typed} leads to ${path}. Call again with that one.`);
    }
    checkNotGuarded(path);
    const below = guarded.filter((place) => isInside(path, place)).map(patternBelow);
    if (isReadOnly) below.push(...closedBelow(secrets.files, path));
    grant.hidden &&= [...(remote.hidden ?? []).map((source) => paths.patternToRunner(source)), ...below];
  }
  // BASH_ENV names a file of the daemon's installation, so the runner's own replaces it.
  if (grant.env?.BASH_ENV) Object.assign(grant.env, READ_ONLY_ENV);
  grant.sandbox &&= await sandboxArgv(machine, folders, grant.sandbox as SandboxRequest, isReadOnly ? secretFiles : []);
  return secrets.completed(grant);
}

async function sandboxArgv(
  { env, home }: Machine,
  folders: Folders,
  [access, tmp, deniedJson]: SandboxRequest,
  secretFiles: string[],
): Promise<string[]> {
  const { root: workspace, cwd, writable, session } = folders;
  const userHome = resolved(homedir());
  const spec = {
    env,
    userHome,
    workspace,
    cwd,
    writable,
    access,
    home,
    tmp,
    hidden: [...ownFolders(home), ...secretFiles],
    shown: [session],
    denied: JSON.parse(deniedJson),
  };
  const bubblewrap = await findSandbox(spec);
  // The git folders need no check afterwards: no person runs git in them, and agentd's git ignores their programs.
  if (bubblewrap) return confine(bubblewrap, spec);
  throw new AgentdError('refused', 'This was permitted inside a sandbox, and this machine has none. Call it again.');
}
