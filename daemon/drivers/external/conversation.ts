// The prompts of one turn: the task, and then whatever a person, a check or a hook has to say to the answer.
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { CheckedAnswer } from '../../../shared/protocol/link.ts';
import { finalAnswer } from '../../journal/history.ts';
import { roomInTurn } from '../../runtime/model.ts';
import type { Turn } from '../../runtime/turn.ts';
import { stopIfUpgraded } from '../../runtime/upgrade.ts';
import { deliverNotices, hasNotices, objectionOfPlugins } from '../agent/notices.ts';
import { Accounts } from './accounts.ts';
import { Confinement } from './confinement.ts';
import { adviceOn, Failure, Restart } from './failure.ts';
import { openingOf, unanswered } from './prompt.ts';
import { Session } from './session.ts';
import { Transcript } from './transcript.ts';

const TRIES_FOR_AN_ANSWER = 2;
const NO_ANSWER = 'You stopped without an answer. Go on with your task, and end with a report.';

const MID_WORK =
  'You were stopped in the middle of your work, and so was every process of yours. A call that was running may have done all, part or none of its work. Unless you are told otherwise, go on with your task.';
/** How long a file that its sandbox no longer covers may lie open. */
const WATCH_MS = 200;
const IDLE_LOOK_MS = 500;
const MAX_RESTARTS = 20;

/** With any other reason than these two, it cannot go on. */
const GOOD_STOPS = ['end_turn', 'cancelled'];
const BAD_STOPS = new Map([
  ['max_tokens', failed('no_answer', 'Its model reached its limit on tokens.')],
  ['max_turn_requests', failed('max_steps', 'It reached its own limit on requests.')],
  ['refusal', failed('no_answer', 'Its model refused to go on.')],
]);

export class Conversation {
  /** It has ended the turn itself, so no command is left half done. */
  hasFinished = false;
  readonly #turn: Turn;
  readonly #accounts: Accounts;
  readonly #transcript: Transcript;
  readonly #confinement: Confinement;
  #session: Session | undefined;
  /** Settles once the last program that was killed is gone. */
  #killing: Promise<void> | undefined;
  #restarts = 0;

  constructor(turn: Turn) {
    const accounts = (this.#accounts = new Accounts(turn));
    this.#turn = turn;
    this.#transcript = new Transcript(turn, accounts, () => this.#afterStep());
    this.#confinement = new Confinement(turn, accounts);
  }

  /** Stops the turn, unless something else does first. */
  async run(): Promise<void> {
    const turn = this.#turn;
    const timers = [
      setInterval(() => this.#watch(), WATCH_MS),
      // So that what a person saves while it thinks is on record apart from what it then does to the same file.
      setInterval(() => this.#accounts.isIdle && turn.agent.worktreeOwners.length === 0 && this.#look(), IDLE_LOOK_MS),
    ];
    turn.signal.addEventListener('abort', () => timers.forEach(clearInterval));
    await this.#converse().catch((error) => this.#fail(error));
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
      const ending = await this.#ask(note).catch((error) => (error instanceof Restart ? error : Promise.reject(error)));
      if (ending instanceof Restart) {
        this.#transcript.endReply(true);
        this.#confinement.end();
        continue;
      }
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

    await this.#killing;
    const running = this.#session;
    const launch = await this.#confinement.begin();
    if (running !== this.#session) throw new Restart();
    const session = (this.#session ??= new Session(turn, launch, this.#transcript));
    const isNew = !running && (await session.open());
    turn.firstStep.resolve();
    await turn.mayProceed();
    const opening = isNew ? openingOf(turn, this.#confinement.masked) : [];
    const wasAtWork =
      !running && history.messages.at(-1)?.role === 'tool' && !history.inbox.includes(history.inboxNote ?? '');
    await deliverNotices(turn, roomInTurn(turn), [note, wasAtWork && MID_WORK].filter(Boolean).join('\n\n'));
    const stopReason = await session.prompt([...opening, ...unanswered(history.messages)].join('\n\n'));
    await turn.mayProceed();
    this.#confinement.end();
    if (GOOD_STOPS.includes(stopReason)) return undefined;
    return BAD_STOPS.get(stopReason) ?? failed('no_answer', `It stopped for the reason "${oneLine(stopReason, 60)}".`);
  }

  /** The next prompt then starts it in a new sandbox, and loads its session. */
  async #restartIfOutdated(): Promise<void> {
    const [turn, session] = [this.#turn, this.#session];
    const why = session && (await this.#confinement.whyOutdated());
    if (!why || session !== this.#session || turn.signal.aborted) return;
    const { external } = turn.agent.history.type;
    if (++this.#restarts > MAX_RESTARTS)
      return turn.stop(
        failed('blocked', `${external} had to be started anew ${MAX_RESTARTS} times, and now ${why}.`),
        true,
      );
    turn.notes.add(`${external} was started anew, since ${why}.`, { topic: 'restarts', most: 3 });
    this.#session = undefined;
    this.#confinement.release();
    this.#killing = session.kill();
    await this.#killing;
  }

  /** The protocol has no way to add to a prompt that runs. Between two calls, ending it loses no work. */
  #afterStep(): void {
    this.#watch();
    this.#look();
    if (hasNotices(this.#turn)) this.#session?.cancel();
  }

  #watch(): void {
    this.#restartIfOutdated().catch((error) => this.#fail(error));
  }

  #look(): void {
    if (this.#session?.isPrompting) for (const plugin of this.#turn.plugins) plugin.betweenReportedCalls?.();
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

  #fail(error: unknown): void {
    stopIfUpgraded(this.#turn);
    if (!this.#turn.signal.aborted) this.#turn.stop(this.#outcomeOf(error));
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
      adviceOn(`${error.message} ${printed}`, `[external.${agent.history.type.external}]`),
    ];
    return failed(error.reason, parts.filter(Boolean).join('\n'));
  }
}
