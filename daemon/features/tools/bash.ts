import { AgentdError } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { bashTool } from '../../../shared/tools/bash.ts';
import type { ArgumentsOf } from '../../../shared/tools/definition.ts';
import { drawId } from '../../journal/id-index.ts';
import { disarmPlanted } from '../../machine/sandbox/planted.ts';
import { hasSandbox } from '../../machine/sandbox/sandbox.ts';
import { standingOf } from '../../policy/policy.ts';
import { commandOutputPath } from '../../runtime/command-output.ts';
import { type Call, canUseBackground, defineDaemonTool, unavailable } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { watchCommand } from '../conflicts/command-times.ts';

const SANDBOXED = " It runs in a sandbox, where ps and kill miss earlier commands' processes.";

/** Looking for what a command has left takes a scan of all processes, so only a script with a sign of it pays. */
const MAY_LEAVE_RUNNING = /(?<![&|<>])&(?![&>])|\b(?:nohup|setsid|coproc)\b|daemon|detach/;

const found = new WeakMap<Turn['setting'], Promise<boolean>>();

/** Only the description rests on this, so one search of the PATH serves a whole run. Each command is judged afresh. */
function wasSandboxFound(turn: Turn): Promise<boolean> {
  if (turn.agent.record.isolation === 'remote') return hasSandbox(turn);
  const answer = found.get(turn.setting) ?? hasSandbox(turn);
  found.set(turn.setting, answer);
  return answer;
}

export const bash = defineDaemonTool({
  ...bashTool,

  withPaths: (args, change) => (args.cwd ? { ...args, cwd: change(args.cwd) } : args),

  async offer(turn) {
    const isReadOnly = turn.agent.lineage.some(({ history }) => history.type.readOnly);
    const isSandboxed = (isReadOnly || standingOf(turn, 'Bash').mode !== 'yolo') && (await wasSandboxFound(turn));
    const available = {
      run_in_background: canUseBackground(turn),
      outside_sandbox: isSandboxed && !isReadOnly,
    };
    return { description: bashTool.description + (isSandboxed ? SANDBOXED : ''), without: unavailable(available) };
  },

  async watch(args, call) {
    const { turn } = call;
    const watch = await watchCommand(turn);
    if (args.run_in_background || !canUseBackground(turn) || !MAY_LEAVE_RUNNING.test(args.command)) return watch;
    const taskId = drawId('b');
    return {
      ...watch,
      grant: { spare: { taskId, outputPath: commandOutputPath(turn.agent, taskId) } },
      finish({ leftRunning, ...result }) {
        if (leftRunning) startTask(taskId, args, call);
        return result;
      },
    };
  },

  grant(args, call) {
    const { turn } = call;
    turn.hasRunCommands = true;
    if (!args.run_in_background) return {};
    if (!canUseBackground(turn)) {
      throw new AgentdError(
        'refused',
        'You cannot run commands in the background. Call Bash without run_in_background.',
      );
    }
    const id = drawId('b');
    startTask(id, args, call);
    return { taskId: id, outputPath: commandOutputPath(turn.agent, id) };
  },

  after({ turn, index }, { isError }) {
    disarmPlanted(turn);
    if (!isError) return;
    const { agent } = turn;
    const task = [...agent.history.tasks.values()].find(
      (task) => task.background && task.step === agent.record.steps && task.index === index,
    );
    if (task) agent.write({ type: 'command.ended', id: task.id, status: 'it could not be started' });
  },
});

/** What a foreground command left running is a task that is not `background`: nobody asked to hear of its end. */
function startTask(id: string, args: ArgumentsOf<typeof bashTool>, { turn: { agent }, index }: Call): void {
  const description = oneLine(args.description || args.command, 80);
  const background = args.run_in_background === true;
  agent.write({
    type: 'task.started',
    task: { kind: 'command', id, description, background, step: agent.record.steps, index },
  });
}
