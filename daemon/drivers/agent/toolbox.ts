import { AgentdError } from '../../../shared/domain/errors.ts';
import { objectOf } from '../../../shared/domain/json.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { newCache } from '../../../shared/node/cache.ts';
import type { ToolDefinition } from '../../../shared/tools/definition.ts';
import type { OfferedTool } from '../../gateway/contract.ts';
import type { Offer, Tool, ToolSource } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { parseArguments, schemaOf } from './arguments.ts';
import { shorten, SMALL_WINDOW } from './brief-tools.ts';

const OFFERS_CACHED = 200;

/** The tools of one turn. They stay the same throughout it, so that the provider's cache hits. */
export interface Toolbox {
  /** Those that it may call. */
  tools: readonly Tool[];
  /** What the model is shown. */
  offered: readonly OfferedTool[];
  find(name: string): Tool | undefined;
  isConcurrent(name: string): boolean;
  /** Throws, in words for the model, unless this is one of its tools with valid arguments. */
  check(name: string, json: string, isTruncated: boolean): { tool: Tool; args: Record<string, unknown> };
}

const offeredTo = new WeakMap<Turn, readonly OfferedTool[]>();

export async function toolboxOf(turn: Turn, sources: ToolSource[]): Promise<Toolbox> {
  const offers = await offersFor(turn, sources);
  const listed = offers.filter(({ offer }) => !offer.unlisted);
  const tools = offers.map(({ tool }) => tool);
  const offered = offeredToOriginal(turn) ?? listed.map(({ tool, offer }) => present(tool, offer));
  offeredTo.set(turn, offered);

  const find = (name: string) => tools.find((tool) => tool.name === name);
  return {
    tools,
    offered,
    find,
    isConcurrent: (name) => find(name)?.concurrent ?? true,
    check(name, json, isTruncated) {
      const tool = find(name);
      if (tool) return { tool, args: parseArguments(tool, json, isTruncated) };
      const names = listed.map((offer) => offer.tool.name).join(', ') || 'none';
      throw new AgentdError('refused', `You have no tool named "${oneLine(name, 60)}". Your tools: ${names}.`);
    },
  };
}

async function offersFor(turn: Turn, sources: ToolSource[]): Promise<{ tool: Tool; offer: Offer }[]> {
  const all = (await Promise.all(sources.map(async (source) => source(turn)))).flat();
  const allowed = all.filter(({ name }) => !turn.run.config.disabledTools.includes(name));
  const made = await Promise.all(allowed.map(async (tool) => (tool.offer ? tool.offer(turn) : {})));
  const isBrief = (await turn.services.gateway.settledWindow(turn.model)) <= SMALL_WINDOW;
  return allowed.flatMap((tool, place) => {
    const offer = made[place];
    return offer ? { tool, offer: isBrief ? shorten(tool, offer) : offer } : [];
  });
}

/** Tools come first in a cached prefix, so a fork is shown its parent's, though it may call only its own. */
function offeredToOriginal({ agent: { record }, services }: Turn): readonly OfferedTool[] | undefined {
  const original = record.forkOf === record.parentId && services.turns.get(record.forkOf);
  return original ? offeredTo.get(original) : undefined;
}

/** A swarm offers the same tools over and over, and the gateway encodes each object only once. */
const presented = newCache<OfferedTool>(OFFERS_CACHED);

export function present(tool: ToolDefinition, { description = tool.description, without = [] }: Offer): OfferedTool {
  const schema = schemaOf(tool);
  if (tool.schema) return { name: tool.name, description, parameters: schema };
  const key = `${tool.name}\0${without.join()}\0${description}`;
  const known = presented.get(key);
  if (known) return known;
  const leftOut = [...without, ...(tool.unlisted ?? [])];
  const properties = Object.entries(objectOf(schema.properties)).filter(([name]) => !leftOut.includes(name));
  const parameters = { ...schema, properties: Object.fromEntries(properties) };
  const offered = { name: tool.name, description, parameters };
  presented.set(key, offered);
  return offered;
}
