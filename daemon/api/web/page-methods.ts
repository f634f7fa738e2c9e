import { AgentdError } from '../../../shared/domain/errors.ts';
import type { Caller } from '../../../shared/protocol/api.ts';
import type { Client } from '../client.ts';
import type { Methods } from '../methods.ts';

const LOOKING = ['hello', 'status', 'types', 'list', 'show', 'log', 'watch', 'diff', 'patch', 'resources'];
const STEERING = ['run', 'resume', 'kill', 'pause', 'unpause', 'send', 'decide'];

/** The methods that the page uses. It has no folder or environment of its own, so gets those of `agentd web`. */
export function pageMethods(methods: Methods, lentCaller: () => Caller | null): Methods {
  function callerFor(name: string): Caller {
    const caller = lentCaller();
    if (caller) return caller;
    // A diff only has to find git.
    if (name === 'diff') return { cwd: '/', env: process.env as Caller['env'] };
    throw new AgentdError(
      'unavailable',
      'The daemon has restarted, and keeps no folder or environment on disk. Run `agentd web --no-open` in your project, then try again: this page stays valid.',
    );
  }

  const narrowed = Object.entries(methods).map(([name, method]) => [
    name,
    (params: object, client: Client) => {
      if (!LOOKING.includes(name) && !STEERING.includes(name))
        throw new AgentdError('refused', `The web page cannot use "${name}". That takes a terminal.`);
      return method(('caller' in params ? { ...params, caller: callerFor(name) } : params) as never, client);
    },
  ]);
  return Object.fromEntries(narrowed);
}
