import { execa } from 'execa';
import type { Call } from '../support/model.ts';
import type { Stage } from '../support/stage.ts';

/** A coding agent, and its words for what the scripts ask of it. */
export interface Product {
  name: string;
  /** Sets it up, and gives `use` a way to run one task to its end. Nothing of it runs afterwards. */
  session<T>(stage: Stage, use: (run: (prompt: string) => Promise<unknown>) => Promise<T>): Promise<T>;
  read(path: string): Call;
  bash(command: string): Call;
  delegate(prompt: string): Call;
  /** The calls of one reply that start a subagent for each name. Absent where it cannot start that many. */
  fanOut?(names: string[]): Call[];
}

/** The prompt of an agent that is to delegate, for which a product may have to load more. */
export const PARENT = '<<root>> Delegate.';

const LONGEST_RUN_MS = 20 * 60_000;

/** Runs a program in the stage's repository, with only the given environment. */
export const runner = ({ cwd, home }: Stage, env: Record<string, string>) =>
  execa({
    cwd,
    env: { PATH: process.env.PATH, HOME: home, ...env },
    extendEnv: false,
    stdin: 'ignore',
    timeout: LONGEST_RUN_MS,
    // A daemon that is stopping may have worktrees to delete.
    forceKillAfterDelay: 60_000,
  });

/** agentd's tools and Kimi Code's have the same names and parameters. */
export const COMMON_CALLS = {
  read: (path: string): Call => ['Read', { path }],
  bash: (command: string): Call => ['Bash', { command }],
  delegate: (prompt: string): Call => ['Agent', { description: 'do one thing', prompt }],
  fanOut: (items: string[]): Call[] => [
    ['AgentSwarm', { description: 'do them all', prompt_template: '<<{{item}}>>', items }],
  ],
};
