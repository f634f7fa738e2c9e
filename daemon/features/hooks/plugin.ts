import { AgentdError } from '../../../shared/domain/errors.ts';
import type { ToolResult } from '../../../shared/domain/message.ts';
import { failed, type Outcome } from '../../../shared/domain/record.ts';
import type { Request } from '../../../shared/domain/request.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { historyPath } from '../../../shared/node/home.ts';
import { finalAnswer } from '../../journal/history.ts';
import { type CheckedCall, makesCalls, type Objection, type TurnPlugin } from '../../runtime/plugin.ts';
import type { Turn } from '../../runtime/turn.ts';
import { mayHaveServers } from '../mcp/server.ts';
import { holdScripts } from '../scripts/watch.ts';
import { runSessionEndHooks } from './between-turns.ts';
import { claudesType } from './claude-names.ts';
import { scriptsToHold } from './held-scripts.ts';
import { bringsGuards, HooksInForce } from './in-force.ts';
import { compactionFields, requestFields } from './input.ts';
import { hooksOn, type Subject } from './match.ts';
import { runAfterCall, runBeforeCall } from './on-calls.ts';
import { NOTE_CHARS, TurnHooks } from './turn-hooks.ts';

const MOST_SENT_BACK = 8;

export function hookPlugin(turn: Turn): TurnPlugin | undefined {
  const { run } = turn;
  const hasWork =
    mayHaveHooks(turn) ||
    run.hooks.notes.length > 0 ||
    mayHaveServers(run) ||
    [...run.types.values()].some(({ hooks }) => hooks);
  return hasWork && (makesCalls(turn.agent.record) || turn.agent.record.workflow) ? new HookPlugin(turn) : undefined;
}

const mayHaveHooks = ({ run, agent }: Turn): boolean =>
  run.hooks.list.length > 0 ||
  run.skills.list.some(bringsGuards) ||
  agent.lineage.some(({ history }) => history.type.hooks);

/** Which event fires at each point of a turn, and what a block means there. */
class HookPlugin implements TurnPlugin {
  readonly changesFiles: boolean;
  readonly #turn: Turn;
  readonly #hooks: TurnHooks;
  /** The worker does not wait for these, so the next call or step does. */
  #afterCalls: Promise<unknown> = Promise.resolve();
  #wasSentBack = false;
  #objectionsInARow = 0;
  #releaseScripts: (() => Promise<void>) | undefined;

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#hooks = new TurnHooks(turn);
    this.changesFiles = mayHaveHooks(turn);
  }

  async enter(): Promise<void> {
    const [turn, hooks] = [this.#turn, this.#hooks];
    const { agent, run } = turn;
    const { inbox, inboxNote, turn: current } = agent.history;
    // With what an earlier turn left, which may have been killed before its hooks had answered.
    const prompts = inbox.filter((text) => text !== inboxNote);
    const scripts = await scriptsToHold(turn);
    if (scripts.length > 0) this.#releaseScripts = await holdScripts(turn.services.home, scripts);
    hooks.inForce = await HooksInForce.of(turn);
    for (const note of run.hooks.notes) turn.top.notes.add(note);
    // Hooks on calls judge the commands of any node, but only an agent has a session.
    if (agent.record.kind !== 'agent') return;
    if (agent.isRoot) {
      const source = current.number === 1 ? 'startup' : 'resume';
      await hooks.observe('SessionStart', source, { source });
    } else {
      const { block } = await hooks.fire('SubagentStart', this.#type, { prompt: prompts.at(-1) ?? '' });
      if (block) hooks.halt(`A SubagentStart hook blocked it: ${block}`);
    }
    for (const prompt of isFromPerson(turn) ? prompts : []) {
      const refusal = await this.#whyNotPrompt(prompt);
      if (!refusal) continue;
      agent.write({ type: 'inbox.dropped', index: inbox.indexOf(prompt) });
      hooks.halt(refusal);
    }
  }

  async beforeMessage(text: string): Promise<void> {
    const refusal = await this.#whyNotPrompt(text);
    if (refusal) throw new AgentdError('refused', refusal);
  }

  /** What hooks have said since the last step. */
  async beforeStep(): Promise<string> {
    const { forModel, objections } = this.#hooks;
    await this.#afterCalls;
    this.#turn.signal.throwIfAborted();
    forModel.push(...objections.splice(0).map((text) => `A hook of the user's objects: ${text}`));
    return this.#hooks.fit(forModel.splice(0).join('\n\n'));
  }

  beforeCompaction(): Promise<void> {
    return this.#hooks.observe('PreCompact', 'auto', compactionFields(this.#turn.agent, 'auto'));
  }

  async beforeCall(call: CheckedCall): Promise<Objection> {
    await this.#afterCalls;
    if (call.own?.isUsers) return {};
    await this.#hooks.inForce?.checkSkillsAllow(this.#turn, call);
    return runBeforeCall(this.#hooks, call);
  }

  onRequest(request: Request): void {
    const fields = requestFields(request);
    this.#hooks.observe('Notification', fields.notification_type, fields).catch(() => {});
  }

  afterCall(call: CheckedCall, result: ToolResult): void {
    if (result.isError || call.own) return;
    this.#hooks.inForce?.addSkillOf(call);
    this.#afterCalls = Promise.allSettled([this.#afterCalls, runAfterCall(this.#hooks, call, result)]).then(() => {});
  }

  async beforeEnd(): Promise<boolean | Outcome> {
    const [{ agent }, hooks] = [this.#turn, this.#hooks];
    const event = agent.isRoot ? 'Stop' : 'SubagentStop';
    const answer = finalAnswer(agent.history.messages)?.content ?? '';
    const verdict = await hooks.fire(event, this.#type, {
      stop_hook_active: this.#wasSentBack,
      last_assistant_message: answer,
      response: answer,
      ...(event === 'SubagentStop' && { agent_transcript_path: historyPath(agent.record.dir) }),
    });
    // The end of the turn would cut short those in the background.
    await hooks.settled();
    const block = [verdict.block, ...hooks.objections.splice(0)].filter(Boolean).join('\n');
    this.#objectionsInARow = block ? this.#objectionsInARow + 1 : 0;
    if (!block) return false;
    if (this.#objectionsInARow > MOST_SENT_BACK) {
      const error = `A ${event} hook sent it back ${MOST_SENT_BACK} times, the most allowed, and still objects: ${oneLine(block, NOTE_CHARS)}`;
      return failed('blocked', this.#turn.run.secrets.masker.mask(error));
    }
    this.#wasSentBack = true;
    hooks.forModel.push(`A hook of the user's says that you are not done. See to it, then answer in full: ${block}`);
    return true;
  }

  async leave(): Promise<void> {
    await this.#hooks.settled();
    // Scripts that stay held are only checked once more.
    await this.#releaseScripts?.().catch(() => {});
  }

  /** Nobody waits for these, so they cannot hold up a kill. */
  afterEnd(): void {
    const { inForce } = this.#hooks;
    if (inForce && this.#turn.agent.record.kind === 'agent') void runSessionEndHooks(this.#turn, inForce);
  }

  async #whyNotPrompt(prompt: string): Promise<string | undefined> {
    // A message may come while the turn still waits for its slot.
    const { all } = this.#hooks.inForce ?? (await HooksInForce.of(this.#turn));
    const matching = hooksOn(all, 'UserPromptSubmit', { ours: [prompt] });
    const { block } = await this.#hooks.run('UserPromptSubmit', matching, { prompt });
    return block && `A UserPromptSubmit hook blocked the prompt: ${block}`;
  }

  get #type(): Subject {
    const { run, agent } = this.#turn;
    return { ours: [agent.record.type], claudes: [claudesType(run, agent.history.type)] };
  }
}

/** A child that a person resumes answers no call of its parent's, and belongs to no swarm's run. */
function isFromPerson(turn: Turn): boolean {
  const task = turn.agent.caller?.history.tasks.get(turn.agent.id);
  return turn.agent.isRoot || (task !== undefined && task.step === undefined && !task.within);
}
