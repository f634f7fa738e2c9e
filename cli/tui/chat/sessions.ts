// The sessions of a folder, and going from one to another: `--continue`, `/resume` and `/clear`.
import { listPages, type Requester } from '../../../shared/client/pages.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { type AgentRecord, isRunning } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { resolved } from '../../../shared/node/paths.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import { ago } from '../../../shared/view/numbers.ts';
import { dim, type Line, printable, strong, toned } from '../../../shared/view/text.ts';
import { type Chat, checkNoCommandRuns, notify, printFinished, show } from './chat.ts';
import { createScrollback } from './scrollback.ts';
import { cwdOf, isBusy, openSession, originOf, recordOf, type Session, settingsOf } from './session.ts';
import { loadMembers, loadTasks } from './tasks.ts';

/** How much of an earlier conversation is shown at first. Ctrl-O shows all. */
const ENTRIES_SHOWN = 200;

const lastActive = ({ endedAt, startedAt, createdAt }: AgentRecord): string => endedAt ?? startedAt ?? createdAt;

/** The agents that a person started there, the latest first. */
async function sessionsIn(daemon: Requester, folder: string): Promise<AgentRecord[]> {
  const real = resolved(folder);
  const isStartedByPerson = ({ id, kind, sessionId, guest }: AgentRecord) =>
    kind === 'agent' && id === sessionId && !guest;
  const found: AgentRecord[] = [];
  for await (const { records } of listPages(daemon, true))
    found.push(...records.filter((record) => isStartedByPerson(record) && resolved(originOf(record)) === real));
  return found.sort((a, b) => lastActive(b).localeCompare(lastActive(a)));
}

export async function latestIn(daemon: Requester, folder: string): Promise<string> {
  const [latest] = await sessionsIn(daemon, folder);
  if (latest) return latest.id;
  throw new AgentdError('unknown', `There is no session in ${folder} yet. Leave out --continue to start one.`);
}

/** Begins to show the chat's session. */
export function introduce(chat: Chat): void {
  const { session, screen } = chat;
  const skipped = Math.max(0, session.conversation.entries.length - ENTRIES_SHOWN);
  chat.scrollback = createScrollback(session.conversation, skipped);
  screen.print([[strong('agentd'), dim(` in ${cwdOf(session)}`)]]);
  if (skipped) screen.print([dim(`${skipped} earlier entries are left out. Ctrl-O shows them.`)]);
}

/** What to know on leaving a session. */
export function partingLines(session: Session): Line[] {
  const { id } = session;
  if (id === null) return [];
  const unmerged = `Its changes are in a worktree, not in your checkout. To see them: agentd diff ${id}. To bring them in: agentd merge ${id}`;
  return [
    ...(isKept(recordOf(session)?.worktree) ? [toned('warn', unmerged)] : []),
    dim(`${isBusy(session) ? 'It is still running. ' : ''}To come back: agentd chat ${id}`),
  ];
}

function startFolderOf(session: Session): string {
  const record = recordOf(session);
  return record ? originOf(record) : cwdOf(session);
}

/** With `words`, only those whose first message or id has them all. */
export async function pickSession(chat: Chat, words: string): Promise<void> {
  const { session, screen } = chat;
  const wanted = words.toLowerCase().split(/\s+/);
  const all = (await sessionsIn(session.store, startFolderOf(session))).filter(({ id }) => id !== session.id);
  const found = all.filter(({ id, description }) =>
    wanted.every((word) => `${id} ${description}`.toLowerCase().includes(word)),
  );
  if (all.length === 0) return notify(chat, 'This folder has no other session.');
  if (found.length === 0) notify(chat, `No session has "${oneLine(words, 60)}" in its id or its first words.`, 'warn');
  const listed = found.length > 0 ? found : all;
  chat.menu = {
    title: 'Sessions in this folder',
    choices: listed.map((record) => {
      const hint = factsOf(record);
      const label = printable(oneLine(record.description, Math.max(20, screen.width - hint.length - 9)));
      return { label, hint, words: [record.id] };
    }),
    selected: 0,
    hint: 'Enter to choose, Esc to go back, or type words to look for',
    onPick: ([index = 0]) => listed[index] && resumeSession(chat, listed[index].id),
    onText: (typed) => pickSession(chat, typed.trim()),
  };
}

/** Flags hold for the first session of a chat, as they do with an id. */
export const resumeSession = (chat: Chat, id: string): Promise<void> =>
  switchTo(chat, id, chat.session.options === chat.flags ? chat.flags : { onAsk: chat.flags.onAsk });

const factsOf = (record: AgentRecord): string =>
  [
    isRunning(record) ? 'running' : ago(lastActive(record), Date.now()),
    record.forkOf && 'fork',
    isKept(record.worktree) && 'unmerged',
    record.id,
  ]
    .filter(Boolean)
    .join(' · ');

/** The new conversation has this one's folder, type, model and mode. */
export function clear(chat: Chat): Promise<void> {
  const { session, flags } = chat;
  const record = recordOf(session);
  if (!record) return switchTo(chat, undefined, session.options);
  const { mode, planMode: plan } = settingsOf(session);
  const model = session.options.model ?? (record.model || undefined);
  const worktree = record.worktree ? true : undefined;
  return switchTo(chat, undefined, { ...flags, cwd: originOf(record), type: record.type, model, mode, plan, worktree });
}

async function switchTo(chat: Chat, id: string | undefined, options: RunOptions): Promise<void> {
  checkNoCommandRuns(chat);
  const left = chat.session;
  const session = await openSession(left.store, left.caller, id, options);
  await Promise.all([loadTasks(session), loadMembers(session)]);
  printFinished(chat);
  if (left.id !== null) left.store.unfollow(left.id);
  show(chat, [...partingLines(left), '', dim('─'.repeat(chat.screen.width))]);
  chat.session = session;
  introduce(chat);
}
