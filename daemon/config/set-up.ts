// The commands that make a new worktree ready: a project's own, and the user's.
import type * as z from 'zod';
import { checkedFile } from './hook-files.ts';
import { parseToml } from './load.ts';
import { type Config, worktreeSettings } from './schema.ts';
import { PROJECT_WORKTREES, type Project, type ProjectFile, whyUntrusted } from './trust.ts';

export interface SetUp {
  script: string;
  timeoutMs: number;
  /** The file that names it. */
  source: string;
}

export const setUpFileOf = ({ files }: Project): ProjectFile | undefined =>
  files.find(({ name }) => name === PROJECT_WORKTREES);

/** Throws if the file has a mistake. */
export const setUpIn = async ({ path, content }: ProjectFile): Promise<SetUp[]> =>
  setUpOf(checkedFile(worktreeSettings, path, await parseToml(path, content)), path);

const setUpOf = ({ setup, setupTimeoutMs }: z.output<typeof worktreeSettings>, source: string): SetUp[] =>
  setup ? [{ script: setup, timeoutMs: setupTimeoutMs, source }] : [];

/** In the order in which they run. `note` says why the project's is left out. */
export async function setUpsOf(config: Config, project: Project): Promise<{ list: SetUp[]; note?: string }> {
  const [file, users] = [setUpFileOf(project), setUpOf(config.worktrees, config.file)];
  if (!file) return { list: users };
  if (file.state === 'trusted') return { list: [...(await setUpIn(file)), ...users] };
  const what = `The set-up command in ${file.path} did not run`;
  return {
    list: users,
    note: file.fault ? `${what}. ${file.fault}` : `${what}: ${whyUntrusted(file.state)}. See \`agentd trust\`.`,
  };
}
