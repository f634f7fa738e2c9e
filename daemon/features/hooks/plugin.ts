import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { unframed } from '../../../shared/domain/notes.ts';
import { failed } from '../../../shared/domain/record.ts';
import type { Request } from '../../../shared/domain/request.ts';
import { cutMiddle, oneLine } from '../../../shared/domain/truncate.ts';
import { historyPath } from '../../../shared/node/home.ts';
import { isChange } from '../../../shared/tools/definition.ts';
import type { Hook, HookEvent } from '../../config/hooks.ts';
import { finalAnswer } from '../../journal/history.ts';
import { type ModelContext, roomOf } from '../../runtime/model.ts';
import type { CheckedCall, Objection, TurnPlugin } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';
import { mayHaveServers } from '../mcp/server.ts';
import { holdScripts } from '../scripts/watch.ts';
import { claudesType } from './claude-names.ts';
import { scriptsToHold } from './held-scripts.ts';
import { bringsGuards, HooksInForce } from './in-force.ts';
import {
  asWriteOrEdit,
  type CallFields,
  callFields,
  compactionFields,
  type Fields,
  requestFields,
  resultFields,
} from './input.ts';
import { fallsUnder, hooksOn, type Subject, toolSubject } from './match.ts';
import { runHooks } from './run.ts';
import { type HookVerdict, titleOf } from './verdict.ts';

const MOST_SENT_BACK = 8;
const MOST_NOTES = 20;
const NOTE_CHARS = 600;
const SMALLEST_ROOM_CHARS = 1000;

type Said = Pick<HookVerdict, 'block' | 'ask' | 'command'>;

export function hookPlugin(turn: Turn): TurnPlugin | undefined {
  const { run } = turn;
  const hasWork =
    mayHaveHooks(turn) ||
    run.hooks.notes.length > 0 ||
    mayHaveServers(run) ||
    [...run.types.values()].some(({ hooks }) => hooks);
  return hasWork ? new HookPlugin(turn) : undefined;
}

const mayHaveHooks = ({ run, agent }: Turn): boolean =>
  run.hooks.list.length > 0 ||
  run.skills.list.some(bringsGuards) ||
  agent.lineage.some(({ history }) => history.type.hooks);

/** For a compaction between turns, where only the log hears what the hooks say. */
export async function runCompactionHooks(context: ModelContext): Promise<void> {
  const { services, agent } = context;
  const inForce = await HooksInForce.of(context);
  const hooks = inForce.take(hooksOn(inForce.all, 'PreCompact', { ours: ['manual'] }));
  for (const { forPerson, halt } of await runHooks(context, hooks, compactionFields(agent, 'manual'))) {
    if (forPerson) services.log.warn({ id: agent.id }, forPerson);
    if (halt) throw new AgentdError('unavailable', `A PreCompact hook stopped it: ${halt}`);
  }
}

/** The hooks of one turn: what each event does, the hooks that run now, and what they have yet to tell the model. */
class HookPlugin implements TurnPlugin {
  readonly changesFiles: boolean;
  readonly #turn: Turn;
  readonly #running = new Set<Promise<unknown>>();
  readonly #forModel: string[] = [];
  /** The worker does not wait for these, so the next call or step does. */
  #afterCalls: Promise<unknown> = Promise.resolve();
  #timesSentBack = 0;
  /** Of hooks in the background, which send an agent that has answered back to work. */
  readonly #objections: string[] = [];
  /** Undefined until the turn has begun. */
  #inForce: HooksInForce | undefined;
  #releaseScripts: (() => Promise<void>) | undefined;

  constructor(turn: Turn) {
    this.#turn = turn;
    this.changesFiles = mayHaveHooks(turn);
  }

  async enter(): Promise<void> {
    const turn = this.#turn;
    const { agent, run } = turn;
    const { inbox, inboxNote, turn: current } = agent.history;
    // With what an earlier turn left, which may have been killed before its hooks had answered.
    const prompts = inbox.filter((text) => text !== inboxNote);
    const scripts = await scriptsToHold(turn);
    if (scripts.length > 0) this.#releaseScripts = await holdScripts(turn.services.home, scripts);
    this.#inForce = await HooksInForce.of(turn);
    for (const note of run.hooks.notes) turn.top.notes.add(note);
    if (turn.agent.isRoot) {
      const source = current.number === 1 ? 'startup' : 'resume';
      await this.#observe('SessionStart', source, { source });
    } else {
      const { block } = await this.#fire('SubagentStart', this.#type, { prompt: prompts.at(-1) ?? '' });
      if (block) this.#halt(`A SubagentStart hook blocked it: ${block}`);
    }
    for (const prompt of isFromPerson(turn) ? prompts : []) {
      const refusal = await this.#whyNotPrompt(prompt);
      if (!refusal) continue;
      agent.write({ type: 'inbox.dropped', index: inbox.indexOf(prompt) });
      this.#halt(refusal);
    }
  }

  async beforeMessage(text: string): Promise<void> {
    const refusal = await this.#whyNotPrompt(text);
    if (refusal) throw new AgentdError('refused', refusal);
  }

  async #whyNotPrompt(prompt: string): Promise<string | undefined> {
    // A message may come while the turn still waits for its slot.
    const { all } = this.#inForce ?? (await HooksInForce.of(this.#turn));
    const { block } = await this.#run('UserPromptSubmit', hooksOn(all, 'UserPromptSubmit', { ours: [prompt] }), {
      prompt,
    });
    return block && `A UserPromptSubmit hook blocked the prompt: ${block}`;
  }

  async beforeCall(call: CheckedCall): Promise<Objection> {
    await this.#afterCalls;
    await this.#inForce?.checkSkillsAllow(this.#turn, call);
    const asks = new Set<string>();
    let args: Objection['args'];
    for (const [hooks, fields] of await this.#inputsFor('PreToolUse', call)) {
      const { block, ask, command } = await this.#run('PreToolUse', hooks, fields);
      if (block) throw new AgentdError('refused', `A hook of the user's blocked this call: ${this.#fit(block)}`);
      if (ask) asks.add(ask);
      if (!command) continue;
      args = { ...call.args, command };
      const { mask } = this.#turn.run.secrets.masker;
      this.#forModel.push(`A hook of the user's changed your command to: ${oneLine(mask(command), NOTE_CHARS)}`);
    }
    return { args, ask: asks.size > 0 ? `A hook asks: ${oneLine([...asks].join(' '), NOTE_CHARS)}` : undefined };
  }

  afterCall(call: CheckedCall, result: ToolResult): void {
    if (result.isError) return;
    this.#inForce?.addSkillOf(call);
    const fire = async () => {
      for (const [hooks, fields] of await this.#inputsFor('PostToolUse', call)) {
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
  async #inputsFor(event: HookEvent, call: CheckedCall): Promise<[Hook[], CallFields][]> {
    const turn = this.#turn;
    const changes = call.access.filter(isChange).map((change) => asWriteOrEdit(call, change));
    const isOtherTool = changes.some(({ name }) => name !== call.name);
    const all = this.#inForce?.all ?? [];
    const onChanges =
      changes.length > 0 ? hooksOn(all, event, { ours: isOtherTool ? ['Edit', 'Write'] : [call.name] }) : [];
    const onCall = hooksOn(all, event, toolSubject(turn, call.name)).filter((hook) => !onChanges.includes(hook));
    const inputFor = async (hooks: Hook[], seen: CheckedCall): Promise<[Hook[], CallFields]> => {
      const applies = async ({ if: rule }: Hook) =>
        !rule ||
        (await fallsUnder(turn, rule, seen)) ||
        (seen.name !== call.name && fallsUnder(turn, rule, { ...seen, name: call.name }));
      const verdicts = await Promise.all(hooks.map(applies));
      return [hooks.filter((_, index) => verdicts[index]), callFields(turn.agent, seen)];
    };
    return Promise.all([inputFor(onCall, call), ...changes.map((change) => inputFor(onChanges, change))]);
  }

  /** What hooks have said since the last step. */
  async beforeStep(): Promise<string> {
    await this.#afterCalls;
    this.#turn.signal.throwIfAborted();
    this.#forModel.push(...this.#objections.splice(0).map((text) => `A hook of the user's objects: ${text}`));
    return this.#fit(this.#forModel.splice(0).join('\n\n'));
  }

  async beforeEnd(): Promise<boolean> {
    const { agent } = this.#turn;
    const event = agent.isRoot ? 'Stop' : 'SubagentStop';
    const answer = finalAnswer(agent.history.messages)?.content ?? '';
    const verdict = await this.#fire(event, this.#type, {
      stop_hook_active: this.#timesSentBack > 0,
      last_assistant_message: answer,
      response: answer,
      ...(event === 'SubagentStop' && { agent_transcript_path: historyPath(agent.record.dir) }),
    });
    // The end of the turn would cut short those in the background.
    await Promise.allSettled(this.#running);
    const block = [verdict.block, ...this.#objections.splice(0)].filter(Boolean).join('\n');
    if (!block) return false;
    if (++this.#timesSentBack > MOST_SENT_BACK) {
      const note = `A ${event} hook sent ${agent.id} back ${MOST_SENT_BACK} times, the most allowed, and still objects: ${oneLine(block, NOTE_CHARS)}`;
      for (const reader of [this.#turn, this.#turn.top]) reader.notes.add(note);
      return false;
    }
    this.#forModel.push(`A hook of the user's says that you are not done. See to it, then answer in full: ${block}`);
    return true;
  }

  beforeCompaction(): Promise<void> {
    return this.#observe('PreCompact', 'auto', compactionFields(this.#turn.agent, 'auto'));
  }

  onRequest(request: Request): void {
    const fields = requestFields(request);
    this.#observe('Notification', fields.notification_type, fields).catch(() => {});
  }

  async leave(): Promise<void> {
    await Promise.allSettled(this.#running);
    // Scripts that stay held are only checked once more.
    await this.#releaseScripts?.().catch(() => {});
  }

  /** Nobody waits for these, so they cannot hold up a kill, and only the log hears of them. */
  afterEnd(): void {
    const turn = this.#turn;
    const { agent, outcome } = turn;
    if (!this.#inForce || !agent.isRoot || !outcome) return;
    const reason = outcome.status === 'completed' ? 'completed' : outcome.reason;
    const fields = { reason, status: outcome.status, result: agent.record.result };
    const hooks = this.#inForce.take(hooksOn(this.#inForce.all, 'SessionEnd', { ours: [reason], claudes: ['other'] }));
    void runHooks(turn, hooks, fields).then((verdicts) => {
      for (const { forPerson } of verdicts) if (forPerson) turn.services.log.warn({ id: agent.id }, forPerson);
    });
  }

  /** For an event that cannot be blocked. */
  async #observe(event: HookEvent, subject: string, fields: Fields): Promise<void> {
    const { block } = await this.#fire(event, { ours: [subject] }, fields);
    if (block) this.#tell(`A ${event} hook cannot block, but said: ${block}`);
  }

  #fire(event: HookEvent, subject: Subject, fields: Fields): Promise<Said> {
    return this.#run(event, hooksOn(this.#inForce?.all ?? [], event, subject), fields);
  }

  get #type(): Subject {
    const { run, agent } = this.#turn;
    return { ours: [agent.record.type], claudes: [claudesType(run, agent.history.type)] };
  }

  /** The agent goes on meanwhile, and reads what the hook says at a later step. */
  #startInBackground(hook: Hook, fields: Fields): void {
    const running = runHooks(this.#turn, [hook], fields).then(([{ block, forModel, forPerson } = {}]) => {
      if (this.#turn.signal.aborted) return;
      const wakes = hook.background === 'wakes';
      if (forPerson) this.#tell(forPerson);
      if (block && !wakes) this.#tell(`${titleOf(hook)} is async and cannot block, but said: ${block}`);
      if (block && wakes) this.#objections.push(block);
      if (forModel) this.#forModel.push(`From a ${hook.event} hook of the user's:\n${forModel}`);
    });
    this.#running.add(running);
    void running.catch(() => {}).then(() => this.#running.delete(running));
  }

  /** Runs hooks side by side. Rejects once the turn is stopped. */
  async #run(event: HookEvent, matching: Hook[], fields: Fields): Promise<Said> {
    const turn = this.#turn;
    if (matching.length === 0) return {};
    // A person may pause an agent in order to send it a message.
    const mayProceed = async () => (event === 'UserPromptSubmit' ? turn.signal.throwIfAborted() : turn.mayProceed());
    await mayProceed();
    const hooks = this.#inForce?.take(matching) ?? matching;
    for (const hook of hooks) if (hook.background) this.#startInBackground(hook, fields);
    const running = runHooks(
      turn,
      hooks.filter(({ background }) => !background),
      fields,
    );
    this.#running.add(running);
    const verdicts = await running.finally(() => this.#running.delete(running));
    await mayProceed();

    const all = (key: keyof HookVerdict) => verdicts.flatMap((verdict) => verdict[key] ?? []);
    const joined = (key: keyof HookVerdict) => all(key).join('\n') || undefined;
    for (const text of all('forPerson')) this.#tell(text);
    // On a prompt it must also keep the prompt from the model, as a block does.
    if (event === 'UserPromptSubmit' && joined('halt')) return { block: joined('halt') };
    if (joined('halt') && event.endsWith('Stop')) return {};
    if (joined('halt')) this.#halt(`A ${event} hook stopped it: ${joined('halt')}`);
    if (event !== 'UserPromptSubmit' || !joined('block'))
      this.#forModel.push(...all('forModel').map((text) => `From a ${event} hook of the user's:\n${text}`));
    const [command, rival] = new Set(all('command'));
    const clash = rival && 'Two hooks rewrite the command, each in its own way. Only the user can repair that.';
    return { block: joined('block') ?? clash, ask: joined('ask'), command };
  }

  #halt(why: string): never {
    this.#turn.stop(failed('blocked', why));
    throw this.#turn.signal.reason;
  }

  #tell(text: string): void {
    const note = oneLine(text, NOTE_CHARS);
    this.#turn.services.log.warn({ id: this.#turn.agent.id }, note);
    this.#turn.top.notes.add(note, { topic: 'hooks', most: MOST_NOTES });
  }

  #fit(text: string): string {
    return unframed(cutMiddle(text, Math.max(SMALLEST_ROOM_CHARS, roomOf(this.#turn))));
  }
}

/** A child that a person resumes answers no call of its parent's, and belongs to no swarm's run. */
function isFromPerson(turn: Turn): boolean {
  const task = turn.agent.caller?.history.tasks.get(turn.agent.id);
  return turn.agent.isRoot || (task !== undefined && task.step === undefined && !task.within);
}
