// Which agent the chat is with, and what is asked of the daemon for it.
import { join, relative } from 'node:path';
import type { Attachment } from '../../../shared/domain/attachment.ts';
import { type AgentRecord, isRunning, type Mode } from '../../../shared/domain/record.ts';
import { kindOfId } from '../../../shared/domain/ids.ts';
import { isInside } from '../../../shared/node/paths.ts';
import type { Caller, Results, RunOptions } from '../../../shared/protocol/api.ts';
import { type Conversation, createConversation } from '../../../shared/view/conversation.ts';
import type { Store } from '../../../shared/client/store.ts';

export interface Session {
  store: Store;
  caller: Caller;
  /** Null until the first message. */
  id: string | null;
  conversation: Conversation;
  /** For the next turn that starts. The agent keeps them from then on. */
  options: RunOptions;
  /** Null if this terminal could not start a turn, as when it has no key. */
  preview: Results['preview'] | null;
  /** Set if the next message starts a fork, which may end `before` an earlier message. */
  fork: { before?: string } | null;
  /** Of the commands that the person has run since their last message. */
  outputs: Attachment[];
  /** When they last ran one during a turn, whose changes may then count as the agent's. Empty if never. */
  ranDuringTurnAt: string;
}

type Settings = Pick<AgentRecord, 'mode' | 'planMode' | 'swarmMode'>;

export async function openSession(store: Store, caller: Caller, id: string | undefined, options: RunOptions) {
  const conversation = createConversation();
  const session: Session = {
    store,
    caller,
    id: null,
    conversation,
    options,
    preview: null,
    fork: null,
    outputs: [],
    ranDuringTurnAt: '',
  };
  try {
    session.preview = await store.request('preview', { id, caller, options });
  } catch (error) {
    // An earlier agent can be read and steered even if its model or its folder is gone.
    const isOnlyOpening = Object.entries(options).every(([name, value]) => name === 'onAsk' || value === undefined);
    if (id === undefined || kindOfId(id) !== 'agent' || !isOnlyOpening) throw error;
  }
  if (id !== undefined) await attach(session, await store.request('show', { id }));
  return session;
}

async function attach(session: Session, record: AgentRecord): Promise<void> {
  const { store, id: before } = session;
  store.add([record]);
  session.conversation = await store.follow(record.id);
  session.id = record.id;
  if (before !== null && before !== record.id) store.unfollow(before);
}

export const recordOf = ({ store, id }: Session): AgentRecord | undefined => store.agents.get(id ?? '');

/** The folder in which the agent works, or will. */
export const cwdOf = (session: Session): string => recordOf(session)?.cwd ?? session.options.cwd ?? session.caller.cwd;

/** The folder in which it was started, even if it works in a worktree. */
export const originOf = ({ cwd, worktree }: AgentRecord): string =>
  worktree && isInside(worktree.root, cwd) ? join(worktree.origin, relative(worktree.root, cwd)) : cwd;

/** Only an external agent's window is unknown. */
export const isExternal = ({ preview }: Session): boolean => preview?.contextWindow === 0;

export function isBusy(session: Session): boolean {
  const record = recordOf(session);
  return record !== undefined && isRunning(record);
}

/** What holds now while a turn runs, and otherwise what the next one will have. */
export function settingsOf(session: Session): Settings {
  const record = recordOf(session);
  if (record && isRunning(record)) return record;
  const { options, preview } = session;
  return {
    mode: options.mode ?? record?.mode ?? preview?.mode ?? 'auto',
    planMode: options.plan ?? record?.planMode ?? false,
    swarmMode: record?.swarmMode ?? options.swarmMode ?? null,
  };
}

/** Starts the agent, its fork or its next turn, or steers the turn that runs. True if a turn started. */
export async function say(
  session: Session,
  text: string,
  files: Attachment[],
  more: RunOptions = {},
): Promise<boolean> {
  const options = { ...session.options, ...more };
  const attachments = [...session.outputs, ...files];
  const isStarted = await deliver(session, text, attachments, options);
  session.outputs = [];
  if (isStarted) Object.assign(session, { options: { onAsk: options.onAsk }, fork: null });
  return isStarted;
}

async function deliver(
  session: Session,
  text: string,
  attachments: Attachment[],
  options: RunOptions,
): Promise<boolean> {
  const { store, caller, id, fork } = session;
  if (id === null) await attach(session, await store.request('run', { caller, options, prompt: text, attachments }));
  else if (fork) {
    const { planMode: plan, swarmMode } = settingsOf(session);
    const kept = { plan, ...(swarmMode === 'manual' && { swarmMode }), ...options };
    await attach(
      session,
      await store.request('fork', { id, caller, options: kept, prompt: text, attachments, ...fork }),
    );
  } else return (await store.request('say', { id, caller, options, text, attachments })).started;
  return true;
}

/** Changes the options of the next turn, unless the daemon would refuse them. */
export async function prepare(session: Session, change: RunOptions): Promise<void> {
  const { store, caller, id } = session;
  const options = { ...session.options, ...change };
  session.preview = await store.request('preview', { id: id ?? undefined, caller, options });
  Object.assign(session.options, change);
}

export async function setPermissions(session: Session, change: { mode: Mode } | { plan: boolean }): Promise<void> {
  if (session.id === null) return prepare(session, change);
  await session.store.request('permissions', { id: session.id, ...change });
  delete session.options['mode' in change ? 'mode' : 'plan'];
}

export async function setSwarmMode(session: Session, on: boolean): Promise<void> {
  if (session.id === null) return prepare(session, { swarmMode: on ? 'manual' : undefined });
  await session.store.request('swarmMode', { id: session.id, on });
  delete session.options.swarmMode;
}
