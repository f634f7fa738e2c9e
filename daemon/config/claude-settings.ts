// The guards in Claude Code's settings: hooks, and deny and ask rules. Nothing that loosens is read.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { at, isObject, type JsonObject, listOf, objectOf, parseJson, textOf } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { type Anchors, rulesForEntry } from './claude-rules.ts';
import { ownHooksIn } from './hook-files.ts';
import { GUARD_EVENTS, type Hook, type Hooks } from './hooks.ts';

export const PROJECT_CLAUDE_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json'];
export const TO_IGNORE_SETTINGS =
  "To have agentd ignore Claude Code's settings, set claude_settings = false in config.toml.";

const MANAGED = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';
const MAX_ENTRIES = 1000;
const SANDBOX_LIMITS = ['filesystem.denyRead', 'filesystem.denyWrite', 'network.deniedDomains'];
/** A hook on one of these can object, so each run says if one is left out. */
const OBJECTING = [...GUARD_EVENTS, 'PermissionRequest', 'PostToolUse', 'Stop', 'SubagentStop'];

/** The user's own, and those that an organisation puts on the machine. */
export async function claudeSettingsOf(claudeFolder: string): Promise<string[]> {
  const parts = join(MANAGED, 'managed-settings.d');
  const names = (await readdir(parts).catch(() => [])).filter((name) => /^[^.].*\.json$/.test(name));
  return [
    join(claudeFolder, 'settings.json'),
    join(MANAGED, 'managed-settings.json'),
    ...names.map((name) => join(parts, name)),
  ];
}

/** The part of the settings that guards, as JSON. Only this needs trust, since the rest changes all the time. */
export function guardsInSettings(settings: unknown): string | undefined {
  const keys = ['hooks', 'permissions.deny', 'permissions.ask', ...SANDBOX_LIMITS.map((key) => `sandbox.${key}`)];
  const guards = keys
    .filter((key) => key !== 'hooks' || at(settings, 'disableAllHooks') !== true)
    .map((key) => [key, at(settings, key)] as const)
    .filter(([, value]) => Object.keys(value ?? {}).length > 0);
  return guards.length > 0 ? JSON.stringify(Object.fromEntries(guards), null, 2) : undefined;
}

/** The plugins that are turned on in Claude Code. Their hooks hold here only if they are added here too. */
export const pluginsInSettings = (settings: unknown): string[] =>
  Object.entries(objectOf(at(settings, 'enabledPlugins'))).flatMap(([id, isOn]) =>
    isOn ? id.replace(/@.*/s, '') : [],
  );

/** Takes what `guardsInSettings` gave. */
export function readGuards(source: string, guards: string, anchors: Anchors): Hooks {
  const { hooks = {}, ...others }: JsonObject = objectOf(parseJson(guards));
  const unfollowed = Object.keys(others).filter((key) => key.startsWith('sandbox.'));
  const rulesIn = (list: 'deny' | 'ask'): string[] =>
    limited(source, `permissions.${list}`, [others[`permissions.${list}`] ?? []].flat().map(textOf)).flatMap((text) => {
      const rules = rulesForEntry(text, list, anchors);
      if (!rules) unfollowed.push(text);
      return rules ?? [];
    });
  const rules = { deny: rulesIn('deny'), ask: rulesIn('ask') };
  const { list, notes, warnings } = hooksInSettings(source, hooks);
  const note = `${source}: agentd does not follow ${oneLine(unfollowed.join(', '), 300)}. Write rules for that in config.toml.`;
  return { list, rules, notes: [...(unfollowed.length > 0 ? [note] : []), ...notes], warnings };
}

/**
 * Each hook stands or falls by itself. The file was not written for agentd, and to refuse it whole would leave its user a
 * choice between no runs and no guards.
 */
function hooksInSettings(source: string, hooks: unknown): Omit<Hooks, 'rules'> {
  const [list, notes, warnings] = [[] as Hook[], new Set<string>(), new Set<string>()];
  const singles = isObject(hooks) ? Object.entries(hooks).flatMap(singlesOf) : [hooks];
  for (const single of limited(source, 'hooks', singles)) {
    const read = ownHooksIn(source, JSON.stringify(single));
    const canObject = OBJECTING.some((event) => event in objectOf(single));
    list.push(...read.hooks);
    if (read.fault) notes.add(`A hook is not in force. ${read.fault}`);
    for (const warning of read.warnings) (canObject ? notes : warnings).add(warning);
  }
  return { list, notes: [...notes], warnings: [...warnings] };
}

/** The hooks of an event, each as a file of its own. What has another form stays as it is, for the reader to name. */
const singlesOf = ([event, groups]: [string, unknown]): JsonObject[] =>
  Array.isArray(groups)
    ? groups.flatMap((group) =>
        Array.isArray(at(group, 'hooks'))
          ? listOf(group.hooks).map((hook) => ({ [event]: [{ ...group, hooks: [hook] }] }))
          : { [event]: [group] },
      )
    : [{ [event]: groups }];

function limited<Entry>(source: string, key: string, entries: Entry[]): Entry[] {
  if (entries.length > MAX_ENTRIES)
    throw new AgentdError('config', `${source}: ${key} has over ${MAX_ENTRIES} entries.`);
  return entries;
}
