import type { Tool } from '@modelcontextprotocol/client';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { portableSchema } from '../../gateway/tool-schema.ts';

const MAX_LISTED = 1000;
const MAX_SCHEMA_CHARS = 50_000;
const MAX_SCHEMA_DEPTH = 40;

export interface Listing {
  tools: Tool[];
  /** The other tools, each with why it cannot be used. */
  unusable: string[];
}

/** Sets aside the tools that cannot be called, or that would make a provider refuse every request. */
export function listingOf(all: Tool[]): Listing {
  if (all.length > MAX_LISTED) throw new Error(`It lists over ${MAX_LISTED} tools.`);
  const listing: Listing = { tools: [], unusable: [] };
  // In a fixed order, so that providers' caches hit.
  for (const tool of all.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const why = whyUnusable(tool);
    if (why) listing.unusable.push(`${oneLine(tool.name, 60)} ${why}`);
    else listing.tools.push(tool);
  }
  return listing;
}

function whyUnusable({ inputSchema, execution }: Tool): string | null {
  if (execution?.taskSupport === 'required') return 'runs only as an MCP task';
  if (isDeeperThan(MAX_SCHEMA_DEPTH, inputSchema)) return `has a schema over ${MAX_SCHEMA_DEPTH} levels deep`;
  // The model gets the schema with its references expanded, which can be much longer.
  const isLong = (schema: object) => JSON.stringify(schema).length > MAX_SCHEMA_CHARS;
  return isLong(inputSchema) || isLong(portableSchema(inputSchema))
    ? `has a schema of over ${MAX_SCHEMA_CHARS} characters`
    : null;
}

const isDeeperThan = (levels: number, value: unknown): boolean =>
  value instanceof Object && (levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner)));
