import { type Mode, MODES } from '../../shared/domain/record.ts';
import type { Turn } from '../runtime/turn.ts';
import { isAbout, parseRule, type Rule } from './rules.ts';

/** What a turn may do with one tool. It is worked out at each call, so a child follows its parent at once. */
export interface Standing {
  mode: Mode;
  /** Why it can change nothing, in words for the model. */
  frozen: string | null;
  /** In the order in which they count. `granted` are a person's, for this run, and so come before `ask`. */
  deny: Rule[];
  granted: Rule[];
  ask: Rule[];
  allow: Rule[];
}

export function standingOf(turn: Turn, tool: string): Standing {
  const { lineage } = turn.agent;
  const { permissions } = turn.setting.config;
  const about = (texts: string[]) =>
    texts.flatMap((text) => parseRule(text) ?? []).filter((rule) => isAbout(rule, tool));
  const modes = turn.lineage.map(({ agent }) => agent.record.mode);
  return {
    mode: MODES.find((mode) => modes.includes(mode)) ?? 'manual',
    frozen: whyFrozen(turn),
    deny: about([
      ...permissions.deny,
      ...lineage.flatMap(({ history }) => [...(history.options.deny ?? []), ...history.rules.deny]),
    ]),
    granted: about([
      ...(topOf(turn).agent.history.options.allow ?? []),
      ...lineage.flatMap(({ history }) => history.rules.allow),
    ]),
    ask: about(permissions.ask),
    allow: about(permissions.allow),
  };
}

/** The turn that a person or a program started. */
export const topOf = (turn: Turn): Turn => turn.lineage.at(-1) ?? turn;

export const isUnattended = (turn: Turn): boolean => topOf(turn).agent.history.options.onAsk === 'deny';

function whyFrozen({ agent }: Turn): string | null {
  if (agent.lineage.some(({ history }) => history.type.readOnly))
    return 'You are read-only. Report what should be changed instead.';
  if (agent.record.planMode) return 'In plan mode nothing can be changed. Present your plan with ExitPlanMode first.';
  const isPlanning = agent.lineage.some(({ record }) => record.planMode);
  return isPlanning
    ? 'Your parent is in plan mode, so nothing can be changed. Report what should be changed instead.'
    : null;
}
