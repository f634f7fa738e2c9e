import { isSwarmId } from '../../../shared/domain/swarm.ts';
import type { Agent } from '../../journal/agent.ts';

/** Itself and its ancestors, as far as they work in worktrees of their own. A swarm's option is for its members. */
export const ownersOf = (agent: Agent): Agent[] =>
  agent.lineage.filter(({ id, history }) => history.options.worktree && !isSwarmId(id));

/** The agent whose worktree this one works in. */
export const ownerOf = (agent: Agent): Agent | undefined => ownersOf(agent)[0];
