// The part of the chat that is redrawn: what still changes, then the editor and the status line.
import { isRunning } from '../../../shared/domain/record.ts';
import { isSwarm } from '../../../shared/domain/swarm.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { swarmLines } from '../../../shared/view/swarm.ts';
import { dim, type Line, spansOf, toned } from '../../../shared/view/text.ts';
import { liveTree } from '../../../shared/view/tree.ts';
import { workflowLines } from '../../../shared/view/workflow.ts';
import { wrap } from '../../../shared/view/wrap.ts';
import type { Frame } from '../../terminal/screen.ts';
import { layOut } from '../editor.ts';
import { openRequests } from './requests.ts';
import type { Chat } from './chat.ts';
import { isCommand } from './commands.ts';
import { menuOf, suggestionsOf } from './input.ts';
import { choiceRows, namedBy } from './menu.ts';
import { liveLines } from './scrollback.ts';
import { isBusy, recordOf } from './session.ts';
import { shellRows } from './shell.ts';
import { activityLines, statusLine, todoLines } from './status.ts';

const AGENT_ROWS = 8;
const CHOICE_ROWS = 10;

export function footerOf(chat: Chat, now: number): Frame {
  const { session, screen } = chat;
  const { width, height, measure } = screen;
  const rule = dim('─'.repeat(width));
  const editor = editorRows(chat, Math.max(1, Math.floor(height / 3)));
  const below = [rule, chat.hint ? toned('warn', `  ${chat.hint}`) : statusLine(session, width, measure)];

  // Each part takes its room before those above it.
  let room = height - 2 - editor.rows.length - below.length;
  function fit(rows: Line[]): Line[] {
    const kept = rows.length ? ['', ...rows].slice(0, Math.max(0, room)) : [];
    room -= kept.length;
    return kept;
  }
  const choices = fit(menuRows(chat, Math.min(CHOICE_ROWS, room - 2)));
  const shell = chat.asking ? [] : fit(shellRows(chat, room - 1, now));
  const todos = choices.length ? [] : todoLines(recordOf(session)?.todos ?? []);
  const activity = chat.asking ? [] : fit([...activityLines(chat, now), ...todos]);
  // The request that stands above must stay in sight.
  if (chat.asking) room = 0;
  const tasks = fit(taskRows(chat, room - 3, now));
  const live =
    room > 0
      ? liveLines(chat.scrollback, session.store.agents, session.store.agents.outputOf(session.id ?? '')).slice(-room)
      : [];
  const liveRows = live.flatMap((line) => wrap(line, width, measure)).slice(-room);

  const above = [...liveRows, ...tasks, ...activity, ...shell, ...choices, '', rule];
  const rows = [...above, ...editor.rows, ...below];
  const over = Math.min(above.length, Math.max(0, rows.length - height));
  const cursor = { row: above.length - over + editor.cursor.row, column: editor.cursor.column };
  return { rows: rows.slice(over, over + height), cursor };
}

function editorRows(chat: Chat, height: number) {
  const { rows, cursor } = layOut(chat.editor, chat.screen.width - 2, chat.screen.measure);
  const first = Math.max(0, cursor.row - height + 1);
  const lines = rows.map((row, index) => [
    index ? '  ' : toned('accent', '> '),
    chat.editor.text ? row : dim(placeholder(chat)),
  ]);
  return { rows: lines.slice(first, first + height), cursor: { row: cursor.row - first, column: cursor.column + 2 } };
}

function placeholder(chat: Chat): string {
  const menu = menuOf(chat);
  if (menu) return menu.hint ?? 'Enter to choose, Esc to go back';
  if (chat.session.fork) return 'The first message of the fork; Esc to stay here';
  return isBusy(chat.session) ? 'Type to steer it' : 'Type a message, / for commands, @ for files';
}

function menuRows(chat: Chat, height: number): Line[] {
  const paths = chat.mentions.rows(height);
  if (paths.length) return paths;
  const suggestions = suggestionsOf(chat).map(({ name, takes = '', summary }) => ({
    label: `/${name} ${takes}`.padEnd(20),
    hint: summary,
  }));
  if (suggestions.length) return choiceRows({ choices: suggestions }, chat.suggestion, height, false);
  const menu = menuOf(chat);
  const waiting = openRequests(chat.session).length;
  if (!menu) return waiting ? [toned('warn', 'A request waits for you: send or clear your message to see it.')] : [];
  const { text } = chat.editor;
  const selected = !text ? menu.selected : isCommand(text) ? -1 : namedBy(menu, text);
  const more = !chat.menu && waiting > 1 ? ` · ${counted(waiting - 1, 'more request')}` : '';
  return [[toned('warn', menu.title), dim(more)], ...choiceRows(menu, selected, height)];
}

/** A grid for each swarm, the phases of each workflow, and a line for each other agent. */
function taskRows({ session, screen }: Chat, height: number, now: number): Line[] {
  if (height < 1) return [];
  const { agents } = session.store;
  const running = agents.descendantsOf(session.id).filter(isRunning);
  const grids = running.filter(isSwarm).flatMap((swarm) => swarmLines(swarm, agents, now, screen.width - 2, height));
  const phases = running.flatMap((record) =>
    record.workflow ? workflowLines(record, now, Math.min(AGENT_ROWS, height)) : [],
  );
  const others = running.filter((record) => !isSwarm(record) && !record.workflow && !record.swarmId);
  const tree = liveTree(agents, Math.min(AGENT_ROWS, height), now, screen.measure, others);
  return [...tree, ...phases, ...grids].slice(0, height).map((line) => ['  ', ...spansOf(line)]);
}
