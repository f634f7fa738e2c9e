// The guards in Claude Code's settings: hooks, and deny and ask rules. Nothing that loosens is read.
import { join } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { at, type JsonObject, listOf, objectOf, parseJson, textOf } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { hooksInJson } from './hook-files.ts';
import type { Hooks } from './hooks.ts';
import { parseRule, type Rule } from './rule-syntax.ts';
import { OTHER_NAMES, ourWord, TYPE_ALIASES } from './tool-aliases.ts';

export const PROJECT_CLAUDE_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json'];
export const TO_IGNORE_SETTINGS =
  "To have agentd ignore Claude Code's settings, set claude_settings = false in config.toml.";

/** The user's own, and those that an organisation puts on the machine. */
export const claudeSettingsOf = (userHome: string): string[] => [
  join(userHome, '.claude/settings.json'),
  join(
    process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code',
    'managed-settings.json',
  ),
];

const MAX_RULES = 1000;
const ON_PATHS = ['Read', 'Edit', 'Write', 'NotebookEdit', 'Glob', 'Grep'];
const SANDBOX_LIMITS = ['filesystem.denyRead', 'filesystem.denyWrite', 'network.deniedDomains'];
/** Claude Code can match a rule against a parameter, as in `Agent(model:opus)`. */
const ON_PARAMETER = /^(?:model|isolation|run_in_background|dangerouslyDisableSandbox|timeout):/;

/** The part of a settings file that guards, as JSON. Only this needs trust, since the rest changes all the time. */
export function guardsInSettings(path: string, text: string): string | undefined {
  const settings = parseJson(text.trim() || '{}');
  if (settings === undefined) throw new AgentdError('config', `${path} is not valid JSON.`);
  const keys = ['hooks', 'permissions.deny', 'permissions.ask', ...SANDBOX_LIMITS.map((key) => `sandbox.${key}`)];
  const guards = keys
    .filter((key) => key !== 'hooks' || at(settings, 'disableAllHooks') !== true)
    .map((key) => [key, at(settings, key)] as const)
    .filter(([, value]) => Object.keys(value ?? {}).length > 0);
  return guards.length > 0 ? JSON.stringify(Object.fromEntries(guards), null, 2) : undefined;
}

/** The plugins that are turned on in Claude Code. Their hooks hold here only if they are added here too. */
export const pluginsInSettings = (text: string): string[] =>
  Object.entries(objectOf(at(parseJson(text), 'enabledPlugins'))).flatMap(([id, isOn]) =>
    isOn ? id.replace(/@.*/s, '') : [],
  );

/** Takes what `guardsInSettings` gave. A path in a rule that begins with one slash starts from `base`. */
export function readGuards(source: string, guards: string, base: string): Hooks {
  const { hooks = {}, ...others }: JsonObject = objectOf(parseJson(guards));
  const warnings: string[] = [];
  const unfollowed = Object.keys(others).filter((key) => key.startsWith('sandbox.'));
  const rulesAt = (key: string): string[] => {
    const texts = [others[key] ?? []].flat().map(textOf);
    if (listOf(others[key]).length > MAX_RULES)
      throw new AgentdError('config', `${source}: ${key} has over ${MAX_RULES} rules.`);
    return texts.flatMap((text) => {
      const rule = fromClaudesRule(text, base);
      if (!rule) unfollowed.push(text);
      return rule?.text ?? [];
    });
  };
  const rules = { deny: rulesAt('permissions.deny'), ask: rulesAt('permissions.ask') };
  const note = `${source}: agentd does not follow ${oneLine(unfollowed.join(', '), 300)}. Write rules for that in config.toml.`;
  return { list: hooksInJson(source, hooks, warnings), rules, notes: unfollowed.length > 0 ? [note] : [], warnings };
}

/** A rule in Claude Code's words, in ours. Undefined if we have no such rule. */
export function fromClaudesRule(text: string, base: string): Rule | undefined {
  const rule = parseRule(text);
  if (!rule) return undefined;
  const tool = Object.hasOwn(OTHER_NAMES, rule.tool) ? (OTHER_NAMES[rule.tool] ?? rule.tool) : rule.tool;
  if (rule.pattern === null || rule.pattern === '*') return parseRule(tool);
  if (tool.startsWith('mcp__') || ON_PARAMETER.test(rule.pattern)) return undefined;
  return parseRule(`${tool}(${patternFor(tool, rule.pattern, base)})`);
}

function patternFor(tool: string, pattern: string, base: string): string {
  if (tool === 'FetchURL') return pattern.replace(/^domain:/, '');
  // A plugin's agents and skills have its name in front.
  const name = pattern.replace(/^[\w.-]+:(?!\*$)/, '');
  if (tool === 'Agent') return ourWord(name, Object.keys(TYPE_ALIASES), TYPE_ALIASES) ?? name;
  if (tool === 'Skill') return name;
  if (!ON_PATHS.includes(tool) || !pattern.startsWith('/')) return pattern;
  if (pattern.startsWith('//')) return pattern.slice(1);
  return base === '.' ? `.${pattern}` : join(base, pattern);
}
