// Where everything lies in agentd's home. No other file spells these names.
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { CHECK_OUTPUT } from '../domain/check.ts';
import type { NodeKind } from '../domain/record.ts';

const SOCKET_NAME = 'agentd.sock';

/** Node silently cuts a socket's path at 108 bytes, or 104 on macOS. */
const LONGEST_SOCKET_PATH = 100;

export const homeOf = (env: NodeJS.ProcessEnv): string => resolve(env.AGENTD_HOME || join(homedir(), '.agentd'));

/** Gives the function that finds an entry of a folder, or something inside that entry. */
const entry =
  (name: string) =>
  (folder: string, ...inner: string[]): string =>
    join(folder, name, ...inner);

// In the home. The user writes the first six.
export const configPath = entry('config.toml');
export const instructionsPath = entry('AGENTS.md');
export const savedRulesPath = entry('allowed.txt');
export const agentFilesPath = entry('agents');
export const skillsPath = entry('skills');
export const workflowsPath = entry('workflows');
export const cachesPath = entry('caches');
export const chatHistoryPath = entry('chat-history.jsonl');
export const checkpointsPath = entry('checkpoints');
export const indexPath = entry('index');
export const logsPath = entry('logs');
export const mcpLoginsPath = entry('mcp-logins');
export const pluginsPath = entry('plugins');
export const reservePath = entry('reserve');
export const runnersPath = entry('runners');
export const runningPath = entry('running');
export const pacingPath = entry('pacing');
export const sessionsPath = entry('sessions');
export const socketPath = entry(SOCKET_NAME);
export const spentPath = entry('spent-today.json');
export const trashPath = entry('trash');
export const trustedPath = entry('trusted');
export const watchesPath = entry('watches');
export const webAddressPath = entry('web.json');
export const worktreesPath = entry('worktrees');
export const writablePlacesPath = entry('writable-places');
export const writersPath = entry('writers');

export const lockPath = (home: string, number: number): string => join(home, `daemon.${number}.lock`);
export const lockNumberOf = (name: string): number | undefined =>
  Number(/^daemon\.(\d+)\.lock$/.exec(name)?.[1]) || undefined;

/** A worktree's own git folder lies beside it, so that it outlasts whatever is done to the files. */
export const privateFolderOf = (worktree: string): string => `${worktree}.git`;

// In the folder of a project's caches.
export const cachedFilesPath = entry('files');

/** Whether a path is among what the commands of some project have downloaded. `home` has its links resolved. */
export const isCachedFile = (home: string, path: string): boolean =>
  path.startsWith(`${cachesPath(home)}/`) && /^\/[^/]+\/files(?:\/|$)/.test(path.slice(cachesPath(home).length));

// In a session's folder, which is also that of its root.
const DESCENDANTS: Record<NodeKind, string> = {
  swarm: 'swarms',
  agent: 'subagents',
  merge: 'merges',
  workflow: 'workflows',
  shell: 'commands',
};
const OUTPUT = `(?:/(?:${Object.values(DESCENDANTS).join('|')})/\\w+)?/output`;

export const descendantPath = (session: string, kind: NodeKind, id: string): string =>
  join(session, DESCENDANTS[kind], id);
export const descendantFolders = (session: string): string[] =>
  Object.values(DESCENDANTS).map((name) => join(session, name));
export const tmpPath = entry('tmp');

/** Whether a path is in the output folder of one of the session's nodes. */
export const isSavedOutput = (session: string, path: string): boolean =>
  path.startsWith(session) && new RegExp(`^${OUTPUT}(?:/|$)`).test(path.slice(session.length));

/** The files of a session's saved output that a path or a command names in full. */
export const outputsNamedIn = (text: string, session: string): string[] =>
  text
    .split(session)
    .slice(1)
    .flatMap((rest) => new RegExp(`^${OUTPUT}/\\w(?:[\\w.-]*\\w)?`).exec(rest) ?? [])
    .map((file) => session + file);

// In a node's folder.
export const journalPath = entry('wire.jsonl');
export const historyPath = entry('context.jsonl');
export const recordPath = entry('meta.json');
export const promptPath = entry('prompt.txt');
export const planPath = entry('plan.json');
/** What an external agent writes in place of its folders in the user's home. */
export const statePath = entry('state');
/** A merge queue's git folder, in which it makes commits. */
export const commitsPath = entry('commits.git');
export const outputPath = entry('output');
export const resultPath = (dir: string): string => outputPath(dir, 'result.md');
/** A workflow's own copy of its script. */
export const scriptPath = (dir: string): string => outputPath(dir, 'script.js');
export const checkOutputPath = (dir: string): string => outputPath(dir, CHECK_OUTPUT);
export const ignoredFilesPath = (dir: string): string => outputPath(dir, 'ignored');
/** Not among the saved output, which agents can read: a patch has the exact content of files such as `.env`. */
export const patchPath = entry('changes.patch');
/** Where 0.1.0 kept the patch of a merged worktree. */
export const storedPatchPath = (dir: string): string => outputPath(dir, 'changes.patch');

/** Calls `bindOrConnect` with a path to the home's socket that is short enough, and valid only during the call. */
export function withSocketPath<T>(home: string, bindOrConnect: (path: string) => T): T {
  if (Buffer.byteLength(socketPath(home)) <= LONGEST_SOCKET_PATH) return bindOrConnect(socketPath(home));
  const shortcut = mkdtempSync('/tmp/agentd-');
  try {
    symlinkSync(home, join(shortcut, 'home'));
    return bindOrConnect(join(shortcut, 'home', SOCKET_NAME));
  } finally {
    rmSync(shortcut, { recursive: true });
  }
}
