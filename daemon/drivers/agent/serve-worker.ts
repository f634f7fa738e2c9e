import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { checkBuild } from '../../../shared/node/build.ts';
import type { DaemonLink } from '../../../shared/protocol/link.ts';
import type { Handlers } from '../../../shared/protocol/peer.ts';
import { ModelError } from '../../gateway/contract.ts';
import { finalAnswer } from '../../journal/history.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import type { Turn } from '../../runtime/turn.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { trackGroup } from '../../runtime/worker.ts';
import { Calls } from './calls.ts';
import { openConversation } from './instructions.ts';
import { hasNotices, nextNotice, objectionOfPlugins } from './notices.ts';
import { flawOf } from './replies/flaws.ts';
import { noteOnRunningCommands } from './running-commands.ts';
import { replyContextOf, takeStep } from './step.ts';
import type { Toolbox } from './toolbox.ts';

/** What the daemon does for a turn's worker. */
export function serveWorker(turn: Turn, toolbox: Toolbox, onFinished: () => void): Handlers<DaemonLink> {
  const calls = new Calls(turn, toolbox);
  const answerOf = () => finalAnswer(turn.agent.history.messages);
  /** Told once, at the next step. */
  let aboutCommands: { note?: string } | undefined;

  async function warnsAboutCommands(): Promise<boolean> {
    const { history } = turn.agent;
    const hasStepLeft = history.turn.steps < (history.options.maxSteps ?? turn.run.config.limits.maxSteps);
    const note = !aboutCommands && hasStepLeft && (await noteOnRunningCommands(turn, answerOf()?.content ?? ''));
    if (note) aboutCommands = { note };
    return Boolean(note);
  }

  /** True if it has to go on, and an outcome if it has failed after all. */
  async function objectionToAnswer(): Promise<boolean | Outcome> {
    while (!hasNotices(turn) && turn.children.length > 0) await turn.waitFor(nextNotice(turn));
    if (!hasNotices(turn) && (await warnsAboutCommands())) return true;
    return objectionOfPlugins(turn);
  }

  /** A stopped turn is served no more, and a failure here ends this turn and no other. */
  const guarded =
    <Params, Result>(handle: (params: Params) => Result | Promise<Result>) =>
    async (params: Params): Promise<Result> => {
      try {
        turn.signal.throwIfAborted();
        return await handle(params);
      } catch (error) {
        stopIfUpgraded(turn);
        if (!turn.signal.aborted) turn.stop(outcomeOf(turn, error));
        throw new Error('the turn is over');
      }
    };

  const beginCall = guarded(({ index }: { index: number }) => {
    checkBuild();
    return calls.begin(index);
  });
  let firstCall: ReturnType<typeof beginCall> | undefined;

  /** The worker is sure to ask for it next, so it begins as soon as the reply is sent. A runner first has files to send. */
  function beginFirstCall(): void {
    if (turn.processes.remote) return;
    firstCall = new Promise((resolve) => process.nextTick(resolve)).then(() => beginCall({ index: 0 }));
    firstCall.catch(() => {});
  }

  return {
    open: guarded((surroundings) => openConversation(turn, surroundings)),
    step: guarded(async ({ note = aboutCommands?.note }) => {
      turn.firstStep.resolve();
      aboutCommands &&= {};
      const reply = await takeStep(turn, toolbox, note);
      const flaw = flawOf(reply, replyContextOf(turn, toolbox));
      if (reply.calls.length > 0 && !flaw) beginFirstCall();
      return { ...calls.plan(reply), flaw };
    }),
    beginCall: (call) => (call.index === 0 && firstCall) || beginCall(call),
    output: guarded(({ text }) => gateOf(turn).takeOutput(text)),
    endCall: guarded(({ index, result }) => calls.end(index, result)),
    commandEnded: guarded(({ taskId, status }) => turn.agent.write({ type: 'command.ended', id: taskId, status })),

    finish: guarded(async ({ outcome: asked }) => {
      const objection = asked.status === 'completed' && (await objectionToAnswer());
      // Decided in one tick with the stop, so that a message is either heard or refused.
      if (objection === true || (asked.status === 'completed' && !objection && hasNotices(turn))) return false;
      const outcome = objection || asked;
      const isAnswered = outcome.status !== 'completed' || answerOf();
      if (!turn.signal.aborted) onFinished();
      turn.stop(isAnswered ? outcome : failed('no_answer', 'It ended without an answer.'));
      return true;
    }),

    group: (group) => trackGroup(turn, group),
  };
}

function outcomeOf(turn: Turn, error: unknown): Outcome {
  if (error instanceof ModelError) return failed(error.kind === 'quota' ? 'quota' : 'model_error', error.message);
  if (error instanceof AgentdError && error.code === 'config') return failed('model_error', error.message);
  turn.services.log.error({ id: turn.agent.id, err: error }, 'serving a worker failed');
  return failed('crash', `agentd failed while serving it: ${messageOf(error)}`);
}
