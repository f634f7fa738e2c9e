// The prompts of one turn: the task, and then whatever a person, a check or a hook has to say to the answer.
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import type { AgentEvent } from '../../../shared/domain/events.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { CheckedAnswer } from '../../../shared/protocol/link.ts';
import { finalAnswer } from '../../journal/history.ts';
import { roomInTurn } from '../../runtime/model.ts';
import type { Turn } from '../../runtime/turn.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { deliverNotices, hasNotices, objectionOfPlugins } from '../agent/notices.ts';
import { Confinement } from './confinement.ts';
import { Failure } from './failure.ts';
import { openingOf, unanswered } from './prompt.ts';
import { Session } from './session.ts';
import { Transcript } from './transcript.ts';

const TRIES_FOR_AN_ANSWER = 2;
const NO_ANSWER = 'You stopped without an answer. Go on with your task, and end with a report.';

const STOP_REASONS: Record<string, Outcome> = {
  max_tokens: failed('no_answer', 'Its model reached its limit on tokens.'),
  max_turn_requests: failed('max_steps', 'It reached its own limit on requests.'),
  refusal: failed('no_answer', 'Its model refused to go on.'),
};

export class Conversation {
  /** It has ended the turn itself, so no command is left half done. */
  hasFinished = false;
  readonly #turn: Turn;
  readonly #transcript: Transcript;
  readonly #confinement: Confinement;
  #session: Session | undefined;

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#transcript = new Transcript(turn, () => this.#afterStep());
    this.#confinement = new Confinement(turn, (time) => this.#transcript.wasAtWork(time));
  }

  /** Stops the turn, unless something else does first. */
  async run(): Promise<void> {
    const turn = this.#turn;
    const onEvent = ({ type }: AgentEvent) => {
      if (type === 'status') this.#confinement.stopIfTightened();
    };
    const { lineage } = turn.agent;
    for (const node of lineage) node.on('event', onEvent);
    turn.signal.addEventListener('abort', () => lineage.forEach((node) => node.off('event', onEvent)));
    try {
      await this.#converse();
    } catch (error) {
      stopIfUpgraded(turn);
      if (!turn.signal.aborted) turn.stop(this.#outcomeOf(error));
    }
  }

  /** Lets the program save its session. */
  async close(): Promise<void> {
    await this.#session?.close();
  }

  /** Once its processes are gone. */
  drop(): void {
    this.#session?.drop();
  }

  async #converse(): Promise<void> {
    const turn = this.#turn;
    let note: string | undefined;
    let [silences, hasAskedAgain] = [0, false];
    for (;;) {
      const ending = await this.#ask(note);
      const answer = finalAnswer(turn.agent.history.messages);
      note = undefined;
      if (ending) return this.#finish(ending);
      if (hasNotices(turn)) continue;
      silences = answer ? 0 : silences + 1;
      if (silences >= TRIES_FOR_AN_ANSWER)
        throw new Failure('no_answer', 'ended without an answer. Its provider may have refused it.');
      if (!answer) {
        note = NO_ANSWER;
        continue;
      }
      const { outcome, objection } = await this.#check(answer.content);
      if (objection && hasAskedAgain) return this.#finish(outcome);
      [note, hasAskedAgain] = [objection, Boolean(objection)];
      const verdict = objection ? true : await objectionOfPlugins(turn);
      // Decided in one tick with the stop, so that a message is either heard or refused.
      if (verdict !== true && (verdict || !hasNotices(turn))) return this.#finish(verdict || outcome);
    }
  }

  /** Gives it all that it has yet to hear, and waits until it stops. Resolves to an outcome if it cannot go on. */
  async #ask(ownNote: string | undefined): Promise<Outcome | undefined> {
    const turn = this.#turn;
    const { history } = turn.agent;
    const notes = [ownNote];
    for (const plugin of turn.plugins) notes.push(await plugin.beforeStep?.());
    await turn.mayProceed();
    const note = notes.filter(Boolean).join('\n\n');
    // A crash came between its answer and its end, so that answer is not paid for twice.
    if (!note && !hasNotices(turn) && history.notes.length === 0 && finalAnswer(history.messages)) return undefined;

    const launch = await this.#confinement.begin();
    const isFirst = !this.#session;
    const session = (this.#session ??= new Session(turn, launch, this.#transcript));
    const isNew = isFirst && (await session.open());
    turn.firstStep.resolve();
    await turn.mayProceed();
    const opening = isNew ? openingOf(turn) : [];
    await deliverNotices(turn, roomInTurn(turn), note);
    const stopReason = await session.prompt([...opening, ...unanswered(history.messages)].join('\n\n'));
    await turn.mayProceed();
    this.#confinement.end();
    return STOP_REASONS[stopReason];
  }

  /** The protocol has no way to add to a prompt that runs. Between two calls, ending it loses no work. */
  #afterStep(): void {
    for (const plugin of this.#turn.plugins) plugin.afterReportedStep?.();
    if (hasNotices(this.#turn)) this.#session?.cancel();
  }

  async #check(text: string): Promise<CheckedAnswer> {
    const { agent, lease } = this.#turn;
    const { schema } = agent.history.options;
    return schema && lease ? lease.peer.request('checkAnswer', { schema, text }) : { outcome: { status: 'completed' } };
  }

  #finish(outcome: Outcome): void {
    this.hasFinished = !this.#turn.signal.aborted;
    this.#turn.stop(outcome);
  }

  #outcomeOf(error: unknown): Outcome {
    const { agent, services, run } = this.#turn;
    if (error instanceof AgentdError) return failed('blocked', error.message);
    if (!(error instanceof Failure)) {
      services.log.error({ id: agent.id, err: error }, 'running an external agent failed');
      return failed('crash', `agentd failed while running it: ${messageOf(error)}`);
    }
    const said = oneLine(run.secrets.masker.mask(this.#transcript.unfinishedText), 300);
    const printed = this.#session?.lastWords;
    const parts = [
      `${agent.history.type.external} ${run.secrets.masker.mask(error.message)}`,
      said && `It had just said: ${said}`,
      printed && `The end of what it printed:\n${printed}`,
    ];
    return failed(error.reason, parts.filter(Boolean).join('\n'));
  }
}
