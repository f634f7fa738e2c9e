// The system does not say who changed a file. So a change is put down to the commands that ran just then.
import { basename, dirname, join, resolve } from 'node:path';
import type { Author } from '../../machine/checkpoints/unfinished.ts';
import { analyzeScript } from '../../policy/shell/analyze.ts';
import type { ProgramCall } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';

/** A call that may change any file, from just before it starts until its changes are on record. */
export interface Activity extends Author {
  turn: Turn;
  command?: { script: string; cwd: string };
  /** Set if it is the whole program of an external agent. */
  program?: ProgramCall;
  /** It stands for whatever the agent's commands have left running. */
  isBackground?: boolean;
  /** When its call was let go, and when it got its result. */
  startedAt?: number;
  endedAt?: number;
  /** The files that have changed since it began, while there was more than one agent, and who may have changed each. */
  witnessed: Map<string, Turn[]>;
}

export interface Blame {
  /** One for each agent. */
  suspects: Activity[];
  /** With those that were ruled out only because another names the file. */
  writers: Turn[];
  /** Each suspect names the file. */
  isNamed: boolean;
}

/** Gives the function that blames a file, by its path in `root`, or with null the branches. */
export async function blameAmong(all: Activity[], root: string): Promise<(path: string | null) => Blame> {
  const agentsOf = (activities: Activity[]) => [...new Map(activities.map((each) => [each.id, each])).values()];
  const foreground = all.filter(({ isBackground }) => !isBackground);
  let activities = all.filter((each) => !each.isBackground || !foreground.some(({ id }) => id === each.id));
  if (agentsOf(activities).length > 1) {
    const verdicts = await Promise.all(activities.map(mayWrite));
    if (verdicts.includes(true)) activities = activities.filter((_, place) => verdicts[place]);
  }
  const writers = agentsOf(activities.filter(({ isBackground }) => !isBackground)).map(({ turn }) => turn);
  if (agentsOf(activities).length === 1) return () => ({ suspects: agentsOf(activities), writers, isNamed: false });

  const rankers = activities.map((activity) => rankerOf(activity, root));
  return (path) => {
    // Other things being equal, a background command is the less likely.
    const ranks = rankers.map((rank, place) => rank(path) + (activities[place]?.isBackground ? 0 : 0.5));
    const best = Math.max(...ranks);
    return {
      suspects: agentsOf(activities.filter((_, place) => ranks[place] === best)),
      writers,
      isNamed: best >= BY_NAME,
    };
  };
}

const mayWrite = async ({ command }: Activity): Promise<boolean> =>
  !command || Boolean((await analyzeScript(command.script)).whyNotReadOnly);

const [BY_FOLDER, BY_NAME, BY_PATH] = [1, 2, 3];

/** How directly a command names a file. */
function rankerOf({ command }: Activity, root: string): (path: string | null) => number {
  const words = new Set(command?.script.split(/[\s"'`;&|<>()=]+/).filter(Boolean));
  const paths = new Set([...words].map((word) => resolve(command?.cwd ?? root, word)));
  return (path) => {
    if (path === null) return Number(words.has('git'));
    const file = join(root, path);
    if (paths.has(file)) return BY_PATH;
    if (words.has(basename(file))) return BY_NAME;
    for (let folder = dirname(file); folder.length > root.length; folder = dirname(folder))
      if (paths.has(folder)) return BY_FOLDER;
    return 0;
  };
}
