// Makes a path in a call mean what it would mean to the agent's commands. It is then judged as any other.
import { existsSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { expandTilde, isInside, realEnding, resolved } from '../../../shared/node/paths.ts';
import { type FileAccess, isChange, isFileAccess } from '../../../shared/tools/definition.ts';
import { TMP } from '../../config/paths.ts';
import { type Policy, rulesFor, wantsSandbox } from '../../policy/policy.ts';
import { pathPattern, splitPattern } from '../../policy/rules.ts';
import { policyOf } from '../../runtime/permissions.ts';
import type { TurnSandbox } from '../../runtime/sandbox.ts';
import type { Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { tmpFolderOf, workspaceOf } from '../../runtime/workspace.ts';

const MOST_LINKS = 8;
const WRITES_NOTED = 5;

export interface Located {
  args: Record<string, unknown>;
  /** Gives the result in the paths that the model used, and tells the person where a written file is. */
  finish?: (result: ToolResult) => ToolResult;
}

/** Throws a refusal, in words for the model. */
export async function locate(turn: Turn, sandbox: TurnSandbox, tool: Tool, typed: Located['args']): Promise<Located> {
  const expanded = tool.withPaths?.(typed, (path) => withTilde(turn, path)) ?? typed;
  const files = tool.access?.(expanded).filter(isFileAccess) ?? [];
  const moved = new Map<string, string>();
  for (const file of files) {
    const path = await inTmp(turn, sandbox, resolve(turn.agent.record.cwd, file.path), file);
    if (!path) checkIsNotMadeUp(turn, file);
    // A slash at the end says that a folder is meant.
    else moved.set(file.path, file.path.endsWith('/') && isChange(file) ? `${path}/` : path);
  }
  if (moved.size === 0) return { args: expanded };

  const folders = policyOf(turn).tmpFolders;
  const restore = (text: string) =>
    [...folders.map(resolved), ...folders].reduce((now, folder) => now.replaceAll(folder, TMP), text);
  return {
    args: tool.withPaths?.(expanded, (path) => moved.get(path) ?? path) ?? expanded,
    finish(result) {
      const written = files.filter(({ kind }) => !result.isError && (kind === 'write' || kind === 'edit'));
      for (const path of written.flatMap((file) => moved.get(file.path) ?? [])) noteWrite(turn, restore(path), path);
      return { ...result, content: restore(result.content) };
    },
  };
}

/** Nobody is asked about a path outside the workspace that no approval would make exist. */
function checkIsNotMadeUp({ agent, processes }: Turn, { kind, path }: FileAccess): void {
  const { cwd } = agent.record;
  const meant = kind !== 'write' && !processes.remote && !isInside(cwd, resolve(cwd, path)) && realEnding(cwd, path);
  if (meant) throw new AgentdError('usage', `${path} does not exist. Did you mean ${meant}?`);
}

function withTilde(turn: Turn, path: string): string {
  const expanded = expandTilde(path, turn.run.userHome);
  if (expanded === path || !turn.processes.remote) return expanded;
  throw new AgentdError('usage', 'You run on another machine, whose ~ is not known here. Give the whole path.');
}

/** Where an absolute path leads, if that is into a /tmp of the session. */
async function inTmp(
  turn: Turn,
  sandbox: TurnSandbox,
  path: string,
  file: FileAccess,
  links = 0,
): Promise<string | undefined> {
  if (!isInside(TMP, path) || isInside(workspaceOf(turn), path)) return undefined;
  const policy = policyOf(turn);
  if (isAllowedByName(policy, path, file) || !wantsSandbox(policy) || !(await sandbox.isInTmp(path))) return undefined;

  const exists = async (other: string) => turn.processes.remote?.exists(other) ?? existsSync(other);
  const within = (isReadOnly: boolean) => join(tmpFolderOf(turn, isReadOnly), relative(TMP, path));
  const own = within(policy.whyReadOnly !== null);
  // To this process, a link that a command made to /tmp/x leads to the real one.
  const linked =
    links < MOST_LINKS && file.kind !== 'delete' && (await inTmp(turn, sandbox, resolved(own), file, links + 1));
  if (linked) return linked;
  if (await exists(own)) return own;
  // An agent that only reads may be asked about what its parent left there.
  if (policy.whyReadOnly && (await exists(within(false)))) return within(false);
  const isNew = file.kind === 'write' && !turn.agent.history.seen.has(resolved(path));
  return !isNew && (await exists(path)) ? undefined : own;
}

/** A person who allows `Edit(/tmp/report.md)` expects to find that file. */
function isAllowedByName(policy: Policy, path: string, file: FileAccess): boolean {
  const rules = (isChange(file) ? ['Edit'] : ['Edit', 'Read']).map((name) => rulesFor(policy, name));
  const patterns = rules.flatMap(({ granted, allow }) => [...granted, ...allow].flatMap((rule) => rule.pattern ?? []));
  return patterns.some(
    (pattern) =>
      isAbsolute(pattern) &&
      isInside(TMP, splitPattern(pattern, policy).base) &&
      pathPattern(pattern, policy).test(path),
  );
}

function noteWrite(turn: Turn, name: string, path: string): void {
  const where = turn.processes.remote ? 'on a runner, which deletes it when the agent ends' : `and so is ${path}`;
  turn.top.notes.add(`${name} was written in the sandbox's /tmp, ${where}.`, { topic: 'tmp', most: WRITES_NOTED });
}
