import type { SandboxAccess } from '../../shared/domain/workspace.ts';
import type { Grant } from '../../shared/protocol/link.ts';
import type { Rule } from '../config/rule-syntax.ts';
import type { Rules } from './policy.ts';

const REASONS_GIVEN = 4;

/** How a call that may run is confined. */
export interface Confinement extends Pick<Grant, 'env' | 'hidden' | 'judged'> {
  sandbox?: SandboxAccess;
}

/** Why a person has to approve a call. */
export interface Ask {
  why: string;
  /** The allow rules that would settle it. */
  rules: string[];
  /** What a person would rather allow in their place, if that differs. */
  similar?: string[];
  /** An ask rule or a hook demands it, and would do so again despite a saved rule. */
  isDemanded?: boolean;
}

export type Verdict = { refusal: string } | { ask?: Ask; confinement?: Confinement };

export const asksIn = (verdicts: Verdict[]): Ask[] =>
  verdicts.flatMap((verdict) => ('ask' in verdict && verdict.ask) || []);

/** One answer settles them all, so a mild reason must not hide a grave one. */
export function joinAsks(asks: Ask[], firstReasons: string[] = []): Ask | undefined {
  if (asks.length === 0) return undefined;
  const reasons = [...new Set([...firstReasons, ...asks.map(({ why }) => why)])];
  const more = reasons.length > REASONS_GIVEN ? [`And ${reasons.length - REASONS_GIVEN} more.`] : [];
  return {
    why: [...reasons.slice(0, REASONS_GIVEN), ...more].join(' '),
    rules: [...new Set(asks.flatMap(({ rules }) => rules))],
    similar: [...new Set(asks.flatMap(({ rules, similar }) => similar ?? rules))],
    isDemanded: asks.some(({ isDemanded }) => isDemanded),
  };
}

export const deniedBy = (rule: Rule): { refusal: string } => ({
  refusal: `The user's rule ${rule.text} forbids this. Do not look for a way around it: go on without, or report it.`,
});

/**
 * Why one thing that a call touches needs a person, or null. `modeAsks` is the mode's own reason, which rules refine.
 * Deny rules are the caller's to apply, before all else.
 */
export function whyAsk(
  { granted, ask, allow }: Rules,
  modeAsks: string | null,
  matches: (rule: Rule) => boolean,
  allows = matches,
): string | null {
  if (granted.some(allows)) return null;
  const asking = ask.find(matches);
  if (asking) return `The rule ${asking.text} asks.`;
  return allow.some(allows) ? null : modeAsks;
}
