export const RULE_FORM = 'a rule such as "Bash(npm test *)", "Edit(src/**)" or "FetchURL"';

export interface Rule {
  text: string;
  tool: string;
  pattern: string | null;
}

export function parseRule(text: string): Rule | undefined {
  const [, tool, pattern] = /^([\w*.-]+)\s*(?:\((.*\S.*)\))?$/s.exec(text.trim()) ?? [];
  return tool ? { text, tool, pattern: pattern?.trim() ?? null } : undefined;
}
