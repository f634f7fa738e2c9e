import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolCall, ToolResult } from '../../../shared/domain/message.ts';
import { isNote, unframed } from '../../../shared/domain/notes.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import type { Request } from '../../../shared/domain/request.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import type { HookEvent } from '../../config/hooks.ts';
import { finalAnswer } from '../../journal/history.ts';
import { topOf } from '../../policy/policy.ts';
import { roomOf } from '../../runtime/context-window.ts';
import { isChange, type PlainCall } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { watchCommand } from '../conflicts/command-times.ts';
import { type Hook, matches } from './hook.ts';
import {
  type CallFields,
  callFields,
  commonFields,
  type Fields,
  isRoot,
  requestFields,
  resultFields,
} from './input.ts';
import { runHook } from './run.ts';
import type { Verdict } from './verdict.ts';

const MOST_SENT_BACK = 8;
const MOST_NOTES = 20;
const NOTE_CHARS = 600;
const SMALLEST_ROOM_CHARS = 1000;

/** The hooks of one turn: what each event does, the hooks that run now, and what they have yet to tell the model. */
export class TurnHooks {
  readonly #turn: Turn;
  readonly #hooks: Hook[];
  readonly #passedOver: string | undefined;
  readonly #running = new Set<Promise<unknown>>();
  readonly #inputs = new Map<ToolCall, { args: Fields; plain: PlainCall[] }>();
  #forModel: string[] = [];
  /** The worker does not wait for these, so the next call or step does. */
  #afterCalls: Promise<unknown> = Promise.resolve();
  #timesSentBack = 0;
  #hasBegun = false;

  constructor(turn: Turn, hooks: Hook[], passedOver: string | undefined) {
    this.#turn = turn;
    this.#hooks = hooks;
    this.#passedOver = passedOver;
  }

  async begin(): Promise<void> {
    const turn = this.#turn;
    const { agent } = turn;
    const { inbox, turn: current } = agent.history;
    // With what an earlier turn left, which may have been killed before its hooks had answered.
    const prompts = inbox.filter((text) => !isNote(text));
    this.#hasBegun = true;
    if (this.#passedOver) topOf(turn).notes.add(this.#passedOver);
    if (isRoot(turn)) {
      const source = current.number === 1 ? 'startup' : 'resume';
      await this.#observe('SessionStart', source, { source });
    } else {
      const { block } = await this.#fire('SubagentStart', agent.record.type, { prompt: prompts.at(-1) ?? '' });
      if (block) this.#halt(`A SubagentStart hook blocked it: ${block}`);
    }
    for (const prompt of isFromPerson(turn) ? prompts : []) {
      const refusal = await this.#whyNotPrompt(prompt);
      if (!refusal) continue;
      agent.write({ type: 'inbox.dropped', index: inbox.indexOf(prompt) });
      this.#halt(refusal);
    }
  }

  /** Throws a refusal, in words for whoever sent it. */
  async checkMessage(text: string): Promise<void> {
    const refusal = await this.#whyNotPrompt(text).catch(
      () => 'The agent ended before its hooks had seen the message.',
    );
    if (refusal) throw new AgentdError('refused', refusal);
  }

  async #whyNotPrompt(prompt: string): Promise<string | undefined> {
    const { block } = await this.#fire('UserPromptSubmit', prompt, { prompt });
    return block && `A UserPromptSubmit hook blocked the prompt: ${block}`;
  }

  /** Throws a refusal, in words for the model. Resolves to why a person must be asked, if a hook says so. */
  async beforeCall(call: ToolCall, args: Fields, plain: PlainCall[]): Promise<string | undefined> {
    await this.#afterCalls;
    const asks = new Set<string>();
    for (const [hooks, fields] of this.#showings('PreToolUse', call, args, plain)) {
      const { block, ask } = await this.#run('PreToolUse', hooks, fields);
      if (block) throw new AgentdError('refused', `A hook of the user's blocked this call: ${this.#fit(block)}`);
      if (ask) asks.add(ask);
    }
    this.#inputs.set(call, { args, plain });
    return asks.size > 0 ? `A hook asks: ${oneLine([...asks].join(' '), NOTE_CHARS)}` : undefined;
  }

  /** The result is stored already, so that no hook can lose it. */
  afterCall(call: ToolCall, result: ToolResult): void {
    const input = this.#inputs.get(call);
    this.#inputs.delete(call);
    if (!input || result.isError) return;
    const fire = async () => {
      for (const [hooks, fields] of this.#showings('PostToolUse', call, input.args, input.plain)) {
        const { block } = await this.#run('PostToolUse', hooks, {
          ...fields,
          ...resultFields(fields.tool_input, result),
        });
        if (block)
          this.#forModel.push(`A hook of the user's objects to your ${call.name} call, which did run: ${block}`);
      }
    };
    this.#afterCalls = Promise.allSettled([this.#afterCalls, fire()]).then(() => {});
  }

  /** Which hooks see a call, and as what. One on `Edit` or `Write` sees any other change of files as calls of those. */
  #showings(event: HookEvent, call: ToolCall, args: Fields, plain: PlainCall[]): [Hook[], CallFields][] {
    const changes = plain.filter(isChange);
    const isOtherTool = changes.some(({ name }) => name !== call.name);
    const onChanges =
      changes.length > 0 ? this.#matching(event, ...(isOtherTool ? ['Edit', 'Write'] : [call.name])) : [];
    const onCall = this.#matching(event, call.name).filter((hook) => !onChanges.includes(hook));
    return [
      [onCall, callFields(this.#turn, call, args)],
      ...changes.map(({ name, args }): [Hook[], CallFields] => [
        onChanges,
        callFields(this.#turn, { ...call, name }, args),
      ]),
    ];
  }

  /** The loop's own note for the next step, with what hooks have said since the last. */
  async noteForStep(own: string | undefined): Promise<string | undefined> {
    await this.#afterCalls;
    const said = this.#fit(this.#forModel.join('\n\n'));
    this.#forModel = [];
    return [own, said].filter(Boolean).join('\n\n') || undefined;
  }

  /** Whether the agent, which has answered, has to go on. */
  async sendsBack(): Promise<boolean> {
    const { agent } = this.#turn;
    const event = isRoot(this.#turn) ? 'Stop' : 'SubagentStop';
    const answer = finalAnswer(agent.history.messages)?.content ?? '';
    const { block } = await this.#fire(event, agent.record.type, {
      stop_hook_active: this.#timesSentBack > 0,
      last_assistant_message: answer,
      response: answer,
      ...(event === 'SubagentStop' && { agent_transcript_path: commonFields(this.#turn, event).transcript_path }),
    });
    if (!block) return false;
    if (++this.#timesSentBack > MOST_SENT_BACK) {
      const note = `A ${event} hook sent ${agent.id} back ${MOST_SENT_BACK} times, the most allowed, and still objects: ${oneLine(block, NOTE_CHARS)}`;
      for (const reader of [this.#turn, topOf(this.#turn)]) reader.notes.add(note);
      return false;
    }
    this.#forModel.push(`A hook of the user's says that you are not done. See to it, then answer in full: ${block}`);
    return true;
  }

  beforeCompaction(): Promise<void> {
    const fields = { trigger: 'auto', custom_instructions: '', token_count: this.#turn.agent.history.tokens };
    return this.#observe('PreCompact', 'auto', fields);
  }

  announce(request: Request): void {
    const fields = requestFields(request);
    this.#observe('Notification', fields.notification_type, fields).catch(() => {});
  }

  /** Of a stopped turn: resolves when its hooks are gone. */
  async gone(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  /** Nobody waits for these, so they cannot hold up a kill, and only the log hears of them. */
  afterEnd(): void {
    const turn = this.#turn;
    if (!this.#hasBegun || !isRoot(turn)) return;
    const outcome = turn.signal.reason as Outcome;
    const reason = outcome.status === 'completed' ? 'completed' : outcome.reason;
    for (const hook of this.#matching('SessionEnd', reason)) {
      void runHook(turn, hook, { reason, status: outcome.status, result: turn.agent.record.result }).then(
        ({ forPerson }) => forPerson && turn.services.log.warn({ id: turn.agent.id }, forPerson),
      );
    }
  }

  /** For an event that cannot be blocked. */
  async #observe(event: HookEvent, subject: string, fields: Fields): Promise<void> {
    const { block } = await this.#fire(event, subject, fields);
    if (block) this.#tell(`A ${event} hook cannot block, but said: ${block}`);
  }

  #fire(event: HookEvent, subject: string, fields: Fields): Promise<Pick<Verdict, 'block' | 'ask'>> {
    return this.#run(event, this.#matching(event, subject), fields);
  }

  /** Runs hooks side by side. Rejects once the turn is stopped. */
  async #run(event: HookEvent, hooks: Hook[], fields: Fields): Promise<Pick<Verdict, 'block' | 'ask'>> {
    const turn = this.#turn;
    if (hooks.length === 0) return {};
    // A person may pause an agent in order to send it a message.
    const mayProceed = async () => (event === 'UserPromptSubmit' ? turn.signal.throwIfAborted() : turn.mayProceed());
    await mayProceed();
    // What a formatter changes is the agent's own doing, and no conflict.
    const watch = event === 'Notification' ? undefined : await watchCommand(turn);
    const running = Promise.all(hooks.map((hook) => runHook(turn, hook, fields)));
    this.#running.add(running);
    const verdicts = await running.finally(() => {
      this.#running.delete(running);
      watch?.release();
    });
    await mayProceed();

    const all = (key: keyof Verdict) => verdicts.flatMap((verdict) => verdict[key] ?? []);
    const joined = (key: keyof Verdict) => all(key).join('\n') || undefined;
    for (const text of all('forPerson')) this.#tell(text);
    // On a prompt it must also keep the prompt from the model, as a block does.
    if (event === 'UserPromptSubmit' && joined('halt')) return { block: joined('halt') };
    if (joined('halt') && event.endsWith('Stop')) return {};
    if (joined('halt')) this.#halt(`A ${event} hook stopped it: ${joined('halt')}`);
    if (event !== 'UserPromptSubmit' || !joined('block'))
      this.#forModel.push(...all('forModel').map((text) => `From a ${event} hook of the user's:\n${text}`));
    return { block: joined('block'), ask: joined('ask') };
  }

  /** A command that is declared twice runs once. */
  #matching(event: HookEvent, ...subjects: string[]): Hook[] {
    const hooks = this.#hooks.filter((hook) => hook.event === event && subjects.some((one) => matches(hook, one)));
    const keyOf = ({ plugin, onFailure, command }: Hook) => [plugin, onFailure, command].join('\0');
    return [...new Map(hooks.map((hook) => [keyOf(hook), hook])).values()];
  }

  #halt(why: string): never {
    this.#turn.stop(failed('blocked', why));
    throw this.#turn.signal.reason;
  }

  #tell(text: string): void {
    const { notes } = topOf(this.#turn);
    const note = oneLine(text, NOTE_CHARS);
    this.#turn.services.log.warn({ id: this.#turn.agent.id }, note);
    if (notes.size < MOST_NOTES) notes.add(note);
  }

  #fit(text: string): string {
    return unframed(cutMiddle(text, Math.max(SMALLEST_ROOM_CHARS, roomOf(this.#turn))));
  }
}

/** A child that a person resumes answers no call of its parent's, and belongs to no swarm's run. */
function isFromPerson(turn: Turn): boolean {
  const task = turn.agent.caller?.history.tasks.get(turn.agent.id);
  return isRoot(turn) || (task?.step === -1 && !task.within);
}
