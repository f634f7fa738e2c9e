import { readMarks, readStat } from '../../shared/node/processes/proc.ts';
import type { Services } from '../runtime/services.ts';

/** An MCP server acts for agents, so it counts as one of their commands. */
const TURN_MARK = /^(?:[as][0-9a-f]{8}\.|mcp\/)/;
const MOST_ANCESTORS = 200;

/**
 * Whether a client was started by a command of one of this daemon's agents. It rests on what the client says of itself,
 * so it stops a command that runs `agentd`; only the sandbox, which hides the socket, stops one that lies.
 */
export function isInsider(
  { turns, markVariable }: Services,
  pid: number | undefined,
  marks: Record<string, string>,
): boolean {
  if (TURN_MARK.test(marks[markVariable] ?? '')) return true;
  const groups = new Set([...turns.values()].flatMap(({ scope }) => [...scope.groups]));
  if (groups.size === 0) return false;
  const isTurnMark = (mark: string) =>
    mark.startsWith(`${markVariable}=`) && TURN_MARK.test(mark.slice(markVariable.length + 1));
  let process = pid ? readStat(pid) : null;
  for (let depth = 0; process && depth < MOST_ANCESTORS; depth++, process = readStat(process.parent)) {
    if (groups.has(process.group) || groups.has(process.session) || readMarks(process.pid)?.some(isTurnMark))
      return true;
  }
  return false;
}
