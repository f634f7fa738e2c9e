import type { Told } from '../../../shared/domain/events.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import type { Agent } from '../../journal/agent.ts';
import { promptText } from '../../runtime/prompts.ts';

/** Something that holds for a while. The model is told when it starts, changes and ends. */
interface Subject {
  /** Null while it does not hold. */
  state(agent: Agent): string | null;
  started(state: string): string;
  ended: string;
}

const SUBJECTS: Record<string, Subject> = {
  swarmMode: {
    // A model that called the tool knows.
    state: ({ record }) => (record.swarmMode && record.swarmMode !== 'tool' ? 'on' : null),
    started: () => promptText('swarm-mode'),
    ended: 'Swarm mode has ended. Use AgentSwarm only where the work calls for it.',
  },
  folder: {
    // The system prompt never changes, not even for a resume or a fork in another folder.
    state: ({ record, history }) => (history.promptCwd === record.cwd ? null : record.cwd),
    started: (cwd) => `Your working folder is now ${cwd}.`,
    ended: 'Your working folder is again the one in your system prompt.',
  },
  worktree: { state: describeOwnWorktree, started: (text) => text, ended: 'You no longer work in a worktree.' },
  planMode: {
    state: ({ lineage, record }) =>
      record.planMode ? 'own' : lineage.some((node) => node.record.planMode) ? 'inherited' : null,
    started: (state) =>
      `Plan mode is on: read and search, but change nothing. ${state === 'own' ? 'When you know what to do, present the plan with ExitPlanMode, if you have that tool, or else as your answer.' : 'Report what should be changed.'}`,
    ended: 'Plan mode has ended, and you may make changes.',
  },
  check: { state: describeChecks, started: (text) => text, ended: 'Your work is no longer checked.' },
  schema: {
    state: ({ history: { options } }) => (options.schema ? JSON.stringify(options.schema) : null),
    started: (schema) =>
      `A program reads your final answer. It must be one JSON value and nothing else, and satisfy this JSON Schema:\n${schema}`,
    ended: 'Your answer no longer has to be JSON.',
  },
};

/** Derived from the events, like notices, so a crash can neither lose nor repeat one. */
export function remindersFor(agent: Agent): { texts: string[]; told?: Told } {
  const changes = Object.entries(SUBJECTS)
    .map(([name, subject]) => ({ name, subject, state: subject.state(agent) }))
    .filter(({ name, state }) => state !== (agent.history.told[name] ?? null));
  if (changes.length === 0) return { texts: [] };
  return {
    texts: changes.map(({ subject, state }) => (state === null ? subject.ended : subject.started(state))),
    told: Object.fromEntries(changes.map(({ name, state }) => [name, state])),
  };
}

function describeChecks({ history }: Agent): string | null {
  const { verify, protect = [] } = history.options;
  const parts = [
    verify && `When you answer, this is run in your folder, and must pass: ${unframed(verify.command)}`,
    protect.length > 0 &&
      `Your work fails if you change, delete or add a file that matches: ${unframed(protect.join(', '))}`,
  ];
  return parts.filter(Boolean).join('\n') || null;
}

/** For the agent that works in one. It changes, and so is told again, when the worktree is made anew. */
function describeOwnWorktree(agent: Agent): string | null {
  const worktree = agent.worktreeOwners[0]?.record.worktree;
  if (!worktree) return null;
  return `You work in the git worktree ${worktree.root}, copied from ${worktree.origin} at ${worktree.createdAt}. Where you were given a path in another copy, use the same file in this one. Files that git ignores, such as installed packages, were not copied. Your changes will be merged from here, committed or not.`;
}
