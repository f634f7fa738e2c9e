import type { Grant } from '../../shared/protocol/link.ts';
import type { Standing } from './policy.ts';
import type { Rule } from './rules.ts';

const REASONS_GIVEN = 4;

/** How a call that may run is confined. */
export type Confinement = Pick<Grant, 'sandbox' | 'env' | 'hidden'>;

export interface Doubt {
  why: string;
  /** The allow rules that would settle it. */
  rules: string[];
}

/** With a doubt, the call runs only if a person approves. */
export type Verdict = { refusal: string } | { doubt?: Doubt; confinement?: Confinement };

/** One answer settles them all, so a mild reason must not hide a grave one. */
export function oneDoubt(doubts: Doubt[], firstReasons: string[] = []): Doubt | undefined {
  if (doubts.length === 0) return undefined;
  const reasons = [...new Set([...firstReasons, ...doubts.map(({ why }) => why)])];
  const more = reasons.length > REASONS_GIVEN ? [`And ${reasons.length - REASONS_GIVEN} more.`] : [];
  return {
    why: [...reasons.slice(0, REASONS_GIVEN), ...more].join(' '),
    rules: [...new Set(doubts.flatMap(({ rules }) => rules))],
  };
}

export const deniedBy = (rule: Rule): Verdict => ({
  refusal: `The user's rule ${rule.text} forbids this. Do not look for a way around it: go on without, or report it.`,
});

/**
 * Why one thing that a call touches needs a person, or null. `modeAsks` is the mode's own reason, which rules refine.
 * Deny rules are the caller's to apply, before all else.
 */
export function whyAsk(
  { granted, ask, allow }: Standing,
  modeAsks: string | null,
  matches: (rule: Rule) => boolean,
  allows = matches,
): string | null {
  if (granted.some(allows)) return null;
  const asking = ask.find(matches);
  if (asking) return `The rule ${asking.text} asks.`;
  return allow.some(allows) ? null : modeAsks;
}
