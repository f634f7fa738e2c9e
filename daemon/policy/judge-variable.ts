import type { Rule } from '../config/rule-syntax.ts';
import type { Rules } from './policy.ts';
import { ENV, matchesText, rulesAbout } from './rules.ts';

export interface VariableRules {
  /** What the rules say of a variable, if anything. */
  ruleOn(this: void, name: string): 'pass' | 'deny' | undefined;
  /** The variables that a deny rule names outright. */
  denied: string[];
}

/** Nobody is asked about a variable, so an ask rule withholds it until a person passes it for the run. */
export function judgeVariables(rules: Rules<string>): VariableRules {
  // A rule on every tool, `*`, was not written with variables in mind.
  const about = (texts: string[]) => rulesAbout(texts, ENV).filter(({ tool }) => !tool.includes('*'));
  const [deny, granted, ask, allow] = [about(rules.deny), about(rules.granted), about(rules.ask), about(rules.allow)];
  return {
    ruleOn(name) {
      const matches = ({ pattern }: Rule) => pattern === null || matchesText(pattern, name);
      if (deny.some(matches)) return 'deny';
      if (granted.some(matches)) return 'pass';
      return ask.some(matches) ? 'deny' : allow.some(matches) ? 'pass' : undefined;
    },
    denied: deny.flatMap(({ pattern }) => pattern ?? []),
  };
}
