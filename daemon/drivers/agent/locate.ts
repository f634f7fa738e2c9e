// Makes a path in a call mean what it would mean to the agent's commands. It is then judged as any other.
import { existsSync } from 'node:fs';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { realEnding } from '../../../shared/node/real-ending.ts';
import { isInside, userHomeOf, workspaceOf } from '../../config/paths.ts';
import { isInOwnTmp } from '../../machine/sandbox/sandbox.ts';
import { TMP, tmpFolderOf, tmpFoldersOf } from '../../machine/sandbox/tmp.ts';
import type { Arguments } from '../../policy/judge.ts';
import { anchorsOf, resolved } from '../../policy/judge-file.ts';
import { standingOf, topOf } from '../../policy/policy.ts';
import { pathPattern, splitPattern } from '../../policy/rules.ts';
import { isChange, type PlainCall, type Tool } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

const MOST_LINKS = 8;
const WRITES_NOTED = 5;
const WRITE_NOTE = "was written in the sandbox's /tmp";

export interface Located {
  args: Arguments;
  /** Gives the result in the paths that the model used, and tells the person where a written file is. */
  finish: (result: ToolResult) => ToolResult;
}

/** Throws a refusal, in words for the model. */
export async function locate(turn: Turn, tool: Tool, typed: Arguments): Promise<Located> {
  const expanded = tool.withPaths?.(typed, (path) => withTilde(turn, path)) ?? typed;
  const calls = tool.amountsTo?.(expanded) ?? [];
  const moved = new Map<string, string>();
  for (const call of calls) {
    const path = await inTmp(turn, resolve(turn.agent.record.cwd, call.args.path), call);
    if (!path) checkIsNotMadeUp(turn, call);
    // A slash at the end says that a folder is meant.
    if (path) moved.set(call.args.path, call.args.path.endsWith('/') && isChange(call) ? `${path}/` : path);
  }
  if (moved.size === 0) return { args: expanded, finish: (result) => result };

  const folders = tmpFoldersOf(turn);
  const restore = (text: string) =>
    [...folders.map(resolved), ...folders].reduce((now, folder) => now.replaceAll(folder, TMP), text);
  return {
    args: tool.withPaths?.(expanded, (path) => moved.get(path) ?? path) ?? expanded,
    finish(result) {
      const written = calls.filter((call) => !result.isError && isChange(call) && !call.args.deleted);
      for (const path of written.flatMap(({ args }) => moved.get(args.path) ?? []))
        noteWrite(turn, restore(path), path);
      return { ...result, content: restore(result.content) };
    },
  };
}

/** Nobody is asked about a path outside the workspace that no approval would make exist. */
function checkIsNotMadeUp({ agent, processes }: Turn, { name, args: { path } }: PlainCall): void {
  const { cwd } = agent.record;
  const meant = name !== 'Write' && !processes.remote && !isInside(cwd, resolve(cwd, path)) && realEnding(cwd, path);
  if (meant) throw new AgentdError('usage', `${path} does not exist. Did you mean ${meant}?`);
}

function withTilde(turn: Turn, path: string): string {
  if (!/^~(?:\/|$)/.test(path)) return path;
  if (!turn.processes.remote) return userHomeOf(turn) + path.slice(1);
  throw new AgentdError('usage', 'You run on another machine, whose ~ is not known here. Give the whole path.');
}

/** Where an absolute path leads, if that is into a /tmp of the session. */
async function inTmp(turn: Turn, path: string, call: PlainCall, links = 0): Promise<string | undefined> {
  if (!isInside(TMP, path) || isInside(workspaceOf(turn), path) || isAllowedByName(turn, path, call)) return undefined;
  const { mode, frozen } = standingOf(turn, 'Bash');
  if ((mode === 'yolo' && !frozen) || !(await isInOwnTmp(turn, path))) return undefined;

  const exists = async (file: string) => turn.processes.remote?.exists(file) ?? existsSync(file);
  const within = (isReadOnly: boolean) => join(tmpFolderOf(turn, isReadOnly), relative(TMP, path));
  const own = within(!!frozen);
  // To this process, a link that a command made to /tmp/x leads to the real one.
  const target = resolved(own);
  const linked = links < MOST_LINKS && !call.args.deleted && (await inTmp(turn, target, call, links + 1));
  if (linked) return linked;
  if (await exists(own)) return own;
  // An agent that only reads may be asked about what its parent left there.
  if (frozen && (await exists(within(false)))) return within(false);
  const isNew = call.name === 'Write' && !turn.agent.history.seen.has(resolved(path));
  return !isNew && (await exists(path)) ? undefined : own;
}

/** A person who allows `Edit(/tmp/report.md)` expects to find that file. */
function isAllowedByName(turn: Turn, path: string, call: PlainCall): boolean {
  const anchors = anchorsOf(turn);
  const standings = (isChange(call) ? ['Edit'] : ['Edit', 'Read']).map((name) => standingOf(turn, name));
  const patterns = standings.flatMap(({ granted, allow }) =>
    [...granted, ...allow].flatMap((rule) => rule.pattern ?? []),
  );
  return patterns.some(
    (pattern) =>
      isAbsolute(pattern) &&
      isInside(TMP, splitPattern(pattern, anchors).base) &&
      pathPattern(pattern, anchors).test(path),
  );
}

function noteWrite(turn: Turn, name: string, path: string): void {
  const { notes } = topOf(turn);
  if ([...notes].filter((note) => note.includes(WRITE_NOTE)).length >= WRITES_NOTED) return;
  const where = turn.processes.remote ? 'on a runner, which deletes it when the agent ends' : `and so is ${path}`;
  notes.add(`${name} ${WRITE_NOTE}, ${where}.`);
}
