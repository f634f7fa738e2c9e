import { withPluginRoot } from '../../config/sources.ts';
import { runProgram } from '../../machine/program.ts';
import type { Turn } from '../../runtime/turn.ts';
import type { Hook } from './hook.ts';
import { commonFields, type Fields } from './input.ts';
import { type Verdict, verdictOf } from './verdict.ts';

export async function runHook(turn: Turn, hook: Hook, fields: Fields): Promise<Verdict> {
  const { agent, services, setting } = turn;
  const { event, plugin, timeoutMs } = hook;
  const { root } = setting.sources.project;
  // It runs when the turn is over, and its worktree may be gone.
  const isAfterwards = event === 'SessionEnd';
  const cwd = isAfterwards && agent.history.options.worktree ? root : agent.record.cwd;
  // Written out, the path works in single quotes too. One that needs quoting is left to the variable.
  const command = plugin && /^[\w./-]+$/.test(plugin) ? withPluginRoot(hook.command, plugin) : hook.command;
  const ran = await runProgram(services, {
    argv: ['/bin/sh', '-c', command],
    cwd,
    env: {
      ...setting.commandEnv,
      PWD: cwd,
      AGENTD_HOME: services.home,
      AGENTD_AGENT_ID: agent.id,
      AGENTD_PROJECT_DIR: root,
      CLAUDE_PROJECT_DIR: root,
      ...(plugin && { AGENTD_PLUGIN_ROOT: plugin, CLAUDE_PLUGIN_ROOT: plugin }),
      ...(typeof fields.request_id === 'string' && { AGENTD_REQUEST_ID: fields.request_id }),
    },
    input: `${JSON.stringify({ ...commonFields(turn, event), ...fields })}\n`,
    timeoutMs,
    // The others often run what the agent wrote, such as its tests, so to the daemon they are the agent's commands.
    owner: event === 'Notification' ? 'hook' : `${agent.id}.hook`,
    signal: isAfterwards ? undefined : turn.signal,
  });
  return verdictOf(hook, ran, fields);
}
