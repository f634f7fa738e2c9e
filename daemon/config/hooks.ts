import * as z from 'zod';
import { parseRule, RULE_FORM } from './rule-syntax.ts';
import { duration, oneOf, table, text } from './values.ts';

export const HOOK_EVENTS = [
  'PreToolUse',
  'PostToolUse',
  'UserPromptSubmit',
  'Stop',
  'SessionStart',
  'SessionEnd',
  'SubagentStart',
  'SubagentStop',
  'PreCompact',
  'Notification',
] as const;

/** A hook on one of these is a guard: it is never left out, and it blocks when it reaches no verdict. */
export const GUARD_EVENTS: readonly string[] = ['PreToolUse', 'UserPromptSubmit'];
export const TOOL_EVENTS: readonly string[] = ['PreToolUse', 'PostToolUse'];

const LONGEST_TIMEOUT_MS = 3_600_000;
const MAX_HOOKS = 200;
const MATCHER_FORM = 'names with | between them, such as "Write|Edit", or a regular expression';

const hook = table({
  event: oneOf(...HOOK_EVENTS),
  matcher: z.string(MATCHER_FORM).trim().refine(isMatcher, MATCHER_FORM).default(''),
  command: text('a shell command'),
  args: z.array(z.string('text in quotes'), 'a list of arguments').optional(),
  if: z.string(RULE_FORM).refine(parseRule, RULE_FORM).optional(),
  timeout: duration.refine((ms) => ms <= LONGEST_TIMEOUT_MS, 'at most an hour; a number counts seconds').prefault(60),
  on_failure: oneOf('block', 'allow').optional(),
})
  .refine((hook) => hook.if === undefined || TOOL_EVENTS.includes(hook.event), {
    path: ['if'],
    error: `on ${TOOL_EVENTS.join(' or ')}`,
  })
  .transform(({ timeout, on_failure, ...rest }) => ({ ...rest, timeoutMs: timeout, onFailure: on_failure }));

export const hookList = z
  .array(hook, 'a list of tables, each under [[hooks]]')
  .max(MAX_HOOKS, `at most ${MAX_HOOKS} hooks`)
  .default([]);

export type HookSettings = z.output<typeof hook>;
export type HookEvent = HookSettings['event'];

function isMatcher(matcher: string): boolean {
  try {
    return matcher === '*' || Boolean(new RegExp(matcher));
  } catch {
    return false;
  }
}

export interface Hook extends HookSettings {
  /** The file that declares it. */
  source: string;
  /** The folder of the plugin that brought it. */
  plugin?: string;
  /** The folder of the skill that brought it. */
  skill?: string;
  /** It came with the project, so its scripts need trust too. */
  isProjects?: boolean;
  /** It is in Claude Code's format, and is given that product's names for tools, fields and agent types. */
  isClaudes?: boolean;
  shell?: 'bash';
  /** Of a skill's hook: it runs only once. */
  once?: boolean;
  /** No call waits for it, so it cannot block. If it `wakes`, the model reads its objection. */
  background?: 'quiet' | 'wakes';
}

/** The guards that hold for a whole run. */
export interface Hooks {
  list: Hook[];
  /** From Claude Code's settings. */
  rules: { deny: string[]; ask: string[] };
  /** What each run says of guards that are not in force. */
  notes: string[];
  /** What else is left out. */
  warnings: string[];
}
