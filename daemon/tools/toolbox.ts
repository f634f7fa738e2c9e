import * as z from 'zod';
import { AgentdError } from '../../shared/domain/errors.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import type { OfferedTool } from '../gateway/contract.ts';
import type { Turn } from '../supervisor/turn.ts';
import { isWhitelisted, type Offer, type Tool } from './tool.ts';

const OFFERS_CACHED = 200;

/** The tools of one turn. They stay the same throughout it, so that the provider's cache hits. */
export interface Toolbox {
  offered: readonly OfferedTool[];
  find(name: string): Tool | undefined;
  isConcurrent(name: string): boolean;
  /** Throws, in words for the model, unless this is one of its tools with valid arguments. */
  check(name: string, json: string, isTruncated: boolean): { tool: Tool; args: Record<string, unknown> };
}

export async function toolboxOf(turn: Turn): Promise<Toolbox> {
  const { tools, toolSources } = turn.services;
  const foreign = (await Promise.all(toolSources.map(async (source) => source(turn)))).flat();
  const allowed = [
    ...tools.filter(({ name, comesWith }) => isWhitelisted(turn, name, comesWith)),
    ...foreign.filter(({ name }) => !turn.setting.config.disabledTools.includes(name)),
  ];
  const made = await Promise.all(allowed.map(async (tool) => (tool.offer ? tool.offer(turn) : {})));
  const offers = allowed.flatMap((tool, place) => {
    const offer = made[place];
    return offer ? { tool, offer } : [];
  });
  const find = (name: string) => offers.find(({ tool }) => tool.name === name)?.tool;
  return {
    offered: offers.flatMap(({ tool, offer }) => (offer.unlisted ? [] : present(tool, offer))),
    find,
    isConcurrent: (name) => find(name)?.concurrent ?? true,
    check(name, json, isTruncated) {
      const tool = find(name);
      if (tool) return { tool, args: parseArguments(tool, json, isTruncated) };
      const names = offers.map((offer) => offer.tool.name).join(', ') || 'none';
      throw new AgentdError('refused', `You have no tool named "${oneLine(name, 60)}". Your tools: ${names}.`);
    },
  };
}

/** A swarm offers the same tools over and over, and making a JSON Schema is slow. */
const presented = new Map<string, OfferedTool>();

export function present(tool: Tool, { description = tool.description, without = [] }: Offer): OfferedTool {
  if (tool.schema) return { name: tool.name, description, parameters: tool.schema };
  const key = `${tool.name}\0${without.join()}\0${description}`;
  const known = presented.get(key);
  if (known) return known;
  const leftOut = [...without, ...(tool.unlisted ?? [])];
  const schema = z.object(
    Object.fromEntries(Object.entries(tool.parameters.shape).filter(([name]) => !leftOut.includes(name))),
  );
  const offered = { name: tool.name, description, parameters: z.toJSONSchema(schema, { io: 'input' }) };
  if (presented.size >= OFFERS_CACHED) presented.clear();
  presented.set(key, offered);
  return offered;
}

export function parseArguments(tool: Tool, json: string, isTruncated: boolean): Record<string, unknown> {
  let raw: unknown;
  try {
    // Many models write null for a parameter that they mean to leave out.
    raw = JSON.parse(json.trim() || '{}', (_key, value) => (tool.schema ? value : (value ?? undefined)));
  } catch {
    const advice = isTruncated
      ? 'Your reply was cut off at the output limit, so this call was not run. Do the work in smaller calls.'
      : `The arguments of ${tool.name} are not valid JSON. Send the call again.`;
    throw new AgentdError('usage', advice);
  }
  const parsed = tool.parameters.safeParse(raw);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join('.') || 'arguments'}: ${message}`);
  throw new AgentdError(
    'usage',
    `Bad arguments for ${tool.name}. ${faults.join('; ')}. Correct them and call it again.`,
  );
}
