import { isAbsolute, join, relative, resolve } from 'node:path';
import { followLinks } from '../../shared/node/follow-links.ts';
import { isInside, userHomeOf, workspaceOf } from '../config/paths.ts';
import { nameInTmp, TMP, tmpFoldersOf } from '../machine/sandbox/tmp.ts';
import type { Turn } from '../runtime/turn.ts';
import { guardedBelow, guardOn } from './guarded.ts';
import { standingOf } from './policy.ts';
import { type Anchors, literalPath, pathPattern, type Rule, splitPattern } from './rules.ts';
import { deniedBy, type Verdict, whyAsk } from './verdict.ts';

const RULE_NAMES = { read: 'Read', edit: 'Edit' };

export function judgeFile(turn: Turn, typed: string, access: 'read' | 'edit'): Verdict {
  const standing = standingOf(turn, RULE_NAMES[access]);
  const { mode, frozen, deny, ask } = standing;
  if (access === 'edit' && frozen) return { refusal: frozen };
  if (mode === 'yolo' && deny.length + ask.length === 0) return {};

  const named = resolve(turn.agent.record.cwd, typed);
  const path = resolved(named);
  const anchors = anchorsOf(turn);
  const covers = (file: string, { pattern }: Rule) => pattern === null || pathPattern(pattern, anchors).test(file);
  // A link's own name counts against it, and only its target for it.
  const names = [path, named].flatMap((name) => [name, nameInTmp(turn, name) ?? name]);
  const matches = (rule: Rule) => names.some((name) => covers(name, rule));
  const denial = deny.find(matches);
  if (denial) return deniedBy(denial);

  const guard =
    mode === 'yolo' ? null : (guardOn(turn, path, access) ?? (named === path ? null : guardOn(turn, named, access)));
  const isInWorkspace = isInside(anchors.workspace, path);
  const modeAsks = guard
    ? `${path} ${guard}.`
    : access === 'read' || mode === 'yolo'
      ? null
      : mode === 'manual'
        ? 'In manual mode every edit asks.'
        : isInWorkspace || nameInTmp(turn, path)
          ? null
          : `${path} is outside the workspace.`;
  /** A broad rule was not written with guarded files in mind, so one has to name them. */
  function namesIt({ pattern }: Rule): boolean {
    const base = pattern && splitPattern(pattern, anchors).base;
    return !!base && (base === path || (isInside(base, path) && guardOn(turn, base, access) !== null));
  }
  const why = whyAsk(standing, modeAsks, matches, (rule) => covers(path, rule) && (!guard || namesIt(rule)));
  if (!why) return {};
  const scope = isInWorkspace && !guard && !ask.some(matches) ? './**' : literalPath(path);
  return { doubt: { why, rules: [`${RULE_NAMES[access]}(${scope})`] } };
}

/** A search of a folder passes over the files in it that a read would have to ask about. */
export function judgeSearch(turn: Turn, typed: string): Verdict {
  const verdict = judgeFile(turn, typed, 'read');
  if ('refusal' in verdict) return verdict;
  const { mode, deny, ask } = standingOf(turn, 'Read');
  const root = resolved(resolve(turn.agent.record.cwd, typed));
  const anchors = anchorsOf(turn);
  const patterns = [...deny, ...ask].flatMap(({ pattern }) => pattern ?? []);
  const ruled = [...patterns, ...patterns.flatMap((pattern) => patternsInTmp(turn, pattern, anchors))].map(
    (pattern) => pathPattern(pattern, anchors).source,
  );
  // What covers the root itself has just been judged.
  const hidden = [...ruled, ...(mode === 'yolo' ? [] : guardedBelow(turn, root))].filter(
    (source) => !new RegExp(source, 'i').test(root),
  );
  return { ...verdict, confinement: { hidden } };
}

/** A rule on a place in /tmp holds for the session's /tmp too. */
function patternsInTmp(turn: Turn, pattern: string, anchors: Anchors): string[] {
  const { base, glob } = splitPattern(pattern, anchors);
  if (!isAbsolute(pattern) || !isInside(TMP, base)) return [];
  return tmpFoldersOf(turn).map((folder) => join(literalPath(join(folder, relative(TMP, base))), glob));
}

export const anchorsOf = (turn: Turn): Anchors => ({ workspace: workspaceOf(turn), userHome: userHomeOf(turn) });

/** A path that cannot be followed cannot be opened either, and the tool says why. */
export function resolved(path: string): string {
  try {
    return followLinks(path);
  } catch {
    return path;
  }
}
