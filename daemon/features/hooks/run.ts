import { runInNewContext } from 'node:vm';
import type { Hook, HookEvent } from '../../config/hooks.ts';
import { withPluginRoot } from '../../config/sources.ts';
import { OTHER_NAMES } from '../../config/tool-aliases.ts';
import { runProgram } from '../../machine/program.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import type { AgentContext } from '../../runtime/turn.ts';
import { watchCommand } from '../conflicts/command-times.ts';
import { commonFields, type Fields } from './input.ts';
import { type HookVerdict, verdictOf } from './verdict.ts';

const MATCH_TIMEOUT_MS = 250;
const OUR_NAMES = new Map(Object.entries(OTHER_NAMES));

type HookContext = AgentContext & { signal: AbortSignal };

/** The hooks on an event that match any of the subjects. A command that is declared twice counts once. */
export function hooksOn({ hooks }: RunContext, event: HookEvent, ...subjects: string[]): Hook[] {
  const matching = hooks.list.filter((hook) => hook.event === event && subjects.some((one) => matches(hook, one)));
  const keyOf = ({ plugin, onFailure, command }: Hook) => [plugin, onFailure, command].join('\0');
  return [...new Map(matching.map((hook) => [keyOf(hook), hook])).values()];
}

/** Side by side. */
export async function runHooks(context: HookContext, hooks: Hook[], fields: Fields): Promise<HookVerdict[]> {
  // What a formatter changes is the agent's own doing, and no conflict.
  const mayFormat = hooks.some(({ event }) => event !== 'Notification' && event !== 'SessionEnd');
  const watch = mayFormat ? await watchCommand(context) : undefined;
  return Promise.all(hooks.map((hook) => runHook(context, hook, fields))).finally(() => watch?.release());
}

async function runHook(
  { agent, services, run, signal }: HookContext,
  hook: Hook,
  fields: Fields,
): Promise<HookVerdict> {
  const { event, plugin, timeoutMs } = hook;
  const { root } = run.sources.project;
  // It runs when the turn is over, and its worktree may be gone.
  const isAfterwards = event === 'SessionEnd';
  const cwd = isAfterwards && agent.history.options.worktree ? root : agent.record.cwd;
  // Written out, the path works in single quotes too. One that needs quoting is left to the variable.
  const command = plugin && /^[\w./-]+$/.test(plugin) ? withPluginRoot(hook.command, plugin) : hook.command;
  const ran = await runProgram(services, {
    argv: ['/bin/sh', '-c', command],
    cwd,
    env: {
      ...run.commandEnv,
      PWD: cwd,
      AGENTD_HOME: services.home,
      AGENTD_AGENT_ID: agent.id,
      AGENTD_PROJECT_DIR: root,
      CLAUDE_PROJECT_DIR: root,
      ...(plugin && { AGENTD_PLUGIN_ROOT: plugin, CLAUDE_PLUGIN_ROOT: plugin }),
      ...(typeof fields.request_id === 'string' && { AGENTD_REQUEST_ID: fields.request_id }),
    },
    input: `${JSON.stringify({ ...commonFields(agent, event), ...fields })}\n`,
    timeoutMs,
    // The others often run what the agent wrote, such as its tests, so to the daemon they are the agent's commands.
    owner: event === 'Notification' ? 'hook' : `${agent.id}.hook`,
    signal: isAfterwards ? undefined : signal,
  });
  return verdictOf(hook, ran, fields);
}

/** Plain names match whole, so that `Write` is not `TodoWrite`. */
function matches({ matcher, event }: Hook, subject: string): boolean {
  if (matcher === '' || matcher === '*' || event === 'Stop') return true;
  if (event !== 'UserPromptSubmit' && /^[\w|, -]+$/.test(matcher) && !matcher.includes('mcp__')) {
    const names = matcher.split(/[|, ]+/).flatMap((name) => [name, OUR_NAMES.get(name)]);
    return names.some((name) => name?.toLowerCase() === subject.toLowerCase());
  }
  try {
    return runInNewContext('new RegExp(matcher).test(subject)', { matcher, subject }, { timeout: MATCH_TIMEOUT_MS });
  } catch {
    // It backtracks without end. A guard had better run once too often.
    return true;
  }
}
