// Claude Code's permission rules, in our words.
import { join } from 'node:path';
import { literalPath } from '../../shared/node/paths.ts';
import { parseRule, type Rule } from './rule-syntax.ts';
import { OTHER_NAMES, ourWord, TYPE_ALIASES } from './tool-aliases.ts';

/** To us, a rule on one of these is a rule on all tools of its kind. In Claude Code, its name alone bars only itself. */
const SINGLE_TOOLS = ['Write', 'NotebookEdit', 'Glob', 'Grep'];
const ON_PATHS = ['Read', 'Edit', ...SINGLE_TOOLS];
/** Claude Code can match a rule against a parameter, as in `Agent(model:opus)`. */
const ON_PARAMETER = /^(?:model|isolation|run_in_background|dangerouslyDisableSandbox|timeout):/;

/** Where the paths in a settings file start. */
export interface Anchors {
  /** For a path that begins with one slash. */
  base: string;
  /** For a relative path. Each of them counts. */
  folders: string[];
}

/** Undefined if we have no such rule. */
export function fromClaudesRule(text: string, base: string): Rule | undefined {
  const rule = parseRule(text);
  if (!rule) return undefined;
  const tool = Object.hasOwn(OTHER_NAMES, rule.tool) ? (OTHER_NAMES[rule.tool] ?? rule.tool) : rule.tool;
  if (rule.pattern === null || rule.pattern === '*') return parseRule(tool);
  if (tool.startsWith('mcp__') || ON_PARAMETER.test(rule.pattern)) return undefined;
  return parseRule(`${tool}(${patternFor(tool, rule.pattern, base)})`);
}

function patternFor(tool: string, pattern: string, base: string): string {
  if (tool === 'FetchURL') return pattern.replace(/^domain:|\.$/g, '');
  // A plugin's agents and skills have its name in front.
  const name = pattern.replace(/^[\w.-]+:(?!\*$)/, '');
  if (tool === 'Agent') return ourWord(name, Object.keys(TYPE_ALIASES), TYPE_ALIASES) ?? name;
  if (tool === 'Skill') return name;
  if (!ON_PATHS.includes(tool) || !pattern.startsWith('/')) return pattern;
  if (pattern.startsWith('//')) return pattern.slice(1);
  return base === '.' ? `.${pattern}` : join(literalPath(base), pattern);
}

/** The rules that together cover what an entry of `permissions.deny` or `permissions.ask` does. */
export function rulesForEntry(text: string, list: 'deny' | 'ask', { base, folders }: Anchors): string[] | undefined {
  const [theirs, ours] = [parseRule(text), fromClaudesRule(text, base)];
  if (!theirs || !ours) return undefined;
  const { tool, pattern } = ours;
  if (!ON_PATHS.includes(tool)) return [ours.text];
  // Whoever turns off `MultiEdit` or `LS` still wants `Edit` and `Glob`.
  if (pattern === null) return theirs.tool === tool ? [tool] : [];
  const isAnchored = /^(?:\/|~(?:\/|$))/.test(theirs.pattern ?? '');
  const atAnyDepth = /^(?!\.\.?\/|\*\*)[^/]+(?:\/|\/\*\*)?$/.test(pattern);
  const below = atAnyDepth ? `**/${pattern}` : pattern.replace(/^\.\//, '');
  const patterns = isAnchored ? [pattern] : folders.map((folder) => `${literalPath(folder)}/${below}`);
  const tools = tool === 'Read' && list === 'deny' ? ['Read', 'Edit'] : [tool];
  return tools.flatMap((name) => patterns.map((path) => `${name}(${path})`));
}

/** Those of the rules that bear on a call of this tool. */
export const rulesBearingOn = (rules: string[], tool?: string): string[] =>
  rules.filter((rule) => rule === tool || !SINGLE_TOOLS.includes(rule));
