// One agent's events as the entries that a person reads. The terminal views, the page and exports all fold with this.
import type { Attached } from '../domain/attachment.ts';
import { describeCheck } from '../domain/check.ts';
import type { AgentEvent, DurableEvent, TaskStart } from '../domain/events.ts';
import type { ToolMessage, ToolResult } from '../domain/message.ts';
import type { Outcome } from '../domain/record.ts';
import { summarizeCall } from './call-summary.ts';
import { printable } from './text.ts';
import { type EndedStep, endedStep } from './workflow.ts';

export interface CallEntry {
  kind: 'call';
  name: string;
  /** JSON text as the model wrote it. */
  arguments: string;
  summary: string;
  /** The agent, swarm or background command that it started. */
  taskId?: string;
  isBackgroundCommand?: boolean;
  result?: ToolMessage;
  endedAt?: string;
}

type Content =
  /** What a person or a parent said, placed before the first reply that saw it. */
  | { kind: 'prompt'; text: string }
  /** What agentd told the model: notices, reminders and the git context. */
  | { kind: 'note'; text: string }
  | { kind: 'reply'; text: string; thinking: string }
  | CallEntry
  | { kind: 'compacted'; summary: string }
  | { kind: 'phase'; title: string }
  | { kind: 'step'; step: EndedStep }
  /** What a script logged or returned, or a command wrote. */
  | { kind: 'output'; text: string; isError?: boolean }
  | { kind: 'ended'; outcome: Outcome; notes: string[] };

export type Entry = Content & { at: string };

/** It changes in place, but an entry never does: one that gains its result is replaced, so views can tell by identity. */
export interface Conversation {
  entries: Entry[];
  /** The reply that is streaming in. */
  draft: { text: string; thinking: string };
  /** Of the last durable event. */
  seq: number;
  /** Sent, and not yet given to the model. */
  inbox: string[];
  /** The last of those, which came in the middle of a step. A view shows them below all else, until they are entries. */
  unheard: Entry[];
  /** All that it has started, by id. `status` says how a command ended; an agent's is in its record. */
  tasks: Map<string, TaskStart & { status?: string }>;
  /** Where the calls of the last reply begin. */
  callsAt: number;
  /** Of a workflow or a command, whose result is in no reply. */
  showsResult?: boolean;
}

const CHECK = 'Check';
const ATTACHED = 'Attached';
const NO_DRAFT = { text: '', thinking: '' };

export const createConversation = (): Conversation => ({
  entries: [],
  draft: NO_DRAFT,
  seq: 0,
  inbox: [],
  unheard: [],
  tasks: new Map(),
  callsAt: 0,
});

/** A durable event that it has had already changes nothing, so a log and a live feed may overlap. */
export function extendConversation(conversation: Conversation, event: AgentEvent): void {
  const { draft } = conversation;
  if (event.type === 'delta') conversation.draft = { ...draft, [event.channel]: draft[event.channel] + event.text };
  else if (event.type === 'retry') conversation.draft = NO_DRAFT;
  else if ('seq' in event && event.seq > conversation.seq) {
    conversation.seq = event.seq;
    for (const content of fold(conversation, event)) conversation.entries.push({ at: event.at, ...content });
  }
}

/** Gives the entries that an event adds. */
function fold(conversation: Conversation, event: DurableEvent): Content[] {
  const { entries, inbox, unheard, tasks } = conversation;
  function amendCall(index: number, change: Partial<CallEntry>): [] {
    const entry = entries[conversation.callsAt + index];
    if (index >= 0 && entry?.kind === 'call') entries[conversation.callsAt + index] = { ...entry, ...change };
    return [];
  }

  /** Whether one was open. */
  function endCheck(ending: ToolResult): boolean {
    const entry = entries[conversation.callsAt];
    const isOpen = entry?.kind === 'call' && entry.name === CHECK && !entry.result;
    const result = { role: 'tool' as const, index: 0, name: CHECK, ...ending };
    if (isOpen) amendCall(0, { result, endedAt: event.at });
    return isOpen;
  }

  switch (event.type) {
    case 'agent.created':
      conversation.showsResult = Boolean(event.workflow ?? event.command);
      return event.command ? [{ kind: 'prompt', text: event.command.script }] : [];
    case 'phase.started':
      return [{ kind: 'phase', title: event.title }];
    case 'step.ended':
      return [{ kind: 'step', step: endedStep(event) }];
    case 'script.logged':
      return [{ kind: 'output', text: event.text, isError: event.isError }];
    case 'turn.started':
      if (event.prompt === null) return [];
      inbox.push(event.prompt);
      return [...unheard.splice(0), saying(event.prompt)];
    case 'inbox.added':
      inbox.push(event.text);
      unheard.push({ ...saying(event.text), at: event.at });
      return [];
    case 'inbox.dropped':
      inbox.splice(event.index, 1);
      return [];
    case 'message.user': {
      if (event.attached) return [attachedCall(event.attached, event.content)];
      // What was taken from the inbox stands at the end, and has been shown.
      const taken = inbox.splice(0, event.taken).join('\n\n');
      const rest = (
        event.content.endsWith(taken) ? event.content.slice(0, event.content.length - taken.length) : event.content
      ).trim();
      return [...unheard.splice(0, unheard.length - inbox.length), ...(rest ? [saying(rest)] : [])];
    }
    case 'message.assistant': {
      const { content: text, thinking = '', calls } = event.message;
      const reply: Content[] = text.trim() || thinking.trim() ? [{ kind: 'reply', text, thinking }] : [];
      conversation.draft = NO_DRAFT;
      conversation.callsAt = entries.length + reply.length;
      return [
        ...reply,
        ...calls.map(
          ({ name, arguments: json }): Content => ({
            kind: 'call',
            name,
            arguments: json,
            summary: summarizeCall(name, json),
          }),
        ),
      ];
    }
    case 'command.ended': {
      const task = tasks.get(event.id);
      if (task) task.status = event.status;
      return [];
    }
    case 'task.started':
      tasks.set(event.task.id, { ...event.task });
      return event.task.within || event.task.index === undefined
        ? []
        : amendCall(event.task.index, {
            taskId: event.task.id,
            isBackgroundCommand: event.task.kind === 'command' && event.task.background,
          });
    case 'message.tool':
      return amendCall(event.message.index, { result: event.message, endedAt: event.at });
    // A check reads like a call, though the model did not make it.
    case 'verify.started':
      conversation.callsAt = entries.length;
      return [
        {
          kind: 'call',
          name: CHECK,
          arguments: JSON.stringify({ command: event.command }),
          summary: describeCheck(event),
        },
      ];
    case 'verify.ended':
      endCheck({ content: event.output, isError: !event.passed });
      return [];
    case 'output.kept':
      return endCheck({ content: event.output, isError: true, stopped: 'interrupted' })
        ? []
        : [{ kind: 'output', text: event.output }];
    case 'context.compacted':
      return [{ kind: 'compacted', summary: event.summary }];
    case 'turn.rolled_back':
      inbox.pop();
      return [{ kind: 'note', text: 'The turn could not start, and was rolled back.' }];
    case 'turn.ended':
      endCheck({ content: 'The turn ended first.', isError: true, stopped: 'interrupted' });
      for (const task of tasks.values()) if (task.kind === 'command') task.status ??= 'ended';
      conversation.draft = NO_DRAFT;
      return [
        ...(conversation.showsResult && event.result ? [{ kind: 'output' as const, text: event.result }] : []),
        ...unheard.splice(0),
        { kind: 'ended', outcome: event.outcome, notes: event.notes },
      ];
    default:
      return [];
  }
}

/** It reads like a call, whose arguments hold what the model was given. */
function attachedCall({ label, summary, isError }: Attached, given: string): CallEntry {
  const result = { role: 'tool' as const, index: 0, name: ATTACHED, content: summary, isError };
  return { kind: 'call', name: ATTACHED, arguments: JSON.stringify({ given }), summary: printable(label), result };
}

const saying = (text: string): Content =>
  /^<(agentd_note|git-context)>/.test(text)
    ? { kind: 'note', text: text.replace(/<\/?agentd_note>\n?/g, '').trim() }
    : { kind: 'prompt', text };
