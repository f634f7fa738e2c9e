// A merge queue lands agents' worktrees as commits. This is what its journal and its record say of that.

export const MAX_REPAIRS = 100;

/** What a queue was asked for. */
export interface QueuePlan {
  /** The agent, swarm or workflow whose worktrees it lands. */
  source: string;
  /** For a step of that workflow: the only ones to land. */
  agents?: string[];
  /** `refs/heads/NAME`, or `HEAD` for a checkout that is on no branch. */
  target: string;
  /** The command that the combined result must pass. */
  verify?: string;
  /** How often each agent may be sent back. */
  repair: number;
}

/** Why an agent's work has not landed, in whole sentences. */
export type Setback = { reason: string; isRepairable?: boolean } & (
  | { kind: 'conflict'; files: string[] }
  /** `output` is the file that holds what the check printed. */
  | { kind: 'rejected'; output?: string }
);

export interface Landing {
  kind: 'landed';
  /** Null if the branch had all of its changes already. */
  commit: string | null;
  files: string[];
  /** As in a `MergeResult`. */
  kept: string[];
  saved: string[];
  warnings: string[];
}

export type QueueEvent =
  /** At the start of each turn: the agents that still have a worktree. */
  | { type: 'queue.filled'; ids: string[]; skipped: { id: string; status: string }[] }
  /**
   * The check has run with the changes of so many agents that have not landed. With none, it ran on the branch itself.
   * `output` is the file with what it printed, and `excerpt` the useful part of that after a failure.
   */
  | { type: 'queue.checked'; count: number; passed: boolean; output: string; excerpt?: string }
  | { type: 'queue.decided'; id: string; label: string; verdict: Landing | Setback }
  /** An agent with a setback is sent back to work, and waits again. */
  | { type: 'queue.repairing'; id: string };

export interface QueueState extends QueuePlan {
  landed: number;
  /** Conflicting, rejected or skipped. */
  left: number;
  waiting: number;
  /** How often the check has run. */
  checks: number;
}

export function applyQueueEvent(state: QueueState, event: QueueEvent): QueueState {
  const { landed, left, waiting, checks } = state;
  switch (event.type) {
    case 'queue.filled':
      return { ...state, waiting: event.ids.length, left: event.skipped.length };
    case 'queue.checked':
      return { ...state, checks: checks + 1 };
    case 'queue.repairing':
      return { ...state, waiting: waiting + 1, left: left - 1 };
    case 'queue.decided':
      return event.verdict.kind === 'landed'
        ? { ...state, waiting: waiting - 1, landed: landed + 1 }
        : { ...state, waiting: waiting - 1, left: left + 1 };
  }
}

export const branchName = (target: string): string => target.replace(/^refs\/heads\//, '');
