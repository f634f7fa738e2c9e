import type { AgentType } from '../../shared/domain/agent-type.ts';
import type { Attachment } from '../../shared/domain/attachment.ts';
import type { ChangeSet, Undo } from '../../shared/domain/changes.ts';
import type { ProtectedStart } from '../../shared/domain/check.ts';
import type { DurableEvent, EventOf, TaskStart, Told, TurnOptions, Withholding } from '../../shared/domain/events.ts';
import {
  type AssistantMessage,
  imageIn,
  type Message,
  type ToolCall,
  type ToolResult,
} from '../../shared/domain/message.ts';
import type { ShellCommand } from '../../shared/domain/shell.ts';
import { estimateTokens, totalTokens } from '../../shared/domain/usage.ts';
import type { SeenFile } from '../../shared/domain/workspace.ts';
import { createQueue, extendQueue, type Queue } from './queue.ts';
import { createRoster, extendRoster, type Roster } from './roster.ts';
import { createSteps, extendSteps, type Steps } from './steps.ts';

const TOKENS_PER_IMAGE = 1500;

export interface Task extends TaskStart {
  /** Whether the agent has been given its result. */
  reported: boolean;
  /** How a command ended. An agent's status is in its own record. */
  commandStatus?: string;
}

/** A tool's result, and the tasks whose results it carries. */
export interface ReportingResult extends ToolResult {
  reports?: string[];
}

/** All that an agent's events say beyond its record. It changes in place, since it grows with the conversation. */
export interface History {
  type: AgentType;
  options: TurnOptions;
  messages: Message[];
  /** The working folder that the system prompt names. */
  promptCwd?: string;
  /** What the model wrote at the latest compaction. */
  summary?: string;
  /** The server's last count, plus an estimate for what came after. */
  tokens: number;
  /** The first thing that it was asked, and the latest: compaction keeps both word for word. */
  firstRequest: string | null;
  latestRequest: string | null;
  /** What each of its turns was started with, and what people sent it meanwhile. */
  prompts: string[];
  sent: string[];
  inbox: string[];
  /** What came with each text of the inbox. */
  enclosed: Attachment[][];
  /** Those whose texts the model has been given, and that it has yet to get. */
  attachments: Attachment[];
  /** The text in the inbox, if any, that agentd wrote and no person did. */
  inboxNote?: string;
  /** From agentd, for the model's next step. */
  notes: string[];
  /** By their `order`. An undo is here until it is redone. */
  changes: Map<number, ChangeSet>;
  undos: Map<number, Undo>;
  tasks: Map<string, Task>;
  told: Told;
  /** By path, the files that it has read or written, the latest last. */
  seen: Map<string, SeenFile>;
  /** Set while a protected file may differ from it. */
  protectedStart?: ProtectedStart;
  /** Added since it began, by a person. */
  rules: { allow: string[]; similar: string[]; deny: string[] };
  /** An external agent's own. */
  session?: EventOf<'session.opened'>['session'];
  /** Empty, but for a swarm. */
  roster: Roster;
  /** Only a merge queue has one. */
  queue?: Queue;
  /** Only a workflow has these. */
  steps?: Steps;
  /** Only a shell node has this. `code` is there once its command has ended. */
  shell?: ShellCommand & { hasBegun?: true; code?: number | null };
  /** The latest turn. `promptAt` is its prompt's place in the inbox, until its first step. */
  turn: { number: number; steps: number; promptAt: number | null };
}

export const createHistory = ({
  agentType,
  options,
  members = 0,
  queue,
  workflow,
  command,
}: EventOf<'agent.created'>): History => ({
  type: agentType,
  options,
  messages: [],
  tokens: 0,
  firstRequest: null,
  latestRequest: null,
  prompts: [],
  sent: [],
  inbox: [],
  enclosed: [],
  attachments: [],
  notes: [],
  changes: new Map(),
  undos: new Map(),
  tasks: new Map(),
  told: {},
  seen: new Map(),
  rules: { allow: [], similar: [], deny: [] },
  roster: createRoster(members),
  queue: queue && createQueue(),
  steps: workflow && createSteps(),
  shell: command,
  turn: { number: 0, steps: 0, promptAt: null },
});

export function extendHistory(history: History, event: DurableEvent): void {
  extendRoster(history.roster, event);
  if (history.queue) extendQueue(history.queue, event);
  if (history.steps) extendSteps(history.steps, event);
  switch (event.type) {
    case 'turn.started':
      history.options = event.options;
      if (!event.options.protect?.length) history.protectedStart = undefined;
      history.turn = { number: history.turn.number + 1, steps: 0, promptAt: null };
      if (event.isNote) history.inboxNote = event.prompt ?? undefined;
      else if (event.prompt !== null) history.prompts.push(event.prompt);
      if (event.prompt !== null) history.turn.promptAt = addToInbox(history, event.prompt, event.attachments);
      return;
    case 'turn.rolled_back':
      if (history.turn.promptAt !== null) takeFromInbox(history, history.turn.promptAt, 1);
      return;
    case 'inbox.added':
      addToInbox(history, event.text, event.attachments);
      history.sent.push(event.text);
      return;
    case 'inbox.dropped':
      takeFromInbox(history, event.index, 1);
      return;
    case 'note.added':
      history.notes.push(event.text);
      return;
    case 'output.kept':
      history.notes.push(`This command was interrupted: ${event.command}\nThe end of its output:\n${event.output}`);
      return;
    case 'session.opened':
      history.session = event.session;
      return;
    case 'protect.set':
      history.protectedStart = event.start;
      return;
    case 'changes.recorded':
      history.changes.set(event.set.order, event.set);
      return;
    case 'changes.undone':
      history.undos.set(event.undo.order, event.undo);
      return;
    case 'changes.redone':
      history.undos.delete(event.order);
      return;
    case 'message.system':
      history.promptCwd = event.cwd;
      return addMessage(history, { role: 'system', content: event.content });
    case 'message.user':
      if (event.attached) return addAttached(history, event);
      if (history.firstRequest === null) history.firstRequest = event.content;
      else if (event.taken > 0) history.latestRequest = history.inbox.slice(0, event.taken).join('\n\n');
      history.attachments.push(...takeFromInbox(history, 0, event.taken));
      history.notes.splice(0, event.notes ?? 0);
      Object.assign(history.told, event.told);
      markReported(history, event.reports);
      return addMessage(history, { role: 'user', content: event.content });
    case 'message.assistant':
      addMessage(history, event.message);
      if (!event.spend) return;
      history.tokens = totalTokens(event.spend.usage);
      history.turn.steps++;
      return;
    case 'message.tool':
      for (const file of [event.message.file ?? []].flat()) markSeen(history, file);
      markReported(history, event.reports);
      return addMessage(history, event.message);
    case 'context.compacted':
      history.summary = event.modelSummary;
      history.messages.splice(1, history.messages.length - 1 - event.kept, { role: 'user', content: event.summary });
      history.tokens = history.messages.reduce((sum, message) => sum + tokensOf(message), 0);
      // A summary may have dropped it, so it is told again.
      history.told = {};
      return;
    case 'context.withheld':
      history.messages = withhold(history.messages, event);
      // Or compaction would bring it back.
      if (event.places.includes(1)) history.firstRequest = history.messages[1]?.content ?? null;
      return;
    case 'permissions.changed':
      history.options = { ...history.options, mode: event.mode ?? history.options.mode };
      history.rules.allow.push(...(event.allow ?? []));
      history.rules.similar.push(...(event.similar ?? []));
      history.rules.deny.push(...(event.deny ?? []));
      return;
    case 'task.started':
      history.tasks.set(event.task.id, { ...event.task, reported: event.task.within !== undefined });
      return;
    case 'shell.started':
      history.shell &&= { ...history.shell, hasBegun: true };
      return;
    case 'shell.ended':
      history.shell &&= { ...history.shell, code: event.code };
      return;
    case 'command.ended': {
      const task = history.tasks.get(event.id);
      if (task) task.commandStatus = event.status;
    }
  }
}

/** Gives its place there. */
function addToInbox({ inbox, enclosed }: History, text: string, attachments: Attachment[] = []): number {
  enclosed.push(attachments);
  return inbox.push(text) - 1;
}

/** Gives what came with those texts. */
function takeFromInbox({ inbox, enclosed }: History, from: number, count: number): Attachment[] {
  inbox.splice(from, count);
  return enclosed.splice(from, count).flat();
}

function addAttached(history: History, { content, image, attached }: EventOf<'message.user'>): void {
  history.attachments.shift();
  for (const file of [attached?.file ?? []].flat()) markSeen(history, file);
  addMessage(history, { role: 'user', content, image, attached });
}

/** Results are stored as they come, so that none is lost, and put in their calls' order here. */
function addMessage(history: History, message: Message): void {
  const before = history.messages.findLastIndex(
    (other) => message.role !== 'tool' || other.role !== 'tool' || other.index < message.index,
  );
  history.messages.splice(before + 1, 0, message);
  history.tokens += tokensOf(message);
}

function markSeen({ seen }: History, file: SeenFile): void {
  seen.delete(file.path);
  seen.set(file.path, file);
}

function markReported(history: History, ids: string[] = []): void {
  for (const id of ids) {
    const task = history.tasks.get(id);
    if (task) task.reported = true;
  }
}

export function tokensOf(message: Message): number {
  const calls = message.role === 'assistant' ? message.calls.map((call) => call.arguments).join('') : '';
  const image = imageIn(message) ? TOKENS_PER_IMAGE : 0;
  return estimateTokens(message.content + calls) + image;
}

export const lastReply = (messages: readonly Message[]): AssistantMessage | undefined =>
  messages.findLast((message) => message.role === 'assistant');

/** The last message, if it is the model's answer. */
export function finalAnswer(messages: readonly Message[]): AssistantMessage | undefined {
  const last = messages.at(-1);
  return last?.role === 'assistant' && last.calls.length === 0 ? last : undefined;
}

/** The calls of the last reply that have no result yet, each with its place in that reply. */
export function openCalls(messages: readonly Message[]): [index: number, call: ToolCall][] {
  const place = messages.findLastIndex((message) => message.role !== 'tool');
  const reply = messages[place];
  if (reply?.role !== 'assistant') return [];
  const answered = new Set(messages.slice(place + 1).map((message) => message.role === 'tool' && message.index));
  return [...reply.calls.entries()].filter(([index]) => !answered.has(index));
}

const NO_TEXT = '[Left out: the provider refused a request that held this.]';
const NO_IMAGE = '[The image is left out: the provider refused it, so it may be damaged or too large.]';

/** A copy of the conversation without that content. Every call keeps its result. */
export function withhold(
  messages: readonly Message[],
  { places, imagesOnly, instead = NO_TEXT }: Withholding,
): Message[] {
  const chosen = new Set(places);
  return messages.map((message, place) => {
    if (!chosen.has(place)) return message;
    if (message.role === 'tool' || (message.role === 'user' && message.image))
      return { ...message, image: undefined, content: imagesOnly ? `${message.content}\n${NO_IMAGE}` : instead };
    if (message.role !== 'assistant') return { ...message, content: NO_TEXT };
    const calls = message.calls.map(({ id, name }) => ({ id, name, arguments: '{}' }));
    return { role: 'assistant', content: NO_TEXT, calls };
  });
}
