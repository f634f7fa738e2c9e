import { once } from 'node:events';
import { setImmediate as yieldToLoop } from 'node:timers/promises';
import { messageOf } from '../../shared/domain/errors.ts';
import type { DurableEvent } from '../../shared/domain/events.ts';
import { isSwarm } from '../../shared/domain/swarm.ts';
import { journalPath } from '../../shared/node/home.ts';
import { yielding } from '../../shared/node/yielding.ts';
import type { Results } from '../../shared/protocol/api.ts';
import { loadConfig } from '../config/load.ts';
import { typesAt } from '../config/sources.ts';
import { readPage } from '../journal/line-file.ts';
import type { Services, Turn } from '../runtime/turn.ts';
import type { Methods } from './client.ts';
import { watch } from './watch.ts';

const PAGE_RECORDS = 5000;
const PAGE_RESULT_CHARS = 4_000_000;

/** The methods that change nothing. */
export function queryMethods(services: Services): Pick<Methods, 'types' | 'list' | 'show' | 'log' | 'wait' | 'watch'> {
  const { registry, turns } = services;
  const { index } = registry;

  return {
    async types({ caller, agentFiles }) {
      const config = await loadConfig(services.home, caller.env);
      const { types, problems, externals } = await typesAt(
        { cwd: caller.cwd, home: services.home, env: caller.env, agentFiles },
        config,
        services.tools,
      );
      const enabled = (tools: string[]) => tools.filter((name) => !config.disabledTools.includes(name));
      return {
        types: [...types.values()].map(({ prompt, ...type }) => ({ ...type, tools: enabled(type.tools) })),
        problems,
        unavailable: [...externals.values()].flatMap(({ name, fault }) =>
          fault && !types.has(name) ? { name, why: fault } : [],
        ),
      };
    },

    async list({ all, after = '' }) {
      const ids = (all ? await index.ids() : [...turns.keys()]).filter((id) => id > after);
      const page: Results['list'] = { records: [], swarms: [], problems: [], next: null };
      let chars = 0;
      for await (const [place, id] of yielding(ids.toSorted().entries())) {
        try {
          const record = await registry.record(id);
          if (isSwarm(record)) page.swarms.push(record);
          else page.records.push(record);
          chars += record.result?.length ?? 0;
        } catch (error) {
          if (index.has(id)) page.problems.push(messageOf(error));
        }
        if (place + 1 >= PAGE_RECORDS || chars > PAGE_RESULT_CHARS) return { ...page, next: id };
      }
      return page;
    },

    show: async ({ id }) => registry.record(await index.complete(id)),

    async log({ id: prefix, cursor: from, wait, output: seen }, { gone }) {
      const id = await index.complete(prefix);
      const hasNews = ({ agent, output }: Turn) => agent.journalSize > from || output.shown !== (seen ?? output.shown);
      for (let turn = turns.get(id); wait && turn && !hasNews(turn); turn = turns.get(id)) {
        await once(turn.agent, 'event', { signal: gone });
        // A turn is forgotten just after its last event.
        await yieldToLoop();
      }
      const running = turns.get(id)?.agent;
      // A busy node writes faster than it is read, so without `wait` its end is where it was when asked.
      const end = running?.journalSize ?? Infinity;
      const { lines: events, cursor } = await readPage<DurableEvent>(journalPath(index.dirOf(id)), from);
      const isBehind = events.length > 0 && cursor < end;
      const output = seen === undefined ? undefined : isBehind ? '' : (turns.get(id)?.output.shown ?? '');
      return { id, events, cursor, more: isBehind || (wait && running !== undefined), output };
    },

    async wait({ id: prefix }) {
      const id = await index.complete(prefix);
      return turns.get(id)?.done ?? registry.record(id);
    },

    async watch({ id }, client) {
      watch(services, client, id ? await index.complete(id) : null);
      return null;
    },
  };
}
