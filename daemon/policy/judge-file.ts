import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { ENV_FILE_PATTERN, isEnvFile } from '../../shared/node/masking/env-file.ts';
import { isInside, literalPath, patternBelow, resolved } from '../../shared/node/paths.ts';
import { TMP } from '../config/paths.ts';
import type { Rule } from '../config/rule-syntax.ts';
import { guardedBelow, guardOn } from './guarded.ts';
import { fileRulesFor, isRestricted, nameInTmp, type Policy } from './policy.ts';
import { pathPattern, splitPattern } from './rules.ts';
import { type Confinement, deniedBy, type Verdict, whyAsk } from './verdict.ts';

const RULE_NAMES = { read: 'Read', edit: 'Edit' } as const;

/** No mode, rule or approval opens a secret file to a read-only agent. `path` is resolved. */
export const whyClosed = (secretFiles: Policy['secretFiles'], path: string): string | null =>
  isEnvFile(path) || secretFiles.has(path)
    ? `${path} may hold secrets, which a read-only agent cannot open. Go on without it.`
    : null;

/** Patterns for those files, for a search from `root`. */
export const closedBelow = (secretFiles: Policy['secretFiles'], root: string): string[] => [
  ENV_FILE_PATTERN,
  ...[...secretFiles].filter((path) => isInside(root, path) && !isEnvFile(path)).map(patternBelow),
];

export function judgeFile(policy: Policy, typed: string, access: 'read' | 'edit'): Verdict {
  const { mode, whyReadOnly } = policy;
  const rules = fileRulesFor(policy, RULE_NAMES[access]);
  const { deny, ask } = rules;
  if (access === 'edit' && whyReadOnly) return { refusal: whyReadOnly };
  if (mode === 'yolo' && !whyReadOnly && !isRestricted(rules)) return {};

  const named = resolve(policy.cwd, typed);
  const path = resolved(named);
  const closed = whyReadOnly && whyClosed(policy.secretFiles, path);
  if (closed) return { refusal: closed };
  const covers = (file: string, { pattern }: Rule) => pattern === null || pathPattern(pattern, policy).test(file);
  // A link's own name counts against it, and only its target for it.
  const names = [...new Set([path, named].flatMap((name) => [name, nameInTmp(policy, name) ?? name]))];
  const matches = (rule: Rule) => names.some((name) => covers(name, rule));
  const denial = deny.find(matches);
  if (denial) return deniedBy(denial);

  const guard =
    mode === 'yolo'
      ? null
      : (guardOn(policy, path, access) ?? (named === path ? null : guardOn(policy, named, access)));
  const isInWorkspace = isInside(policy.workspace, path);
  const modeAsks = guard
    ? `${path} ${guard}.`
    : access === 'read' || mode === 'yolo'
      ? null
      : mode === 'manual'
        ? 'In manual mode every edit asks.'
        : isInWorkspace || nameInTmp(policy, path)
          ? null
          : `${path} is outside the workspace.`;
  /** A broad rule was not written with guarded files in mind, so one has to name them. */
  function namesIt({ pattern }: Rule): boolean {
    const base = pattern && splitPattern(pattern, policy).base;
    return !!base && (base === path || (isInside(base, path) && guardOn(policy, base, access) !== null));
  }
  const why = whyAsk(rules, modeAsks, matches, (rule) => covers(path, rule) && (!guard || namesIt(rule)));
  const confinement: Confinement = { judged: [[typed, path]] };
  if (!why) return { confinement };
  const isDemanded = ask.some(matches);
  const ruleOn = (pattern: string) => [`${RULE_NAMES[access]}(${pattern})`];
  if (!isInWorkspace || guard || isDemanded)
    return { confinement, ask: { why, rules: ruleOn(literalPath(path)), isDemanded } };
  const folder = literalPath(relative(policy.workspace, dirname(path)));
  return { confinement, ask: { why, rules: ruleOn('./**'), similar: ruleOn(`./${join(folder, '**')}`) } };
}

/** A search of a folder passes over the files in it that a read would have to ask about. */
export function judgeSearch(policy: Policy, typed: string): Verdict {
  const verdict = judgeFile(policy, typed, 'read');
  if ('refusal' in verdict) return verdict;
  const { deny, ask } = fileRulesFor(policy, 'Read');
  const root = verdict.confinement?.judged?.[0]?.[1] ?? resolved(resolve(policy.cwd, typed));
  const patterns = [...deny, ...ask].flatMap(({ pattern }) => pattern ?? []);
  const ruled = [...patterns, ...patterns.flatMap((pattern) => patternsInTmp(policy, pattern))].map(
    (pattern) => pathPattern(pattern, policy).source,
  );
  // What covers the root itself has just been judged.
  const closed = policy.whyReadOnly ? closedBelow(policy.secretFiles, root) : [];
  const hidden = [...ruled, ...closed, ...(policy.mode === 'yolo' ? [] : guardedBelow(policy, root))].filter(
    (source) => !new RegExp(source, 'i').test(root),
  );
  return { ...verdict, confinement: { ...verdict.confinement, hidden } };
}

/** A rule on a path in /tmp holds for the session's /tmp too. */
function patternsInTmp(policy: Policy, pattern: string): string[] {
  const { base, glob } = splitPattern(pattern, policy);
  if (!isAbsolute(pattern) || !isInside(TMP, base)) return [];
  return policy.tmpFolders.map((folder) => join(literalPath(join(folder, relative(TMP, base))), glob));
}
