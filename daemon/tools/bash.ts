import { AgentdError } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { bashTool } from '../../shared/tools/bash.ts';
import { standingOf } from '../policy/standing.ts';
import { disarmPlanted } from '../sandbox/planted.ts';
import { hasSandbox } from '../sandbox/sandbox.ts';
import { drawId } from '../store/catalog.ts';
import type { Turn } from '../supervisor/turn.ts';
import { commandOutputPath } from '../tasks/command-output.ts';
import { canUseBackground, defineDaemonTool, unavailable } from './tool.ts';

const SANDBOXED =
  " It runs in a sandbox: its /tmp is not the one that file tools see, and ps and kill miss earlier commands' processes.";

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

  async offer(turn) {
    const isReadOnly = turn.agent.lineage.some(({ history }) => history.type.readOnly);
    const isSandboxed = (isReadOnly || standingOf(turn, 'Bash').mode !== 'yolo') && (await wasSandboxFound(turn));
    const available = {
      run_in_background: canUseBackground(turn),
      outside_sandbox: isSandboxed && !isReadOnly,
    };
    return { description: bashTool.description + (isSandboxed ? SANDBOXED : ''), without: unavailable(available) };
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

  after({ turn, index }, { isError }) {
    disarmPlanted(turn);
    if (!isError) return;
    const { agent } = turn;
    const task = [...agent.history.tasks.values()].find(
      (task) => task.step === agent.record.steps && task.index === index,
    );
    if (task) agent.write({ type: 'command.ended', id: task.id, status: 'it could not be started' });
  },
});
