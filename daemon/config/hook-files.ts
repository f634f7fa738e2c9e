// Hooks as files declare them: ours in TOML, and Claude Code's in JSON or in front matter.
import * as z from 'zod';
import { AgentdError } from '../../shared/domain/errors.ts';
import { isObject, type JsonObject, textOf } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { GUARD_EVENTS, type Hook, HOOK_EVENTS, type HookEvent, hookList, TOOL_EVENTS } from './hooks.ts';
import { describeIssue, parseToml } from './load.ts';
import { spelledLike } from './tool-aliases.ts';
import { table } from './values.ts';

const fileSchema = table({ hooks: hookList });

const GROUP_KEYS = ['matcher', 'hooks'];
const HANDLER_KEYS = ['type', 'command', 'args', 'if', 'shell', 'timeout', 'once', 'async', 'asyncRewake', 'onFailure'];
/** These only label a hook. */
const LABEL = /^(?:statusMessage|rewakeMessage|rewakeSummary|description|name|id|[_$]?comment|\/\/)$/;
/** What a matcher can meet here, where Claude Code has more. */
const OCCASIONS: Partial<Record<HookEvent, string[]>> = {
  SessionStart: ['startup', 'resume'],
  Notification: ['permission_prompt', 'elicitation_dialog'],
};

const groupList = z.array(
  z.looseObject({ hooks: z.array(z.looseObject({}, 'an object'), 'a list of hooks') }, 'an object'),
  'a list of {matcher, hooks}',
);
const eventsSchema = z.partialRecord(z.enum(HOOK_EVENTS), groupList);

export const hooksInToml = async (source: string, text: string): Promise<Hook[]> =>
  checkedFile(fileSchema, source, await parseToml(source, text)).hooks.map((hook) => ({ ...hook, source }));

/** Throws for a guard that cannot run as it is written. Any other such hook is left out, and named in `warnings`. */
export function hooksInJson(source: string, json: unknown, warnings: string[]): Hook[] {
  const events = checkedFile(eventsSchema, source, knownEvents(source, json, warnings));
  const declared = HOOK_EVENTS.flatMap((event) =>
    (events[event] ?? []).flatMap((group) => group.hooks.map((handler) => ({ event, group, handler }))),
  );
  const usable = declared.filter(({ event, group, handler }) => {
    const why = whyUnsupported(event, group, handler);
    if (why && GUARD_EVENTS.includes(event))
      throw new AgentdError('config', `${source}: a guard on ${event} cannot run: ${why}. Change or remove that hook.`);
    if (why) warnings.push(`${source}: a hook on ${event} never runs: ${why}.`);
    return !why;
  });
  const hooks = usable.map(({ event, group, handler }) => ({
    event,
    // Claude Code has no matcher for prompts, so there the hook sees them all.
    matcher: event === 'UserPromptSubmit' ? '' : (group.matcher ?? ''),
    command: handler.command,
    args: handler.args,
    if: handler.if,
    timeout: atMostAnHour(handler.timeout ?? (event === 'UserPromptSubmit' ? 30 : 600)),
    on_failure: handler.onFailure === 'continue' ? 'allow' : handler.onFailure,
  }));
  return checkedFile(fileSchema, source, { hooks }).hooks.map((hook, index) => {
    const { shell, once, async: isAsync, asyncRewake } = usable[index]?.handler ?? {};
    return {
      ...hook,
      source,
      isClaudes: true,
      shell: shell === 'bash' ? shell : undefined,
      once: once === true,
      background: asyncRewake === true ? 'wakes' : isAsync === true ? 'quiet' : undefined,
    };
  });
}

function knownEvents(source: string, json: unknown, warnings: string[]): JsonObject {
  const events = isObject(json) && 'hooks' in json ? json.hooks : json;
  if (!isObject(events))
    throw new AgentdError('config', `${source}: hooks must be an object with a list for each event.`);
  const known = Object.entries(events).filter(([event]) => {
    const meant = spelledLike(event, [...HOOK_EVENTS]);
    if (meant && meant !== event) throw new AgentdError('config', `${source}: ${event} is no event. Write ${meant}.`);
    if (!meant && !LABEL.test(event))
      warnings.push(`${source}: the hooks on ${oneLine(event, 40)} never run: agentd has no such event.`);
    return meant;
  });
  return Object.fromEntries(known);
}

function whyUnsupported(event: HookEvent, group: JsonObject, handler: JsonObject): string | undefined {
  const { type = 'command', shell = 'bash', command, args } = handler;
  const shown = (value: unknown) => oneLine(JSON.stringify(value), 60);
  if (type !== 'command') return `its type is ${shown(type)}, and agentd runs only "command"`;
  if (shell !== 'bash' && !args) return `its shell is ${shown(shell)}, and agentd has only "bash"`;
  const unknown = [...keysBeyond(group, GROUP_KEYS), ...keysBeyond(handler, HANDLER_KEYS)];
  if (unknown.length > 0) return `agentd does not know its key ${oneLine(unknown.join(', '), 100)}`;
  if (handler.if !== undefined && !TOOL_EVENTS.includes(event))
    return 'it has an "if", and this event has no tool call';
  const condition = textOf(handler.if);
  if (/\)\s*(?:&&|\|\|?|,)\s*\w+\(/.test(condition))
    return 'its "if" holds several rules, and each needs a hook of its own';
  if (!args && String(command).includes('${user_config.'))
    return 'a shell would run the value of ${user_config.KEY}, which belongs in "args"';
  const [occasions, matcher] = [OCCASIONS[event], textOf(group.matcher)];
  if (occasions && /^[\w|, ]+$/.test(matcher) && !occasions.some((occasion) => matcher.includes(occasion)))
    return `its matcher is ${shown(matcher)}, and agentd has only ${occasions.join(' and ')}`;
  return undefined;
}

const keysBeyond = (object: JsonObject, known: string[]): string[] =>
  Object.keys(object).filter((key) => !known.includes(key) && !LABEL.test(key));

/** Many published files give milliseconds by mistake, and their users cannot correct that. */
const atMostAnHour = (seconds: unknown): unknown => (typeof seconds === 'number' ? Math.min(seconds, 3600) : seconds);

export function checkedFile<Schema extends z.ZodType>(
  schema: Schema,
  source: string,
  value: unknown,
): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const mistakes = parsed.error.issues.slice(0, 10).map((issue) => `${source}: ${describeIssue(issue).trim()}.`);
  throw new AgentdError('config', mistakes.join('\n'));
}

/** The hooks of an agent file or a skill, with no exception: `fault` says why it cannot be used. */
export function ownHooksIn(source: string, declared: string): { hooks: Hook[]; warnings: string[]; fault?: string } {
  const warnings: string[] = [];
  try {
    return { hooks: hooksInJson(source, JSON.parse(declared), warnings), warnings };
  } catch (error) {
    if (!(error instanceof AgentdError)) throw error;
    return { hooks: [], warnings, fault: error.message };
  }
}

/** What `agentd types` and `agentd skills` say of them. */
export function ownHookWarnings(source: string, declared: string): string[] {
  const { warnings, fault } = ownHooksIn(source, declared);
  return fault ? [`It cannot be used. ${fault}`] : warnings;
}
