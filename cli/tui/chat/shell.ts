// `!command`: runs it, shows its output, and keeps that for the next message.
import { AgentdError } from '../../../shared/domain/errors.ts';
import { head, oneLine } from '../../../shared/domain/truncate.ts';
import { isKept } from '../../../shared/domain/workspace.ts';
import { counted } from '../../../shared/view/numbers.ts';
import { spinnerAt } from '../../../shared/view/status.ts';
import { dim, type Line, printable, strong, toned } from '../../../shared/view/text.ts';
import { type Chat, checkNoCommandRuns, notify, show } from './chat.ts';
import { cwdOf, isBusy, recordOf } from './session.ts';
import { UserCommand } from './user-command.ts';

const LIVE_LINES = 10;
const LIVE_CHARS = 4000;
const FIRST_LINES = 40;
const LAST_LINES = 160;
const LINE_CHARS = 1000;
/** The rest of a message's attachments is for its files. */
const COMMANDS_KEPT = 20;

/** `![` begins an image in Markdown. */
export const isShellCommand = (text: string): boolean => /^!(?!\[)/.test(text);

/** Resolves once it has started, so that requests can be answered while it runs. */
export async function runShellCommand(chat: Chat, text: string): Promise<void> {
  const { session } = chat;
  const command = text.slice(1).trim();
  if (!command) throw new AgentdError('usage', 'Put a command after the !, such as !git status.');
  checkNoCommandRuns(chat);
  const record = recordOf(session);
  if (record && isKept(record.worktree) && !isBusy(session)) {
    // Outside the sandbox, a worktree has its dependencies only once they are copied.
    const { warnings } = await session.store.request('worktree', { id: record.id, caller: session.caller });
    for (const warning of warnings) notify(chat, warning, 'warn');
  }
  const isDuringTurn = isBusy(session);
  const running = (chat.shell = new UserCommand(command, cwdOf(session), () => chat.redraw()));
  void running.done.then((status) => {
    const { output } = running;
    chat.shell = null;
    if (isDuringTurn) session.ranDuringTurnAt = new Date().toISOString();
    session.outputs = [...session.outputs, { kind: 'command' as const, command, output, status }].slice(-COMMANDS_KEPT);
    const ending = toned(status === 'exit code 0' ? 'dim' : 'warn', `  ${status}`);
    const fate = dim(` · goes with your next message${isBusy(session) ? '' : ', unless you press Esc'}`);
    show(chat, [titleOf(command), ...outputLines(output), [ending, fate]]);
  });
}

/** What stands above the editor while it runs. */
export function shellRows({ shell }: Chat, height: number, now: number): Line[] {
  if (!shell || height < 2) return [];
  const lines = outputLines(shell.latest(LIVE_CHARS));
  return [
    titleOf(oneLine(shell.command, LINE_CHARS)),
    ...lines.slice(Math.max(0, lines.length - Math.min(LIVE_LINES, height - 2))),
    [toned('accent', `${spinnerAt(now)} `), dim('Esc interrupts')],
  ];
}

const titleOf = (command: string): Line => [toned('accent', '! '), strong(printable(command).replaceAll('\n', ' ↵ '))];

function outputLines(output: string): Line[] {
  const lines: Line[] = output ? output.split('\n').map((line) => [dim('│ '), shortened(line)]) : [];
  const over = lines.length - FIRST_LINES - LAST_LINES;
  return over > 1 ? lines.toSpliced(FIRST_LINES, over, dim(`  … ${counted(over, 'more line')}`)) : lines;
}

const shortened = (line: string): string => (line.length > LINE_CHARS ? `${head(line, LINE_CHARS)}…` : line);
