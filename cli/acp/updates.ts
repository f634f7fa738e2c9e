import { type AgentRecord, isRunning } from '../../shared/domain/record.ts';
import { isSwarm } from '../../shared/domain/swarm.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { AgentMap } from '../../shared/view/agents.ts';
import type { CallEntry, Conversation, Entry } from '../../shared/view/conversation.ts';
import { memberTally } from '../../shared/view/swarm.ts';
import { printable } from '../../shared/view/text.ts';
import { phasePrefix, workflowTally } from '../../shared/view/workflow.ts';
import { describeCall, resultContent, titleOf, verbatim } from './content.ts';
import { type Editor, modeIdOf } from './editor.ts';

const PROGRESS_ROWS = 10;
const CHANNELS = { thinking: 'agent_thought', text: 'agent_message' } as const;

/** Tells an editor what is new in a conversation. A replay and a live turn are the same to it. */
export class UpdateSender {
  /** Prompts that the editor shows already, since they were typed there. */
  readonly typed: string[] = [];
  readonly #editor: Editor;
  /** The calls that are not over, by their index among the entries, with the progress that was last sent. */
  readonly #open = new Map<number, { entry: CallEntry; progress: string }>();
  #sentEntries = 0;
  #streamed = { thinking: '', text: '' };
  #plan = '[]';
  #modeId: string | undefined;

  constructor(editor: Editor) {
    this.#editor = editor;
  }

  sendNew(conversation: Conversation, record: AgentRecord, agents: AgentMap): void {
    // Results first, since they came before whatever follows their calls.
    for (const index of this.#open.keys()) this.#sendCall(index, conversation, record, agents);
    for (const entry of conversation.entries.slice(this.#sentEntries)) {
      const index = this.#sentEntries++;
      this.#sendEntry(entry, index, record.cwd);
      if (entry.kind === 'call') this.#sendCall(index, conversation, record, agents);
    }
    this.#stream(conversation.draft);
    this.#sendState(record);
  }

  /** The id of the open call with this title, unless there are several. */
  callIdOf(title: string): string | undefined {
    const [only, other] = [...this.#open].filter(([, { entry }]) => titleOf(entry) === title);
    return only && !other ? idOf(only[0]) : undefined;
  }

  #sendEntry(entry: Entry, index: number, cwd: string): void {
    const editor = this.#editor;
    if (entry.kind === 'prompt') {
      const own = this.typed.indexOf(entry.text);
      if (own >= 0) this.typed.splice(own, 1);
      else editor.say('user_message', entry.text);
    } else if (entry.kind === 'reply') {
      this.#stream(entry);
      this.#streamed = { thinking: '', text: '' };
    } else if (entry.kind === 'call') {
      this.#open.set(index, { entry, progress: '' });
      editor.update({
        sessionUpdate: 'tool_call',
        toolCallId: idOf(index),
        status: 'in_progress',
        ...describeCall(entry, cwd),
      });
    } else if (entry.kind === 'ended') {
      this.#streamed = { thinking: '', text: '' };
      const remarks = [...('error' in entry.outcome ? [entry.outcome.error] : []), ...entry.notes];
      for (const remark of remarks) editor.say('agent_message', `\n\nagentd: ${remark}\n`);
    }
  }

  /** What was sent cannot be taken back, so a reply that was tried again follows the one that broke off. */
  #stream(reply: Conversation['draft']): void {
    for (const channel of ['thinking', 'text'] as const) {
      const [sent, now] = [this.#streamed[channel], reply[channel]];
      const goesOn = now.startsWith(sent);
      if (now === sent || (!goesOn && sent.includes(now.trim()))) continue;
      this.#editor.say(
        CHANNELS[channel],
        goesOn ? now.slice(sent.length) : `\n\nagentd: The reply began again.\n\n${now}`,
      );
      this.#streamed[channel] = now;
    }
  }

  /** A call that started a background agent stays open until that has ended. */
  #sendCall(index: number, { entries, tasks }: Conversation, { id, cwd }: AgentRecord, agents: AgentMap): void {
    const entry = entries[index] as CallEntry;
    const isBackground = tasks.get(entry.taskId ?? '')?.background;
    const call = { sessionUpdate: 'tool_call_update', toolCallId: idOf(index) } as const;
    const task = agents.get(entry.taskId ?? '');
    const { result } = entry;
    if (result && !(isBackground && task && isRunning(task))) {
      this.#open.delete(index);
      const late = isBackground ? task : undefined;
      const status = (late ? late.status !== 'completed' : result.isError) ? 'failed' : 'completed';
      const content = late ? [verbatim(late.result ?? late.error ?? '')] : resultContent(result, cwd);
      return this.#editor.update({ ...call, status, content });
    }
    const isFirst = index === [...this.#open.keys()].find((place) => !(entries[place] as CallEntry).result);
    const progress = task ? progressOf(task, agents) : isFirst ? printable(agents.outputOf(id)) : '';
    if (progress === this.#open.get(index)?.progress) return;
    this.#open.set(index, { entry, progress });
    this.#editor.update({ ...call, content: [verbatim(progress)] });
  }

  #sendState(record: AgentRecord): void {
    const currentModeId = modeIdOf(record);
    if (currentModeId !== this.#modeId) this.#editor.update({ sessionUpdate: 'current_mode_update', currentModeId });
    this.#modeId = currentModeId;
    const plan = JSON.stringify(record.todos);
    if (plan === this.#plan) return;
    this.#plan = plan;
    this.#editor.update({
      sessionUpdate: 'plan',
      entries: record.todos.map(({ title, status }) => ({
        content: title,
        priority: 'medium',
        status: status === 'done' ? 'completed' : status,
      })),
    });
  }
}

const idOf = (index: number): string => `call-${index}`;

/** A line for the task, and for some of those that run under it. */
function progressOf(task: AgentRecord, agents: AgentMap): string {
  const under = [...agents.values()].filter(
    (record) => isRunning(record) && (record.swarmId ?? record.parentId) === task.id,
  );
  return [rowOf(task), ...under.slice(0, PROGRESS_ROWS).map((record) => `  ${rowOf(record)}`)].join('\n');
}

function rowOf(record: AgentRecord): string {
  const doing = isSwarm(record)
    ? memberTally(record)
    : workflowTally(record) || (record.detail ?? record.activity ?? record.status);
  return `${record.id} ${oneLine(phasePrefix(record.phase) + record.description, 40)}: ${oneLine(doing, 100)}`;
}
