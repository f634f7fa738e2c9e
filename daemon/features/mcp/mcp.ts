// All that the daemon loads at its start. The rest waits until a run could have a server.
import type { ToolSource } from '../../runtime/tool.ts';
import type { Owner, Pool } from './pool.ts';
import type { Place } from './server.ts';

export interface Mcp {
  tools: ToolSource;
  pool(): Promise<Pool>;
  close(): Promise<void>;
}

export function createMcp(owner: Owner): Mcp {
  let loaded: Promise<Pool> | undefined;
  const pool = () => (loaded ??= import('./pool.ts').then(({ Pool }) => new Pool(owner)));
  return {
    pool,
    async tools(turn) {
      if (!mayHaveServers(turn.setting)) return [];
      const { toolsFor } = await import('./tools.ts');
      return toolsFor(turn, await pool());
    },
    close: async () => (await loaded)?.close(),
  };
}

export const projectFileOf = ({ sources }: Place) =>
  sources.project.files.find(({ path }) => path.endsWith('/.mcp.json'));

export const mayHaveServers = (place: Place): boolean =>
  place.config.mcp.size > 0 || place.sources.plugins.length > 0 || Boolean(projectFileOf(place));
