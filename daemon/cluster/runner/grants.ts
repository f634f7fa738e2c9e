// The daemon decides what a call may do. This makes that hold on a machine which the daemon cannot see.
import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { READ_ONLY_ENV } from '../../../shared/node/read-only-env.ts';
import type { Grant } from '../../../shared/protocol/link.ts';
import { isInside, keyPlacesIn, withHome } from '../../config/paths.ts';
import { type Access, sandboxAt } from '../../machine/sandbox/sandbox.ts';
import { resolved } from '../../policy/judge-file.ts';
import type { RemoteGrant } from '../link.ts';
import type { Machine } from './machine.ts';
import { escaped, type Paths } from './paths.ts';

/** Where one attempt works, in the runner's paths. */
export interface Quarters {
  root: string;
  cwd: string;
  session: string;
  writable: string[];
  paths: Paths;
}

/** Throws a refusal, in words for the model. */
export async function localGrant(machine: Machine, quarters: Quarters, remote: RemoteGrant): Promise<Grant> {
  const { paths, root, cwd, session } = quarters;
  const { judged = [], named = [], ...grant } = paths.toRunner(remote);
  const guarded = [machine.home, ...keyPlacesIn(resolved(homedir()))].map(resolved);
  function checkIsOpen(path: string): void {
    if (![root, session].some((own) => isInside(own, path)) && guarded.some((place) => isInside(place, path))) {
      throw new AgentdError('refused', `${path} may hold secrets of the machine that you run on.`);
    }
  }
  for (const path of named) checkIsOpen(resolved(resolve(cwd, withHome(path, homedir()))));
  for (const [typed, real] of judged) {
    const path = resolved(resolve(cwd, typed));
    if (path !== real) {
      throw new AgentdError('refused', `On this machine ${typed} leads to ${path}. Call again with that one.`);
    }
    checkIsOpen(path);
    const below = guarded.filter((place) => isInside(path, place)).map((place) => `^${escaped(place)}(?:/|$)`);
    grant.hidden &&= [...(remote.hidden ?? []).map((source) => paths.patternToRunner(source)), ...below];
  }
  // It names a file of the daemon's installation.
  if (grant.env?.BASH_ENV) Object.assign(grant.env, READ_ONLY_ENV);
  grant.sandbox &&= await confine(machine, quarters, grant.sandbox as [Access, string]);
  return grant;
}

async function confine(
  { env, home }: Machine,
  quarters: Quarters,
  [access, temporary]: [Access, string],
): Promise<string[]> {
  const sandbox = await sandboxAt(
    {
      env,
      hidden: [home],
      userHome: resolved(homedir()),
      workspace: quarters.root,
      cwd: quarters.cwd,
      writable: quarters.writable,
      shown: async () => [quarters.session],
      temporary: () => mkdir(temporary, { recursive: true, mode: 0o700 }).then(() => temporary),
      // No person runs git in a runner's repositories, and agentd's own git starts no program of theirs.
      guardGit: async () => {},
    },
    access,
  );
  if (sandbox) return sandbox;
  throw new AgentdError('refused', 'This was permitted inside a sandbox, and this machine has none. Call it again.');
}
