// Hooks as files declare them: ours in TOML, and Claude Code's in JSON.
import * as z from 'zod';
import { AgentdError } from '../../shared/domain/errors.ts';
import { isObject } from '../../shared/domain/json.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { type Hook, HOOK_EVENTS, hookList } from './hooks.ts';
import { describeIssue, parseToml } from './load.ts';
import { oneOf, table } from './values.ts';

const fileSchema = table({ hooks: hookList });

const handler = z.looseObject({ type: oneOf('command', 'prompt', 'agent', 'http', 'mcp_tool').default('command') });

const groupsSchema = z.record(
  z.string(),
  z.array(
    z.object({ matcher: z.unknown().optional(), hooks: z.array(handler, 'a list of hooks') }, 'an object'),
    'a list of {matcher, hooks}',
  ),
  'an object with a list for each event',
);

export const hooksInToml = async (source: string, text: string): Promise<Hook[]> =>
  check(fileSchema, source, await parseToml(source, text)).hooks.map((hook) => ({ ...hook, source }));

/** Events and types of hook that agentd lacks are reported in `warnings`. */
export function hooksInJson(source: string, json: unknown, warnings: string[]): Hook[] {
  const groups = check(groupsSchema, source, isObject(json) && 'hooks' in json ? json.hooks : json);
  const hooks = Object.entries(groups).flatMap(([event, list]) => {
    if (!HOOK_EVENTS.some((known) => known === event)) {
      warnings.push(`Its hooks on ${oneLine(event, 40)} never run: agentd has no such event.`);
      return [];
    }
    return list.flatMap(({ matcher, hooks }) =>
      hooks.flatMap(({ type, command, timeout }) => {
        if (type === 'command') return { event, matcher: matcher ?? '', command, timeout: atMostAnHour(timeout) };
        warnings.push(`A hook on ${event} never runs: its type is "${type}", and only commands do.`);
        return [];
      }),
    );
  });
  return check(fileSchema, source, { hooks }).hooks.map((hook) => ({ ...hook, source }));
}

/** Many published files give milliseconds by mistake, and their users cannot correct that. */
const atMostAnHour = (seconds: unknown): unknown => (typeof seconds === 'number' ? Math.min(seconds, 3600) : seconds);

function check<Schema extends z.ZodType>(schema: Schema, source: string, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const mistakes = parsed.error.issues.slice(0, 10).map((issue) => `${source}: ${describeIssue(issue).trim()}.`);
  throw new AgentdError('config', mistakes.join('\n'));
}
