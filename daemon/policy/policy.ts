import { basename, join, relative } from 'node:path';
import type { Mode } from '../../shared/domain/record.ts';
import { tmpPath } from '../../shared/node/home.ts';
import { followLinks, isInside, literalPath } from '../../shared/node/paths.ts';
import { workFolders } from '../../shared/node/work-folders.ts';
import { TMP } from '../config/paths.ts';
import type { Rule } from '../config/rule-syntax.ts';
import { patternsInCopies } from './copies.ts';
import { type Anchors, rulesAbout } from './rules.ts';

/** What one agent may do at this moment, and where it is. Every judgement here is made from this value alone. */
export interface Policy extends Anchors {
  mode: Mode;
  /** Why it can change nothing, in words for the model. */
  whyReadOnly: string | null;
  rules: Rules<string>;
  /** Of an external agent: the patterns of its provider's hosts, which it may always contact. */
  ownHosts?: string[];
  /** Of an external agent: those that its program contacts at each start, and works without. Nobody is asked about them. */
  needlessHosts?: string[];
  /** If set, its shell runs nothing else. */
  commands?: string[];
  /** What Claude Code calls an MCP tool. A rule may use either name. */
  toolAliases?: ReadonlyMap<string, string>;
  isInSwarmMode: boolean;
  cwd: string;
  /** The user's checkout, and the worktrees of it that the agent and its ancestors work in. */
  origin: string;
  worktrees: string[];
  /** agentd's home, and the folder of the agent's session there. */
  home: string;
  session: string;
  /** What its sandboxed commands see as /tmp: the folder that the session shares, and its own for read-only work. */
  tmpFolders: string[];
  /** In agentd's home, but open to reading. */
  skillFolders: string[];
  /** Where the user's keys are, with links resolved. */
  keyPaths: string[];
  /** The files that are known to hold secrets, with links resolved. */
  secretFiles: ReadonlySet<string>;
  /** The user's variables, which say where git's configuration is. */
  env: Record<string, string>;
  /** The other agents that are running. */
  others(): { id: string; workspace: string }[];
}

/** In the order in which they count. `granted` are a person's, for this run, and so come before `ask`. */
export type Rules<Form = Rule> = Record<'deny' | 'granted' | 'ask' | 'allow', Form[]>;

export const rulesFor = ({ rules, toolAliases }: Policy, tool: string): Rules => ({
  deny: rulesAbout(rules.deny, tool, toolAliases?.get(tool)),
  granted: rulesAbout(rules.granted, tool, toolAliases?.get(tool)),
  ask: rulesAbout(rules.ask, tool, toolAliases?.get(tool)),
  allow: rulesAbout(rules.allow, tool, toolAliases?.get(tool)),
});

/** A command's every word meets every rule, so these are worked out once for a policy. */
const fileRules = new WeakMap<Policy, Partial<Record<'Read' | 'Edit', Rules>>>();

/** Deny and ask rules on the checkout hold in every worktree too. */
export function fileRulesFor(policy: Policy, tool: 'Read' | 'Edit'): Rules {
  const known = fileRules.get(policy) ?? {};
  fileRules.set(policy, known);
  if (known[tool]) return known[tool];
  const rules = rulesFor(policy, tool);
  if (!isRestricted(rules)) return rules;
  const original = { workspace: policy.origin, userHome: policy.userHome };
  // A runner knows its copy only by the worktree's whole path.
  const copies = [
    ...policy.worktrees.map(literalPath),
    ...workFolders(policy.home, 'worktrees').map((folder) => `${literalPath(folder)}/*`),
  ];
  const withCopies = (rule: Rule): Rule[] => [
    rule,
    ...(rule.pattern ? patternsInCopies(rule.pattern, original, copies) : []).map((pattern) => ({ ...rule, pattern })),
  ];
  return (known[tool] = { ...rules, deny: rules.deny.flatMap(withCopies), ask: rules.ask.flatMap(withCopies) });
}

export const isRestricted = ({ deny, ask }: Rules): boolean => deny.length + ask.length > 0;

/** Whether its commands run in a sandbox, where there is one. */
export const wantsSandbox = ({ mode, whyReadOnly }: Policy): boolean => mode !== 'yolo' || whyReadOnly !== null;

/** What commands call this path, if it is in one of the agent's folders for /tmp. */
export function nameInTmp({ session, tmpFolders }: Policy, path: string): string | undefined {
  // Spares nearly every call the look at the disk.
  if (!path.includes(`/${tmpPath(basename(session))}/`)) return undefined;
  const folder = tmpFolders.flatMap((folder) => [folder, followLinks(folder)]).find((folder) => isInside(folder, path));
  return folder && join(TMP, relative(folder, path));
}
