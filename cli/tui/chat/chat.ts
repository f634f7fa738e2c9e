// The state of one open chat, and the few things that keys, commands and menus all do with it.
import { messageOf } from '../../../shared/domain/errors.ts';
import type { RunOptions } from '../../../shared/protocol/api.ts';
import type { AnswerGuard } from '../../../shared/view/answer-guard.ts';
import { type Line, type Tone, toned } from '../../../shared/view/text.ts';
import type { Screen } from '../../terminal/screen.ts';
import { type TextEditor, restoreText } from '../editor.ts';
import type { MentionMenu } from './mention-menu.ts';
import type { Menu } from './menu.ts';
import { createScrollback, type Scrollback, finishedLines } from './scrollback.ts';
import { prepare, recordOf, say, type Session } from './session.ts';

export interface Chat {
  home: string;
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

export async function send(chat: Chat, text: string, options?: RunOptions): Promise<void> {
  const { session } = chat;
  const { id: before, options: given } = session;
  if (!(await say(session, text, options))) return;
  if (before !== null && before !== session.id)
    notify(chat, `This is the fork ${session.id}. ${before} stays as it is.`);
  void attempt(chat, () => waitForTurn(session, given), text);
}

/** Only `wait` tells why a turn could not start. */
async function waitForTurn(session: Session, given: RunOptions): Promise<void> {
  try {
    await session.store.request('wait', { id: session.id ?? '' });
  } catch (error) {
    const status = recordOf(session)?.status;
    // A lost connection is not the turn's failure.
    if (status && status !== 'idle') return;
    session.options = given;
    if (!status) session.id = null;
    throw error;
  }
  // By now the server may have told the size of its context.
  await prepare(session, {}).catch(() => {});
}
