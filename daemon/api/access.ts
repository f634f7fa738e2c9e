// Who may call which method.
import { AgentdError } from '../../shared/domain/errors.ts';
import { lineageOf } from '../../shared/node/processes/table.ts';
import type { Method } from '../../shared/protocol/api.ts';
import { RpcError } from '../../shared/protocol/peer.ts';
import { NODE_ID } from '../journal/id-index.ts';
import type { Services } from '../runtime/turn.ts';

/** A client that is not a person's own: the web page, or a command that one of this daemon's agents runs. */
export type Role = 'page' | 'agent';

/** A person's own client may call every method, and one with a role only those that list it here. */
const OPEN_TO: Partial<Record<Method, Role[]>> = {
  hello: ['page', 'agent'],
  status: ['page', 'agent'],
  types: ['page', 'agent'],
  list: ['page', 'agent'],
  show: ['page', 'agent'],
  log: ['page', 'agent'],
  watch: ['page', 'agent'],
  diff: ['page', 'agent'],
  resources: ['page', 'agent'],
  skills: ['agent'],
  workflows: ['agent'],
  members: ['agent'],
  wait: ['agent'],
  approvals: ['agent'],
  run: ['page'],
  resume: ['page'],
  kill: ['page'],
  pause: ['page'],
  unpause: ['page'],
  send: ['page'],
  decide: ['page'],
  say: ['page'],
  patch: ['page'],
  merge: ['page'],
  mergeQueue: ['page'],
  mergeResult: ['page'],
  undo: ['page'],
  redo: ['page'],
  remove: ['page'],
};

/** These work without `hello`, or after one that failed, so that any client can replace any daemon. Roles still hold. */
const BEFORE_HELLO: Method[] = ['hello', 'status', 'stop'];

const REFUSALS: Record<Role, (method: string) => string> = {
  page: (method) => `The web page cannot use "${method}". That takes a terminal.`,
  agent: (method) =>
    `An agent's own commands can look at agentd, but not use "${method}". That takes a person's terminal.`,
};

export function checkMayCall(method: Method, { roles, hasGreeted }: { roles: Set<Role>; hasGreeted: boolean }): void {
  if (!hasGreeted && !BEFORE_HELLO.includes(method)) throw new RpcError('request', 'Call "hello" first.');
  for (const role of roles) {
    if (!OPEN_TO[method]?.includes(role)) throw new AgentdError('refused', REFUSALS[role](method));
  }
}

/** An MCP server acts for agents, so it counts as one of their commands. */
const TURN_MARK = new RegExp(`^(?:${NODE_ID}\\.|mcp/)`);

/**
 * Whether a client was started by a command of one of this daemon's agents. It rests on what the client says of itself,
 * so it stops a command that runs `agentd`; only the sandbox, which hides the socket, stops one that lies.
 */
export async function isAgentCommand(
  { turns, markVariable }: Services,
  pid: number | undefined,
  marks: Record<string, string>,
): Promise<boolean> {
  if (TURN_MARK.test(marks[markVariable] ?? '')) return true;
  const groups = new Set([...turns.values()].flatMap(({ scope }) => [...scope.groups]));
  if (groups.size === 0 || !pid) return false;
  const isTurnMark = (mark: string) =>
    mark.startsWith(`${markVariable}=`) && TURN_MARK.test(mark.slice(markVariable.length + 1));
  return (await lineageOf(pid)).some(
    ({ group, session, marks }) => groups.has(group) || groups.has(session) || marks?.some(isTurnMark),
  );
}
