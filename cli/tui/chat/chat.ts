// The state of one open chat, and the few things that keys, commands and menus all do with it.
import { MAX_ATTACHMENTS } from '../../../shared/domain/attachment.ts';
import { AgentdError, messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import type { AnswerGuard } from '../../../shared/view/answer-guard.ts';
import { type Line, type Tone, toned } from '../../../shared/view/text.ts';
import type { Screen } from '../../terminal/screen.ts';
import { type TextEditor, restoreText } from '../editor.ts';
import type { MentionMenu } from './mention-menu.ts';
import { mentionsIn } from './mentions.ts';
import type { Menu } from './menu.ts';
import { createScrollback, type Scrollback, finishedLines } from './scrollback.ts';
import { cwdOf, isBusy, prepare, recordOf, say, type Session } from './session.ts';
import type { UserCommand } from './user-command.ts';

export interface Chat {
  home: string;
  /** What the chat was opened with. */
  flags: RunOptions;
  session: Session;
  screen: Screen;
  scrollback: Scrollback;
  editor: TextEditor;
  mentions: MentionMenu;
  /** Opened by a command. It comes before a request's. */
  menu: Menu | null;
  asking: { requestId: string; menu: Menu; guard: AnswerGuard; isAnswered?: boolean } | null;
  /** Which of the commands that fit the typed text is selected. */
  suggestion: number;
  /** Stands in the status line until the next key. */
  hint: string;
  isCompacting: boolean;
  /** The `!command` that runs. */
  shell: UserCommand | null;
  /** What the person has entered is done in that order. */
  queue: Promise<void>;
  redraw(): void;
  lendTerminal(use: () => Promise<void>): Promise<void>;
  leave(): void;
}

/** Prints what has become final in the conversation. */
export function printFinished(chat: Chat): void {
  const { conversation, store } = chat.session;
  if (chat.scrollback.conversation !== conversation) {
    // A fork begins with a copy of what stands above.
    const prompt = conversation.entries.findLastIndex(({ kind }) => kind === 'prompt');
    chat.scrollback = createScrollback(conversation, Math.max(0, prompt), chat.scrollback.full);
  }
  chat.screen.print(finishedLines(chat.scrollback, store.agents));
}

export function show(chat: Chat, lines: Line[]): void {
  printFinished(chat);
  chat.screen.print(['', ...lines]);
  chat.redraw();
}

export function notify(chat: Chat, text: string, tone: Tone = 'dim'): void {
  show(
    chat,
    text.split('\n').map((line, index) => toned(tone, `${index ? ' ' : '·'} ${line}`)),
  );
}

/** Does it now. If it fails, says why and gives back what was typed for it. */
export async function attempt(chat: Chat, action: () => unknown, typed = ''): Promise<void> {
  try {
    await action();
  } catch (error) {
    notify(chat, messageOf(error), 'bad');
    if (typed) restoreText(chat.editor, typed);
  }
  chat.redraw();
}

export function enqueue(chat: Chat, action: () => unknown, typed = ''): void {
  chat.queue = chat.queue.then(() => attempt(chat, action, typed));
}

export function idOf({ session }: Chat): string {
  if (session.id === null) throw new AgentdError('usage', 'There is no conversation yet. Send a message first.');
  return session.id;
}

export function idleIdOf(chat: Chat): string {
  if (isBusy(chat.session)) throw new AgentdError('conflict', 'It is still working. Wait for it, or press Esc.');
  return idOf(chat);
}

export function checkNoCommandRuns({ shell }: Chat): void {
  if (shell) throw new AgentdError('conflict', 'Your command is still running. Wait for it, or press Esc.');
}

export async function send(chat: Chat, text: string, options?: RunOptions): Promise<void> {
  const { session } = chat;
  const { id: before, options: given } = session;
  checkNoCommandRuns(chat);
  const { attachments, unknown } = mentionsIn(text, cwdOf(session));
  const most = MAX_ATTACHMENTS - session.outputs.length;
  if (attachments.length > most)
    throw new AgentdError('usage', `The message names over ${most} files, so nothing was sent. Name their folder.`);
  const { outputs } = session;
  const kept = isKept(recordOf(session)?.worktree) ? ', with its own worktree' : '';
  const isStarted = await say(session, text, attachments, options);
  if (unknown.length > 0)
    notify(chat, `Not attached, since there is no such file: ${oneLine(unknown.join(', '), 200)}`);
  if (!isStarted) return;
  if (before !== null && before !== session.id)
    notify(chat, `This is the fork ${session.id}. ${before} stays as it is${kept}.`);
  void attempt(chat, () => waitForTurn(session, { options: given, outputs }), text);
}

/** Only `wait` tells why a turn could not start. The session then gets back what it had `given` to that turn. */
async function waitForTurn(session: Session, given: Pick<Session, 'options' | 'outputs'>): Promise<void> {
  try {
    await session.store.request('wait', { id: session.id ?? '' });
  } catch (error) {
    const status = recordOf(session)?.status;
    // A lost connection is not the turn's failure.
    if (status && status !== 'idle') return;
    Object.assign(session, given);
    if (!status) session.id = null;
    throw error;
  }
  // By now the server may have told the size of its context.
  await prepare(session, {}).catch(() => {});
}
