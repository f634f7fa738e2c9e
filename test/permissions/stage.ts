import { createConnectedWorld } from '../support/connected-world.ts';
import { calls, report } from '../support/model-server.ts';
import { until } from '../support/world.ts';

/** A world with no sandbox, whatever the machine has. Each agent makes the calls that `plays` holds for its name, one reply each. */
export async function createStage(config = '') {
  const plays = {};
  const world = await createConnectedWorld(
    ({ name, step }) => {
      const reply = plays[name]?.[step];
      return reply ? calls(...(Array.isArray(reply[0]) ? reply : [reply])) : report('done');
    },
    { config: `${config}\n[sandbox]\nenabled = false\n` },
  );
  let runs = 0;
  return {
    ...world,
    plays,
    /** Waits until exactly this many requests are open. */
    open: (count = 1) =>
      until(async () => {
        const { requests } = await world.request('approvals', {});
        return requests.length === count && requests;
      }),
    decide: ({ id }, verdict, more) => world.request('decide', { id, decision: { verdict, ...more } }),
    /** What becomes of each call with nobody to ask: `ran`, `asks` or `refused`. */
    async fates(list, options) {
      const name = `run${++runs}`;
      plays[name] = [list];
      const { id } = await world.finish(`<<${name}>>`, { onAsk: 'deny', ...options });
      const { events } = await world.request('log', { id });
      const results = events.filter(({ type }) => type === 'message.tool').map(({ message }) => message);
      const fateOf = ({ content, isError }) =>
        content.includes('needs approval')
          ? 'asks'
          : isError && /forbids|refused|read-only|plan mode/.test(content)
            ? 'refused'
            : isError
              ? content
              : 'ran';
      return results.toSorted((a, b) => a.index - b.index).map(fateOf);
    },
  };
}

export const sh = (command) => ['Bash', { command }];
export const read = (path) => ['Read', { path }];
export const write = (path, content = 'new\n') => ['Write', { path, content }];
