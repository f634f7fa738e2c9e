import { AgentdError } from '../../../shared/domain/errors.ts';
import { MODES, type Mode } from '../../../shared/domain/record.ts';
import { alignColumns } from '../../../shared/view/columns.ts';
import { dim, strong } from '../../../shared/view/text.ts';
import { diff, merge, redo, undo } from './changes.ts';
import { attempt, type Chat, idOf, notify, send, show } from './chat.ts';
import { restoreText } from '../editor.ts';
import { rewind } from './rewind.ts';
import { isBusy, isExternal, prepare, recordOf, setPermissions, setSwarmMode, settingsOf } from './session.ts';
import { clear, pickSession } from './sessions.ts';
import { listTasks } from './tasks.ts';

interface Command {
  name: string;
  takes?: string;
  summary: string;
  run(chat: Chat, argument: string): unknown;
}

const MODE_HINTS: Record<Mode, string> = {
  manual: 'asks before edits and commands',
  auto: 'asks only before what is risky',
  yolo: 'never asks',
};

const KEYS = [
  ['Enter', 'send; during a turn, steer it'],
  ['Ctrl-J, Alt-Enter', 'a new line, as does \\ before Enter'],
  ['Esc', 'interrupt the turn, with all that it started'],
  ['Up, Down, Ctrl-R', 'earlier messages; Ctrl-R looks for what you typed'],
  ['@', 'find a file or folder to mention; Tab completes it'],
  ['!COMMAND', 'run it yourself; the output goes with your next message'],
  ['Ctrl-G', 'write the message in $VISUAL or $EDITOR'],
  ['Shift-Tab', 'plan mode on or off'],
  ['Ctrl-O', 'the conversation in full, or short again'],
  ['Ctrl-D, Ctrl-C twice', 'leave; the work goes on'],
];

const COMMANDS: Command[] = [
  { name: 'swarm', takes: 'on|off|TASK', summary: 'split work over many subagents', run: swarm },
  { name: 'plan', takes: '[on|off|TASK]', summary: 'change nothing until you accept a plan', run: plan },
  { name: 'mode', takes: '[MODE]', summary: 'what it may do without asking', run: mode },
  { name: 'model', takes: '[NAME]', summary: 'the model, from the next turn on', run: model },
  { name: 'tasks', summary: 'read or kill what it has started', run: listTasks },
  { name: 'diff', summary: 'what this conversation has changed', run: diff },
  { name: 'undo', summary: 'take back the latest changes to files', run: (chat) => undo(chat) },
  { name: 'redo', summary: 'bring back what /undo took back', run: redo },
  { name: 'rewind', summary: 'go back to before an earlier message', run: rewind },
  { name: 'merge', summary: "bring a worktree's changes into your checkout", run: (chat) => merge(chat) },
  { name: 'compact', summary: 'replace older steps by a summary', run: compact },
  { name: 'fork', takes: '[MESSAGE]', summary: 'go on in a copy of this conversation', run: fork },
  { name: 'clear', summary: 'start a new conversation, and keep this one', run: clear },
  { name: 'resume', takes: '[WORDS]', summary: 'go on with another session of this folder', run: pickSession },
  { name: 'help', summary: 'commands and keys', run: help },
  { name: 'exit', summary: 'leave; the work goes on', run: (chat) => chat.leave() },
];

/** Those that the text may be the start of. */
export const commandsFitting = (text: string): Command[] =>
  text.startsWith('/') ? COMMANDS.filter(({ name }) => `/${name}`.startsWith(text.toLowerCase())) : [];

/** A path such as /etc/hosts is no command. */
export const isCommand = (text: string): boolean => /^\/[a-z]+(\s|$)/i.test(text);

export function runCommand(chat: Chat, text: string): unknown {
  const [word = ''] = text.split(/\s/, 1);
  const command = COMMANDS.find(({ name }) => `/${name}` === word.toLowerCase());
  const argument = text.slice(word.length).trim();
  if (!command) throw usage(`There is no command ${word}. /help lists them; a space before it sends it as a message.`);
  if (argument && !command.takes) throw usage(`${word} takes nothing after it.`);
  return command.run(chat, argument);
}

const usage = (message: string) => new AgentdError('usage', message);

async function swarm(chat: Chat, argument: string): Promise<void> {
  const { session } = chat;
  const word = argument.toLowerCase() || (settingsOf(session).swarmMode ? 'off' : 'on');
  async function proceed(): Promise<void> {
    if (word !== 'on' && word !== 'off') return send(chat, argument, { swarmMode: 'task' });
    await setSwarmMode(session, word === 'on');
    notify(chat, `Swarm mode is ${word}.`);
  }
  if (word === 'off' || settingsOf(session).mode !== 'manual') return proceed();
  const modes: Mode[] = ['auto', 'yolo', 'manual'];
  const typed = `/swarm ${argument}`;
  chat.menu = {
    title: 'In manual mode, every member of a swarm asks you before it acts.',
    choices: modes.map((name) => ({
      label: `${name === 'manual' ? 'Stay in' : 'Switch to'} ${name}`,
      hint: MODE_HINTS[name],
      words: [name],
    })),
    selected: 0,
    async onPick([index = 0]) {
      if (modes[index] !== 'manual') await mode(chat, modes[index] ?? '');
      await attempt(chat, proceed, typed);
    },
    onCancel: () => word !== 'on' && restoreText(chat.editor, typed),
  };
}

async function plan(chat: Chat, argument: string): Promise<void> {
  const word = argument.toLowerCase() || (settingsOf(chat.session).planMode ? 'off' : 'on');
  await setPermissions(chat.session, { plan: word !== 'off' });
  notify(chat, word === 'off' ? 'Plan mode is off.' : 'Plan mode is on: nothing changes until you accept a plan.');
  if (word !== 'on' && word !== 'off') await send(chat, argument);
}

async function mode(chat: Chat, argument: string): Promise<void> {
  if (!argument) {
    chat.menu = {
      title: 'Permission mode',
      choices: MODES.map((label) => ({ label, hint: MODE_HINTS[label] })),
      selected: MODES.indexOf(settingsOf(chat.session).mode),
      onPick: ([index = 0]) => mode(chat, MODES[index] ?? ''),
    };
    return;
  }
  const wanted = MODES.find((name) => name === argument.toLowerCase());
  if (!wanted) throw usage(`There is no mode "${argument}". The modes are: ${MODES.join(', ')}.`);
  await setPermissions(chat.session, { mode: wanted });
  notify(chat, `Mode ${wanted}: it ${MODE_HINTS[wanted]}.`);
}

async function model(chat: Chat, name: string): Promise<void> {
  const { session } = chat;
  if (name) {
    await prepare(session, { model: name });
    return notify(chat, `From the next turn on, the model is ${name}.`);
  }
  if (isExternal(session)) throw usage("Name one of this external agent's own models: /model NAME");
  const current = session.options.model ?? recordOf(session)?.model ?? session.preview?.model;
  const listed = await session.store.request('models', { caller: session.caller, model: current });
  const names = [...new Set([...listed.models, ...(current ? [current] : [])])];
  chat.menu = {
    title: 'Model',
    choices: names.map((label) => ({ label, hint: label === current ? 'current' : '' })),
    selected: Math.max(0, names.indexOf(current ?? '')),
    hint: 'Enter to choose, or type a name',
    onPick: ([index = 0]) => model(chat, names[index] ?? ''),
    onText: (typed) => model(chat, typed.trim()),
  };
}

/** It may wait for a long step, so nothing waits for it. */
function compact(chat: Chat): void {
  const { store, caller } = chat.session;
  const id = idOf(chat);
  if (chat.isCompacting) return;
  if (isBusy(chat.session)) notify(chat, 'It will compact before its next step.');
  chat.isCompacting = true;
  void attempt(chat, async () => {
    const { compacted } = await store.request('compact', { id, caller }).finally(() => (chat.isCompacting = false));
    if (!compacted) notify(chat, 'There is too little to summarize.');
  });
}

async function fork(chat: Chat, message: string): Promise<void> {
  idOf(chat);
  chat.session.fork = {};
  if (message) await send(chat, message);
}

function help(chat: Chat): void {
  const commands = COMMANDS.map(({ name, takes = '', summary }) => [`/${name} ${takes}`, summary]);
  const rows = [...commands, ['', ''], ...KEYS].map(([what = '', does = '']) => [strong(`  ${what}`), dim(does)]);
  show(chat, alignColumns(rows, chat.screen.measure));
}
