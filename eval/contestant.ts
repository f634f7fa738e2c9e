import type { Usage } from '../shared/domain/usage.ts';

/** One task for one product. All that the run writes, its transcripts too, stays in `folder`. */
export interface Trial {
  prompt: string;
  wantsSubagents: boolean;
  folder: string;
  /** The repository, inside `folder`. */
  cwd: string;
  maxSteps: number;
  timeoutMs: number;
}

/** Counted over the agent and its subagents. */
export interface Run {
  /** `completed`, or why not. */
  ending: string;
  answer: string;
  subagents: number;
  steps: number;
  /** Calls that got an error, other than a command that ran and failed. */
  refused: number;
  usage: Usage;
  cost: number | null;
}

export type Contestant = (trial: Trial) => Promise<Run>;
