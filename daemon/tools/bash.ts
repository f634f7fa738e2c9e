import { AgentdError } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { bashTool } from '../../shared/tools/bash.ts';
import { drawId } from '../store/catalog.ts';
import { commandOutputPath } from '../tasks/command-output.ts';
import { canUseBackground, defineDaemonTool, unavailable } from './tool.ts';

export const bash = defineDaemonTool({
  ...bashTool,

  offer(turn) {
    const { type, options } = turn.agent.history;
    const available = {
      run_in_background: canUseBackground(turn),
      outside_sandbox: !type.readOnly && options.mode !== 'yolo',
    };
    return { without: unavailable(available) };
  },

  grant({ command, description, run_in_background }, { turn, index }) {
    const { agent } = turn;
    turn.hasRunCommands = true;
    if (!run_in_background) return {};
    if (!canUseBackground(turn)) {
      throw new AgentdError(
        'refused',
        'You cannot run commands in the background. Call Bash without run_in_background.',
      );
    }
    const id = drawId('b');
    const task = {
      id,
      description: oneLine(description || command, 80),
      background: true,
      step: agent.record.steps,
      index,
    };
    agent.write({ type: 'task.started', task: { kind: 'command', ...task } });
    return { taskId: id, outputPath: commandOutputPath(agent, id) };
  },

  after({ turn: { agent }, index }, { isError }) {
    if (!isError) return;
    const task = [...agent.history.tasks.values()].find(
      (task) => task.step === agent.record.steps && task.index === index,
    );
    if (task) agent.write({ type: 'command.ended', id: task.id, status: 'it could not be started' });
  },
});
