// A shell node's turn: one command of a workflow, which takes the same way as an agent's `Bash` call.
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { oneLine, tail } from '../../../shared/domain/truncate.ts';
import { outputPath } from '../../../shared/node/home.ts';
import { describeStorageError } from '../../journal/full-disk.ts';
import { type OwnResult, runCommand } from '../../runtime/own-command.ts';
import { streamsOf } from '../../runtime/shell-output.ts';
import { endWith } from '../../runtime/supervise.ts';
import type { Driver, Turn } from '../../runtime/turn.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { attachIdleWorker } from '../../runtime/worker.ts';

const SHOWN_CHARS = 200;

export const shellDriver: Driver = {
  // Its own `timeoutMs` option is for the command alone, whose end at that time is a result like any other.
  timeoutMs: () => Infinity,

  async run(turn) {
    const { outcome, output } = await work(turn).then(
      (result) => ({ outcome: outcomeOf(result), output: result.output }),
      (error) => ({ outcome: failureOf(turn, error), output: null }),
    );
    await endWith(turn, outcome);
    return output;
  },

  recover: async () => null,

  report: async (_registry, { result, error }, reader) => tail(result ?? error ?? '', reader.resultChars),
};

async function work(turn: Turn): Promise<OwnResult> {
  const { agent } = turn;
  const { shell, options } = agent.history;
  if (!shell) throw new Error('it has no command');
  await turn.heldUp('queued', null, prepare(turn));
  const show = () => turn.show('tool', `Bash ${oneLine(shell.script, SHOWN_CHARS)}`);
  show();
  const result = await runCommand(turn, {
    ...shell,
    timeoutMs: options.timeoutMs,
    outputPath: outputPath(agent.record.dir, 'output.log'),
    streams: streamsOf(agent),
    // Its worktree's set-up may have been shown meanwhile.
    beforeStart: () => recordStart(turn).then(show),
  });
  if (result.exit) agent.write({ type: 'shell.ended', code: result.exit.code });
  return result;
}

async function prepare(turn: Turn): Promise<void> {
  await turn.takeSlot();
  for (const plugin of turn.plugins) await plugin.enter?.();
  await attachIdleWorker(turn);
}

/** On the disk before the command runs, so that no crash can hide that it may have had an effect. */
async function recordStart(turn: Turn): Promise<void> {
  await turn.mayProceed();
  turn.agent.write({ type: 'shell.started' });
  await turn.agent.sync().catch((error) => turn.stop(failed('storage', describeStorageError(error))));
}

function outcomeOf({ passed, exit, output }: OwnResult): Outcome {
  if (!exit) return failed('command', output);
  return passed ? { status: 'completed' } : failed('command', `Its command ended: ${exit.status}.`);
}

function failureOf(turn: Turn, error: unknown): Outcome {
  stopIfUpgraded(turn);
  if (turn.outcome) return turn.outcome;
  if (error instanceof AgentdError) return failed('command', error.message);
  turn.services.log.error({ id: turn.agent.id, err: error }, 'a command could not be run');
  return failed('crash', `agentd failed while running it: ${messageOf(error)}`);
}
