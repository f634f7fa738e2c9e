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
