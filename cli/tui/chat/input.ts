// What each key does.
import { counted } from '../../../shared/view/numbers.ts';
import { dim } from '../../../shared/view/text.ts';
import { edit, restoreText, setText, takeText } from '../editor.ts';
import type { Key } from '../keys.ts';
import { attempt, type Chat, enqueue, notify, send, show } from './chat.ts';
import { commandsFitting, isCommand, runCommand } from './commands.ts';
import { editExternally } from './external-editor.ts';
import { remember } from './input-history.ts';
import { type Menu, namedBy, stepOf } from './menu.ts';
import { createScrollback } from './scrollback.ts';
import { cwdOf, isBusy } from './session.ts';
import { isShellCommand, runShellCommand } from './shell.ts';

const LEAVE_HINT = 'Press Ctrl-C again to leave. The work goes on; Esc would interrupt it.';

export const menuOf = ({ menu, asking }: Chat): Menu | null => menu ?? asking?.menu ?? null;

/** Not for a recalled command, where Up must go on through the history. */
export const suggestionsOf = ({ editor }: Chat) => (editor.recall ? [] : commandsFitting(editor.text));

export function handleKey(chat: Chat, key: Key): void {
  const { editor, hint, mentions } = chat;
  chat.hint = '';
  chat.asking?.guard.admits();
  if (mentions.press(key)) return;
  runKey(chat, key, hint);
  // A shell command or an answer to a menu has no mentions.
  const isMessage = !isShellCommand(editor.text) && !menuOf(chat);
  if (isMessage && ['text', 'backspace', 'tab'].includes(key.name)) mentions.open(cwdOf(chat.session));
  else mentions.close();
}

function runKey(chat: Chat, key: Key, hint: string): void {
  const { editor } = chat;
  if (suggestionKey(chat, key) || menuKey(chat, key)) return;
  switch (key.name) {
    case 'return':
      return submit(chat);
    case 'escape':
      return cancel(chat);
    case 'shift-tab':
      return enqueue(chat, () => runCommand(chat, '/plan'));
    case 'ctrl-o':
      return toggleFull(chat);
    case 'ctrl-g':
      return openEditor(chat);
    case 'ctrl-c':
      if (editor.text) editor.history.push(takeText(editor));
      else if (chat.menu || chat.shell) cancel(chat);
      else if (hint === LEAVE_HINT) chat.leave();
      else chat.hint = LEAVE_HINT;
      return;
    default:
      if (key.name === 'ctrl-d' && !editor.text) chat.leave();
      else edit(editor, key);
  }
}

function suggestionKey(chat: Chat, { name }: Key): boolean {
  const fitting = suggestionsOf(chat);
  const command = fitting[chat.suggestion];
  chat.suggestion = command && stepOf(name) ? (chat.suggestion + stepOf(name) + fitting.length) % fitting.length : 0;
  if (!command) return false;
  if (name === 'tab' || name === 'return') setText(chat.editor, `/${command.name}${name === 'tab' ? ' ' : ''}`);
  return stepOf(name) !== 0;
}

function menuKey(chat: Chat, { name, text }: Key): boolean {
  const menu = menuOf(chat);
  if (!menu?.choices.length || chat.editor.text) return false;
  const { choices, selected, ticked } = menu;
  if (stepOf(name)) menu.selected = (selected + stepOf(name) + choices.length) % choices.length;
  else if (!(ticked && name === 'text' && text === ' ')) return false;
  else if (!ticked.delete(selected)) ticked.add(selected);
  return true;
}

function submit(chat: Chat): void {
  const { editor } = chat;
  if (editor.text[editor.cursor - 1] === '\\') {
    for (const name of ['backspace', 'enter']) edit(editor, { name, text: '' });
    return;
  }
  const menu = menuOf(chat);
  if (menu && !isCommand(editor.text) && !isShellCommand(editor.text)) return answer(chat, menu);
  const shown = editor.text;
  const text = takeText(editor).trimEnd();
  if (isShellCommand(text) && !shown.startsWith('!')) {
    // Nothing runs from behind a paste's label.
    setText(editor, text);
    editor.cursor = 0;
    chat.hint = 'This begins with !, so Enter runs it. To send it, type a space first.';
    return;
  }
  if (text) {
    chat.menu = null;
    remember(chat.home, editor.history, text);
    const run = isCommand(text) ? runCommand : isShellCommand(text) ? runShellCommand : send;
    enqueue(chat, () => run(chat, text), text);
    return;
  }
  enqueue(chat, () => {
    const { session } = chat;
    const { store, id, caller, options, conversation } = session;
    return id && conversation.inbox.length && !isBusy(session) && store.request('resume', { id, caller, options });
  });
}

function answer(chat: Chat, menu: Menu): void {
  const { editor, asking } = chat;
  const isTyped = editor.text.trim() !== '';
  const named = isTyped ? namedBy(menu, editor.text) : -1;
  if (menu === asking?.menu && !asking.guard.isOpen) {
    chat.hint = 'That came too soon to be an answer. Read the request, and press Enter again.';
    return;
  }
  if (!isTyped && !menu.choices.length) return;
  if (isTyped && named < 0 && !menu.onText) {
    chat.hint = `Pick one of the ${counted(menu.choices.length, 'choice')}, or press Esc.`;
    return;
  }
  // So that an Enter pressed twice answers once.
  asking?.guard.show();
  const text = takeText(editor);
  const ticked = [...(menu.ticked ?? [])].toSorted((a, b) => a - b);
  chat.menu = null;
  if (isTyped && named < 0) enqueue(chat, () => menu.onText?.(text), text);
  else enqueue(chat, () => menu.onPick(isTyped ? [named] : ticked.length ? ticked : [menu.selected]));
}

/** Esc undoes the nearest thing: a menu, the person's command, a fork that has not begun, the turn, and unsent output. */
function cancel(chat: Chat): void {
  const { session, menu } = chat;
  chat.menu = null;
  if (menu) menu.onCancel?.();
  else if (suggestionsOf(chat).length) setText(chat.editor, '');
  else if (chat.shell) chat.shell.interrupt();
  else if (session.fork) {
    session.fork = null;
    notify(chat, 'No fork: your next message goes on from the end of this conversation.');
  } else {
    if (!isBusy(session) && session.outputs.length > 0) enqueue(chat, () => dropOutputs(chat));
    interrupt(chat);
  }
}

/** A message that was on its way has taken them by now. */
function dropOutputs(chat: Chat): void {
  const { length } = chat.session.outputs;
  chat.session.outputs = [];
  if (length > 0) notify(chat, `The output of your ${counted(length, 'command')} will not be sent.`);
}

function interrupt(chat: Chat): void {
  const { session } = chat;
  const kill = () => session.id && isBusy(session) && session.store.request('kill', { ids: [session.id] });
  // At once, since a hook may be holding up the queue. If this fails, so does the second, which reports it.
  Promise.resolve(kill()).catch(() => {});
  // And in the queue, so that it hits a turn that the last message is starting, and not the one that the next will.
  enqueue(chat, kill);
}

function openEditor(chat: Chat): void {
  const text = takeText(chat.editor);
  const write = async () => restoreText(chat.editor, await editExternally(text, chat.home));
  void attempt(chat, () => chat.lendTerminal(write), text);
}

function toggleFull(chat: Chat): void {
  const full = !chat.scrollback.full;
  show(chat, [dim(`── The conversation again, ${full ? 'in full' : 'in short'} ──`)]);
  chat.scrollback = createScrollback(chat.session.conversation, 0, full);
}
