import { AgentdError, messageOf } from '../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../shared/domain/record.ts';
import type { DaemonLink } from '../../shared/protocol/link.ts';
import type { Handlers } from '../../shared/protocol/peer.ts';
import { Calls } from '../conversation/calls.ts';
import { flawOf } from '../conversation/flaws.ts';
import { openConversation } from '../conversation/opening.ts';
import { takeStep } from '../conversation/step.ts';
import { ModelError } from '../gateway/contract.ts';
import { finalAnswer } from '../registry/history.ts';
import { hasNews, nextNews } from '../tasks/news.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import { refreeze } from './pause.ts';
import type { Turn } from './turn.ts';

/** What the daemon does for a turn's worker. */
export function serveLink(turn: Turn, toolbox: Toolbox, onFinished: () => void): Handlers<DaemonLink> {
  const calls = new Calls(turn, toolbox);

  /** A stopped turn is served no more, and a failure here ends this turn and no other. */
  const guarded =
    <Params, Result>(handle: (params: Params) => Result | Promise<Result>) =>
    async (params: Params): Promise<Result> => {
      try {
        turn.signal.throwIfAborted();
        return await handle(params);
      } catch (error) {
        if (!turn.signal.aborted) turn.stop(outcomeOf(turn, error));
        throw new Error('the turn is over');
      }
    };

  return {
    open: guarded((surroundings) => openConversation(turn, surroundings)),
    step: guarded(async ({ note }) => {
      turn.firstStep.resolve();
      const reply = await takeStep(turn, toolbox.offered, turn.hooks ? await turn.hooks.noteForStep(note) : note);
      return { ...calls.plan(reply), flaw: flawOf(reply) };
    }),
    beginCall: guarded(({ index }) => calls.begin(index)),
    endCall: guarded(({ index, result }) => calls.end(index, result)),
    commandEnded: guarded(({ taskId, status }) => turn.agent.write({ type: 'command.ended', id: taskId, status })),

    finish: guarded(async ({ outcome }) => {
      if (outcome.status === 'completed') {
        while (!hasNews(turn) && turn.children.length > 0) await turn.waitFor(nextNews(turn));
        if (turn.hooks && !hasNews(turn) && (await turn.hooks.sendsBack())) return false;
        // Decided in one tick with the stop, so that a message is either heard or refused.
        if (hasNews(turn)) return false;
      }
      const isAnswered = outcome.status !== 'completed' || finalAnswer(turn.agent.history.messages);
      if (!turn.signal.aborted) onFinished();
      turn.stop(isAnswered ? outcome : failed('invalid_result', 'It ended without an answer.'));
      return true;
    }),

    group({ id, alive }) {
      if (!alive) return void turn.processes.groups.delete(id);
      turn.processes.groups.add(id);
      return refreeze(turn);
    },
  };
}

function outcomeOf(turn: Turn, error: unknown): Outcome {
  if (error instanceof ModelError) return failed(error.kind === 'quota' ? 'quota' : 'model_error', error.message);
  if (error instanceof AgentdError && error.code === 'config') return failed('model_error', error.message);
  turn.services.log.error({ id: turn.agent.id, err: error }, 'serving a worker failed');
  return failed('crash', `agentd failed while serving it: ${messageOf(error)}`);
}
