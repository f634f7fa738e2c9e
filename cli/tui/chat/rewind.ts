// `/rewind`: goes back to before an earlier message, by an undo, a fork or both.
import type { SentMessage } from '../../../shared/domain/attachment.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { ago } from '../../../shared/view/numbers.ts';
import { printable } from '../../../shared/view/text.ts';
import { restoreText } from '../editor.ts';
import { undoSince } from './changes.ts';
import { type Chat, idleIdOf, notify } from './chat.ts';
import { isExternal, recordOf } from './session.ts';

const WAYS = [
  { label: 'Files and conversation', words: ['both'], files: true, conversation: true },
  { label: 'Conversation only', hint: 'the files stay as they are', files: false, conversation: true },
  { label: 'Files only', hint: 'the agent is told', files: true, conversation: false },
];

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

function askWhat(chat: Chat, { at, text }: SentMessage): void {
  const { session } = chat;
  const ways = WAYS.filter(({ conversation }) => !conversation || !isExternal(session));
  function forkThere(): void {
    session.fork = { before: at };
    restoreText(chat.editor, printable(text));
    notify(
      chat,
      `Your next message goes on from before that one, in a fork. ${session.id} keeps the whole conversation. Esc stays here.`,
    );
  }
  chat.menu = {
    title: `Go back to before "${labelOf(chat, text)}"`,
    choices: ways,
    selected: 0,
    onPick([index = 0]) {
      const { files, conversation } = ways[index] ?? {};
      const { worktree, forkOf, createdAt = '' } = recordOf(session) ?? {};
      if (!files) return forkThere();
      if (worktree && forkOf && at < createdAt)
        notify(chat, `What ${forkOf} had changed before this fork was copied into its worktree, and stays.`, 'warn');
      return undoSince(chat, at, text, conversation ? forkThere : undefined);
    },
  };
}
