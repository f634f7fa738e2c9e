import { existsSync } from 'node:fs';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { type Asker, Dependencies } from '../../machine/dependencies/dependencies.ts';
import type { Services } from '../../runtime/turn.ts';

export const askerOf = (
  services: Services,
  env: Record<string, string>,
  signal: AbortSignal,
  warn: Asker['warn'] = (text) => services.log.warn(text),
): Asker => ({ owner: services, searchPath: env.PATH ?? '', signal, warn });

/** For whoever comes to a worktree outside the sandbox, such as a hook or a person. */
export async function copyDependencies(asker: Asker, root: string): Promise<void> {
  const dependencies = Dependencies.of(root);
  await dependencies.copy(asker).finally(() => dependencies.release());
}

/** Makes the worktree that an agent works in ready for a person. */
export async function readyForPerson(services: Services, env: Record<string, string>, prefix: string) {
  const { id, worktree } = await services.registry.useByPrefix(prefix, ({ id, worktreeOwners }) => ({
    id,
    worktree: worktreeOwners[0]?.record.worktree,
  }));
  if (!isKept(worktree) || !existsSync(worktree.root)) {
    throw new AgentdError(
      'usage',
      `${id} has no worktree. An agent that ran with --worktree keeps one until its changes are merged. For a swarm, name a member.`,
    );
  }
  const warnings: string[] = [];
  await copyDependencies(
    askerOf(services, env, services.closing, (text) => warnings.push(text)),
    worktree.root,
  );
  return { root: worktree.root, warnings };
}
