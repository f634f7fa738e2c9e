import { AgentdError } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { bashTool } from '../../../shared/tools/bash.ts';
import { drawId } from '../../journal/id-index.ts';
import { modeOf } from '../../runtime/permissions.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import { TurnSandbox } from '../../runtime/sandbox.ts';
import { commandOutputPath } from '../../runtime/tasks.ts';
import { canUseBackground, defineDaemonTool, unavailable } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';

const SANDBOXED = " It runs in a sandbox, where ps and kill miss earlier commands' processes.";

/** Looking for what a command has left takes a scan of all processes, so only a script with a sign of it pays. */
const MAY_LEAVE_RUNNING = /(?<![&|<>])&(?![&>])|\b(?:nohup|setsid|coproc)\b|daemon|detach/;

const found = new WeakMap<RunContext, Promise<boolean>>();

/** Only the description rests on this, so one search of the PATH serves a whole run. Each command is judged afresh. */
function wasSandboxFound(turn: Turn): Promise<boolean> {
  const look = () => new TurnSandbox(turn).isAvailable();
  if (turn.agent.record.isolation === 'remote') return look();
  const answer = found.get(turn.run) ?? look();
  found.set(turn.run, answer);
  return answer;
}

export const bash = defineDaemonTool({
  ...bashTool,
  startsProcesses: true,

  async offer(turn) {
    const { isReadOnly } = turn.agent;
    const isSandboxed = (isReadOnly || modeOf(turn.agent) !== 'yolo') && (await wasSandboxFound(turn));
    const available = { run_in_background: canUseBackground(turn), outside_sandbox: isSandboxed && !isReadOnly };
    return { description: bashTool.description + (isSandboxed ? SANDBOXED : ''), without: unavailable(available) };
  },

  prepare(args, { turn, index }) {
    const { agent } = turn;
    const background = args.run_in_background === true;
    if (background && !canUseBackground(turn)) {
      throw new AgentdError(
        'refused',
        'You cannot run commands in the background. Call Bash without run_in_background.',
      );
    }
    if (!background && !(canUseBackground(turn) && MAY_LEAVE_RUNNING.test(args.command))) return undefined;

    const id = drawId('command');
    const output = { taskId: id, outputPath: commandOutputPath(agent, id) };
    const description = oneLine(args.description || args.command, 80);
    const startTask = () =>
      agent.write({
        type: 'task.started',
        task: { kind: 'command', id, description, background, step: agent.record.steps, index },
      });
    if (background) startTask();
    return {
      // What a foreground command leaves running becomes a task too, though nobody asked to hear of its end.
      grant: background ? output : { spare: output },
      finish({ leftRunning, ...result }) {
        if (leftRunning) startTask();
        if (background && result.isError) agent.write({ type: 'command.ended', id, status: 'it could not be started' });
        return result;
      },
    };
  },
});
