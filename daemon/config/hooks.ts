import * as z from 'zod';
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

const LONGEST_TIMEOUT_MS = 3_600_000;
const MAX_HOOKS = 200;
const MATCHER_FORM = 'names with | between them, such as "Write|Edit", or a regular expression';

const hook = table({
  event: oneOf(...HOOK_EVENTS),
  matcher: z.string(MATCHER_FORM).trim().refine(isMatcher, MATCHER_FORM).default(''),
  command: text('a shell command'),
  timeout: duration.refine((ms) => ms <= LONGEST_TIMEOUT_MS, 'at most an hour; a number counts seconds').prefault(60),
  on_failure: oneOf('block', 'allow').optional(),
}).transform(({ timeout, on_failure, ...rest }) => ({ ...rest, timeoutMs: timeout, onFailure: on_failure }));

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
}
