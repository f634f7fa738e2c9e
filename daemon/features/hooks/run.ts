import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { resolved } from '../../../shared/node/paths.ts';
import { isInWorktrees } from '../../../shared/node/work-folders.ts';
import type { Hook } from '../../config/hooks.ts';
import { pluginDataPath } from '../../config/placeholders.ts';
import { runProgram } from '../../machine/program.ts';
import { maskerOf } from '../../runtime/secrets.ts';
import type { AgentContext } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';
import { watchCommand } from '../conflicts/command-times.ts';
import { askerOf, copyDependencies } from '../dependencies/copy.ts';
import { scriptsOf } from '../scripts/named.ts';
import { whyNotRun } from '../scripts/watch.ts';
import { asClaudes } from './claude-names.ts';
import { commandOf } from './command.ts';
import { commonFields, type Fields } from './input.ts';
import { type HookVerdict, notStarted, titleOf, verdictOf } from './verdict.ts';

type HookContext = AgentContext & { signal: AbortSignal };

/** Side by side. */
export async function runHooks(context: HookContext, hooks: Hook[], fields: Fields): Promise<HookVerdict[]> {
  // What a formatter changes is the agent's own doing, and no conflict.
  const mayFormat = hooks.some(({ event }) => event !== 'Notification' && event !== 'SessionEnd');
  const watch = mayFormat ? watchCommand(context) : undefined;
  const run = (hook: Hook) => runHook(context, hook, fields).catch((error) => notStarted(hook, messageOf(error)));
  return Promise.all(hooks.map(run)).finally(() => watch?.release());
}

async function runHook(context: HookContext, hook: Hook, fields: Fields): Promise<HookVerdict> {
  const { agent, services, run, signal } = context;
  const { event, plugin, timeoutMs, isProjects } = hook;
  const { root } = run.sources.project;
  // It runs when the turn is over, and its worktree may be gone.
  const isAfterwards = event === 'SessionEnd';
  const cwd = isAfterwards && agent.history.options.worktree ? root : agent.record.cwd;
  const command = commandOf(run, hook, cwd);
  const workspace = isAfterwards ? root : workspaceOf(context);
  const isInWorktree = workspace !== root && isInWorktrees(services.home, workspace);
  // It runs outside the sandbox, where no overlay is.
  if (isInWorktree && event !== 'Notification' && agent.record.isolation !== 'remote')
    await copyDependencies(askerOf(services, run.env, signal), workspace);
  const scripts = [...(await scriptsOf(command)), ...(isProjects ? [] : [resolved(hook.source)])];
  if (plugin) await mkdir(pluginDataPath(plugin), { recursive: true });
  const refusal = await whyNotRun(run.sources, scripts, { isProjects, worktree: isInWorktree ? workspace : undefined });
  if (refusal) return notStarted(hook, refusal);

  const ours = { ...commonFields(agent, event), ...fields };
  const input = hook.isClaudes ? asClaudes(run, agent.history.type, ours) : ours;
  const envFile = event === 'SessionStart' && join(agent.record.dir, `.env-${randomUUID()}`);
  const ran = await runProgram(services, {
    ...command,
    env: {
      ...command.env,
      AGENTD_HOME: services.home,
      AGENTD_AGENT_ID: agent.id,
      CLAUDE_SESSION_ID: agent.record.sessionId,
      ...(envFile && { CLAUDE_ENV_FILE: envFile }),
      ...(typeof fields.request_id === 'string' && { AGENTD_REQUEST_ID: fields.request_id }),
    },
    input: `${JSON.stringify(input)}\n`,
    timeoutMs,
    // The others often run what the agent wrote, such as its tests, so to the daemon they are the agent's commands.
    owner: event === 'Notification' ? 'hook' : `${agent.id}.hook`,
    signal: isAfterwards ? undefined : signal,
  });
  const { mask } = ran.stdout || ran.stderr ? await maskerOf(context) : run.secrets.masker;
  const verdict = verdictOf(hook, ran, input, mask);
  const unset = envFile && (await noteOnEnvFile(hook, envFile));
  return unset ? { ...verdict, forPerson: [verdict.forPerson, unset].filter(Boolean).join(' ') } : verdict;
}

/** Claude Code runs that file before each command. Here it only shows what the hook expected. */
async function noteOnEnvFile(hook: Hook, path: string): Promise<string | undefined> {
  const text = await readFile(path, 'utf8').catch(() => '');
  await rm(path, { force: true });
  if (!text.trim()) return undefined;
  const names = [...text.matchAll(/^(?:export |declare -x )?(\w+)=/gm)].map(([, name]) => name);
  const what = oneLine(names.join(', '), 200) || 'commands';
  return `${titleOf(hook)} wrote ${what} to CLAUDE_ENV_FILE, which agentd does not apply. Export what commands need before you run.`;
}
