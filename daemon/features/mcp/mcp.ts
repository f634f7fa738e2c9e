// The only part of MCP that the daemon loads at its start. The rest loads when a run may have a server.
import type { ToolSource } from '../../runtime/tool.ts';
import type { Pool } from './pool.ts';
import { mayHaveServers, type PoolOwner } from './server.ts';

export interface Mcp {
  tools: ToolSource;
  pool(): Promise<Pool>;
  close(): Promise<void>;
}

export function createMcp(owner: PoolOwner): Mcp {
  let loaded: Promise<Pool> | undefined;
  const pool = () => (loaded ??= import('./pool.ts').then(({ Pool }) => new Pool(owner)));
  return {
    pool,
    async tools(turn) {
      if (!mayHaveServers(turn.run)) return [];
      const { toolsFor } = await import('./tools.ts');
      return toolsFor(turn, await pool());
    },
    close: async () => (await loaded)?.close(),
  };
}
