import { unframed } from '../../../shared/domain/notes.ts';
import { failed } from '../../../shared/domain/record.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import type { Hook, HookEvent } from '../../config/hooks.ts';
import { roomInTurn } from '../../runtime/model.ts';
import type { Turn } from '../../runtime/turn.ts';
import { lineOf } from './command.ts';
import type { HooksInForce } from './in-force.ts';
import type { Fields } from './input.ts';
import { hooksOn, type Subject } from './match.ts';
import { runHooks } from './run.ts';
import { type HookVerdict, titleOf } from './verdict.ts';

export const NOTE_CHARS = 600;
const DETAIL_CHARS = 200;
const MOST_NOTES = 20;
const SMALLEST_ROOM_CHARS = 1000;

/** What is left for the event to act on. */
type Said = Pick<HookVerdict, 'block' | 'ask' | 'command' | 'output'>;

/** Runs the hooks of one turn, and passes on what they say to the model and the person. */
export class TurnHooks {
  readonly turn: Turn;
  /** Undefined until the turn has begun. */
  inForce: HooksInForce | undefined;
  /** What the model reads before its next step. */
  readonly forModel: string[] = [];
  /** Of hooks in the background, which send an agent that has answered back to work. */
  readonly objections: string[] = [];
  readonly #running = new Set<Promise<unknown>>();

  constructor(turn: Turn) {
    this.turn = turn;
  }

  on(event: HookEvent, subject: Subject): Hook[] {
    return hooksOn(this.inForce?.all ?? [], event, subject);
  }

  fire(event: HookEvent, subject: Subject, fields: Fields): Promise<Said> {
    return this.run(event, this.on(event, subject), fields);
  }

  /** For an event that cannot be blocked. */
  async observe(event: HookEvent, subject: string, fields: Fields): Promise<void> {
    const { block } = await this.fire(event, { ours: [subject] }, fields);
    if (block) this.#tell(`A ${event} hook cannot block, but said: ${block}`);
  }

  /** Runs hooks side by side. Rejects once the turn is stopped. */
  async run(event: HookEvent, matching: Hook[], fields: Fields): Promise<Said> {
    const { turn } = this;
    if (matching.length === 0) return {};
    // A person may pause an agent in order to send it a message.
    const mayProceed = async () => (event === 'UserPromptSubmit' ? turn.signal.throwIfAborted() : turn.mayProceed());
    await mayProceed();
    const hooks = this.inForce?.take(matching) ?? matching;
    for (const hook of hooks) if (hook.background) this.#track(this.#runInBackground(hook, fields)).catch(() => {});
    const awaited = hooks.filter(({ background }) => !background);
    const running = this.#track(this.#runGuarded(event, awaited, fields));
    // Nothing waits for a notification.
    const holdsUp = awaited.length > 0 && event !== 'Notification';
    const verdicts = await (holdsUp ? turn.heldUp('hook', this.#describe(event, awaited), running) : running);
    await mayProceed();
    return this.#combine(event, verdicts);
  }

  /** Waits for those that are running. */
  settled(): Promise<unknown> {
    return Promise.allSettled(this.#running);
  }

  halt(why: string): never {
    this.turn.stop(failed('blocked', why));
    throw this.turn.signal.reason;
  }

  /** A hook's words as the model may read them. */
  fit(text: string): string {
    const room = this.turn.agent.record.kind === 'agent' ? roomInTurn(this.turn) : 0;
    return unframed(cutMiddle(text, Math.max(SMALLEST_ROOM_CHARS, room)));
  }

  /** What a formatter changes after a call or an answer is part of the agent's work. */
  async #runGuarded(event: HookEvent, hooks: Hook[], fields: Fields): Promise<HookVerdict[]> {
    const mayFormat = hooks.length > 0 && /^PostToolUse|Stop$/.test(event);
    const guards = mayFormat
      ? await Promise.all(this.turn.plugins.flatMap((plugin) => plugin.guardHooks?.() ?? []))
      : [];
    return runHooks(this.turn, hooks, fields).finally(() => guards.forEach((guard) => guard?.release?.()));
  }

  #describe(event: HookEvent, hooks: Hook[]): string {
    return oneLine(this.turn.run.secrets.masker.mask(`${event}: ${hooks.map(lineOf).join(', ')}`), DETAIL_CHARS);
  }

  #track<Result>(running: Promise<Result>): Promise<Result> {
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  /** The agent goes on meanwhile, and reads what the hook says at a later step. */
  async #runInBackground(hook: Hook, fields: Fields): Promise<void> {
    const [{ block, forModel, forPerson } = {}] = await runHooks(this.turn, [hook], fields);
    if (this.turn.signal.aborted) return;
    const wakes = hook.background === 'wakes';
    if (forPerson) this.#tell(forPerson);
    if (block && !wakes) this.#tell(`${titleOf(hook)} is async and cannot block, but said: ${block}`);
    if (block && wakes) this.objections.push(block);
    if (forModel) this.forModel.push(`From a ${hook.event} hook of the user's:\n${forModel}`);
  }

  #combine(event: HookEvent, verdicts: HookVerdict[]): Said {
    const all = (key: keyof HookVerdict) => verdicts.flatMap((verdict) => verdict[key] ?? []);
    const [halt, block, ask] = (['halt', 'block', 'ask'] as const).map((key) => all(key).join('\n') || undefined);
    for (const text of all('forPerson')) this.#tell(text);
    // On a prompt it must also keep the prompt from the model, as a block does.
    if (event === 'UserPromptSubmit' && (halt || block)) return { block: halt ?? block };
    if (halt && event.endsWith('Stop')) return {};
    if (halt) this.halt(`A ${event} hook stopped it: ${halt}`);
    this.forModel.push(...all('forModel').map((text) => `From a ${event} hook of the user's:\n${text}`));
    const [command, rival] = new Set(all('command'));
    const clash = rival && 'Two hooks rewrite the command, each in its own way. Only the user can repair that.';
    return { block: block ?? clash, ask, command, output: all('output').at(-1) };
  }

  #tell(text: string): void {
    const note = oneLine(text, NOTE_CHARS);
    this.turn.services.log.warn({ id: this.turn.agent.id }, note);
    this.turn.top.notes.add(note, { topic: 'hooks', most: MOST_NOTES });
  }
}
