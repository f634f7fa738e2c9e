import { type Access, type FileAccess, isChange, isCommand } from '../../shared/tools/definition.ts';
import type { Rule } from '../config/rule-syntax.ts';
import { judgeCommand } from './judge-command.ts';
import { judgeFile, judgeSearch } from './judge-file.ts';
import { isRestricted, type Policy, rulesFor } from './policy.ts';
import { literalText, matchesText } from './rules.ts';
import { asksIn, deniedBy, joinAsks, type Verdict, whyAsk } from './verdict.ts';

/** What a tool does that names no files and no command. One that does not say is taken to do anything. */
export type Effect = 'none' | 'swarm' | 'workflow' | 'web' | 'edit' | 'external' | 'unknown';

/** All that is judged of a call. */
export interface Action {
  tool: string;
  access: Access[];
  effect?: Effect;
  /** What the pattern of a rule on the tool is matched against. */
  subjects?: string[];
}

/** What mode and rules say of a call. */
export async function judge(policy: Policy, action: Action, hasSandbox: boolean): Promise<Verdict> {
  const verdicts =
    action.access.length === 0 ? orBlank(action.subjects).map((subject) => judgeEffect(policy, action, subject)) : [];
  for (const access of action.access) {
    if (isCommand(access)) verdicts.push(await judgeCommand(policy, access, hasSandbox));
    else verdicts.push(...judgeFileAccess(policy, access));
  }
  const confinements = verdicts.flatMap((verdict) => ('confinement' in verdict && verdict.confinement) || []);
  const judged = confinements.flatMap((each) => each.judged ?? []);
  const confinement = Object.assign({}, ...confinements, judged.length > 0 && { judged });
  return verdicts.find((verdict) => 'refusal' in verdict) ?? { confinement, ask: joinAsks(asksIn(verdicts)) };
}

function judgeFileAccess(policy: Policy, access: FileAccess): Verdict[] {
  const { kind, path } = access;
  if (kind === 'search') return [judgeSearch(policy, path)];
  if (!isChange(access)) return [judgeFile(policy, path, 'read')];
  // An edit that misses shows lines of the file, and a patch can move it to where it may be read.
  const rules = rulesFor(policy, 'Read');
  const read = kind !== 'write' && isRestricted(rules) && judgeFile(policy, path, 'read');
  return [judgeFile(policy, path, 'edit'), ...(read && ('refusal' in read || rules.ask.length > 0) ? [read] : [])];
}

/** The refusal of the first of a tool's deny rules that covers one of the subjects. */
export function denialOf(deny: Rule[], subjects: string[]): { refusal: string } | undefined {
  const rule = deny.find((rule) => orBlank(subjects).some((subject) => matchesSubject(subject)(rule)));
  return rule && deniedBy(rule);
}

/** A call without a subject is still judged, once. */
const orBlank = (subjects: string[] = []): string[] => (subjects.length > 0 ? subjects : ['']);

export const matchesSubject =
  (subject: string) =>
  ({ pattern }: Rule): boolean =>
    pattern === null || matchesText(pattern.toLowerCase(), subject.toLowerCase());

function judgeEffect(policy: Policy, { tool, effect = 'unknown' }: Action, subject: string): Verdict {
  const rules = rulesFor(policy, tool);
  const denial = denialOf(rules.deny, [subject]);
  if (denial) return denial;
  if (policy.whyReadOnly && (effect === 'edit' || effect === 'unknown')) return { refusal: policy.whyReadOnly };
  const why = whyAsk(rules, whyModeAsks(policy, effect), matchesSubject(subject));
  const isDemanded = rules.ask.some(matchesSubject(subject));
  return why ? { ask: { why, rules: [subject ? `${tool}(${literalText(subject)})` : tool], isDemanded } } : {};
}

function whyModeAsks({ mode, isInSwarmMode }: Policy, effect: Effect): string | null {
  if (mode === 'yolo' || effect === 'none') return null;
  if (effect === 'unknown') return 'agentd cannot tell what this tool changes.';
  if (effect === 'workflow') return 'A workflow may start many agents.';
  if (mode === 'auto' || (effect === 'swarm' && isInSwarmMode)) return null;
  return {
    swarm: 'In manual mode a swarm asks, outside swarm mode.',
    web: 'In manual mode the web asks.',
    edit: 'In manual mode every edit asks.',
    external: 'It can change files and run commands in its sandbox without asking, so in manual mode its start asks.',
  }[effect];
}
