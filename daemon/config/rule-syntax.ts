import { parseDestination } from '../../shared/domain/destination.ts';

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

/** The pattern of a `Network` rule: `*`, `*.domain` or a host, with or without a port. */
export function parseHostPattern(pattern: string): { host: string; port?: number } | undefined {
  const [, star = '', name, port] = /^(?:(\*\.)?([^*/@:?#\s]+|\[[\w:.]+])|\*)(?::(\d+))?$/.exec(pattern) ?? [];
  const host = name ? parseDestination(`http://${name}`)?.host : /^\*(?::\d+)?$/.test(pattern) && '*';
  if (!host || Number(port) > 65_535) return undefined;
  return { host: star + host, port: port ? Number(port) : undefined };
}
