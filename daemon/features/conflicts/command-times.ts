// The system does not say who changed a file, only when. So a change is put down to the commands that ran just then.
import { statSync } from 'node:fs';
import { CLOCK_LAG_MS } from '../../../shared/node/file-version.ts';
import { isInside } from '../../../shared/node/paths.ts';
import { look } from '../../config/git-files.ts';
import type { AgentContext } from '../../runtime/turn.ts';
import { workspaceOf } from '../../runtime/workspace.ts';

const COMMANDS_REMEMBERED = 10_000;
const FILES_LOOKED_AT = 200;

interface Command {
  id: string;
  workspace: string;
  from: number;
  to: number;
  /** Files that someone else had changed before it began. A formatter would hide that. */
  foundChanged: string[];
}

const commands: Command[] = [];

export function watchCommand(context: AgentContext): { release(): void } {
  const { id, history } = context.agent;
  const foundChanged = [...history.seen.values()].slice(-FILES_LOOKED_AT).flatMap(({ path, at }) => {
    const changedAt = Math.floor(look(path, statSync)?.ctimeMs ?? 0);
    return changedAt > at && !isByOwnCommand(id, path, changedAt, at) ? [path] : [];
  });
  const from = Date.now() - CLOCK_LAG_MS;
  const command = { id, workspace: workspaceOf(context), from, to: Infinity, foundChanged };
  if (commands.push(command) > COMMANDS_REMEMBERED) commands.shift();
  return { release: () => void (command.to = Math.min(command.to, Date.now())) };
}

const runningAt = (time: number): Command[] => commands.filter(({ from, to }) => from <= time && time <= to);

/** Another agent whose command ran in this file's checkout at that time. */
export const otherCommandAt = (id: string, path: string, time: number): string | undefined =>
  runningAt(time).find((command) => command.id !== id && isInside(command.workspace, path))?.id;

/** Whether, for all that can be told, only this agent's commands have changed the file since it knew it. */
export function isByOwnCommand(id: string, path: string, changedAt: number, knownAt: number): boolean {
  const hidesAnother = (command: Command) =>
    command.id === id && command.from + CLOCK_LAG_MS >= knownAt && command.foundChanged.includes(path);
  return (
    runningAt(changedAt).some((command) => command.id === id) &&
    !otherCommandAt(id, path, changedAt) &&
    !commands.some(hidesAnother)
  );
}
