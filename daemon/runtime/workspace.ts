// Where an agent works, and how git is run for it.
import { sessionsPath, tmpPath } from '../../shared/node/home.ts';
import { expandTilde, isInside } from '../../shared/node/paths.ts';
import { addWritablePlaces } from '../../shared/node/writable-places.ts';
import { workspaceAt } from '../config/paths.ts';
import type { Git } from '../machine/git/run.ts';
import type { AgentContext, Services, Turn } from './turn.ts';

export const workspaceOf = ({ agent, run }: AgentContext): string => workspaceAt(agent.record.cwd, run.userHome);

/** The user's checkout, and the worktrees of it that the agent and its ancestors work in. */
export function copiesOf(context: AgentContext): { origin: string; worktrees: string[] } {
  const worktrees = context.agent.worktreeOwners.flatMap(({ record }) => record.worktree ?? []);
  const origin = worktrees[0]?.origin ?? workspaceOf(context);
  return { origin, worktrees: worktrees.map(({ root }) => root) };
}

/** From now on, agentd starts no program from where this agent can write. */
export function distrustWritablePlaces({ services, agent, run: { config, userHome } }: AgentContext): void {
  const workspace = workspaceAt(agent.history.options.cwd, userHome);
  // A question asked in the home folder must not cost every project `~/bin`.
  if (agent.isReadOnly && isInside(workspace, userHome)) return;
  const extras = config.sandbox.writable.map((path) => expandTilde(path, userHome));
  addWritablePlaces(services.home, [workspace, ...extras]);
}

export const sessionOf = ({ services, agent }: AgentContext): string =>
  sessionsPath(services.home, agent.record.sessionId);

/** A session shares one /tmp, which goes when the session is removed. What only reads must not touch it, so has its own. */
export const tmpFolderOf = (context: AgentContext, isReadOnly: boolean): string =>
  tmpPath(sessionOf(context), isReadOnly ? context.agent.id : 'shared');

export const gitOfTurn = ({ run, scope, signal }: Turn): Git => ({
  env: run.commandEnv,
  mark: scope.mark,
  signal,
});

export const gitOfDaemon = ({ markVariable, closing }: Services, env: Git['env'] = process.env): Git => ({
  env,
  mark: { variable: markVariable, value: 'git' },
  signal: closing,
});

/** The deny rules that the user gave agentd itself. */
export const ownDenyRules = ({ run, agent }: AgentContext): string[] => [
  ...run.config.permissions.deny,
  ...agent.lineage.flatMap(({ history }) => [...(history.options.deny ?? []), ...history.rules.deny]),
];
