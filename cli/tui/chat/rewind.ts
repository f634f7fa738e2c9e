// `/rewind`: goes back to before an earlier message, by an undo, a fork or both.
import type { SentMessage } from '../../../shared/domain/attachment.ts';
import { messageOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { ago } from '../../../shared/view/numbers.ts';
import { printable } from '../../../shared/view/text.ts';
import { restoreText } from '../editor.ts';
import { askUndo, showPlan, undoSince } from './changes.ts';
import { type Chat, idleIdOf, notify } from './chat.ts';
import { isExternal, recordOf } from './session.ts';
import { resumeSession } from './sessions.ts';

export async function rewind(chat: Chat): Promise<void> {
  const { messages } = await chat.session.store.request('messages', { id: idleIdOf(chat) });
  if (messages.length === 0) return notify(chat, 'There is no message to go back to.');
  chat.menu = {
    title: 'Go back to before which message?',
    choices: messages.map(({ at, text }) => ({ label: labelOf(chat, text), hint: ago(at, Date.now()) })),
    selected: messages.length - 1,
    onPick: ([index = 0]) => messages[index] && askWhat(chat, messages[index]),
  };
}

const labelOf = ({ screen }: Chat, text: string): string => printable(oneLine(text, Math.max(20, screen.width - 22)));

async function askWhat(chat: Chat, message: SentMessage): Promise<void> {
  const { session } = chat;
  const { id, at, text } = message;
  function forkThere(): void {
    session.fork = { before: at };
    restoreText(chat.editor, printable(text));
    notify(
      chat,
      `Your next message goes on from before that one, in a fork. ${session.id} keeps the whole conversation. Esc stays here.`,
    );
  }
  const both = { label: 'Files and conversation', words: ['both'], run: () => undoSince(chat, message, {}, forkThere) };
  const conversation = { label: 'Conversation only', hint: 'the files stay as they are', run: forkThere };
  const files = { label: 'Files only', hint: 'the agent is told', run: () => undoSince(chat, message, {}) };
  const inOriginal = {
    label: `Go to ${id}`,
    hint: 'it got that message, so only it can take back the files',
    run: () => resumeSession(chat, id).then(() => askWhat(chat, message)),
  };

  // A fork's worktree began as a copy, with no record of how its files came about.
  const isCopied = id !== session.id && recordOf(session)?.worktree;
  if (!isCopied)
    await askUndo(chat, message, { dryRun: true }).then(
      (plan) => showPlan(chat, message, plan),
      (error: unknown) => notify(chat, messageOf(error), 'warn'),
    );
  const all = isCopied ? [inOriginal, conversation] : [both, conversation, files];
  const ways = all.filter((way) => !isExternal(session) || (way !== both && way !== conversation));
  chat.menu = {
    title: `Go back to before "${labelOf(chat, text)}"`,
    choices: ways,
    selected: 0,
    onPick: ([index = 0]) => ways[index]?.run(),
  };
}
