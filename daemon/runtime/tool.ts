import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { z } from 'zod';
import { unframed } from '../../shared/domain/notes.ts';
import type { Preview } from '../../shared/domain/request.ts';
import { cutMiddle } from '../../shared/domain/truncate.ts';
import { outputPath } from '../../shared/node/home.ts';
import type { Masker } from '../../shared/node/masking/masker.ts';
import { maskedChunks } from '../../shared/node/masking/stream.ts';
import { isCommand, type ToolDefinition } from '../../shared/tools/definition.ts';
import { outputAllowance } from '../../shared/tools/file-tool.ts';
import { TASK_TOOLS } from '../config/agent-types/whitelist.ts';
import type { ReportingResult } from '../journal/history.ts';
import type { Effect } from '../policy/judge.ts';
import type { CallGuard, CheckedCall } from './plugin.ts';
import type { Turn } from './turn.ts';

const MAX_SAVED_BYTES = 16 * 1024 * 1024;
const MASKED_AT_ONCE_BYTES = 256 * 1024;
const CUT_NOTE_CHARS = 80;

/** The daemon's side of a tool. An `AgentdError` that a method throws becomes the call's error result. */
export interface Tool<Schema extends z.ZodObject = z.ZodObject> extends ToolDefinition<Schema> {
  /** A reply that combines it with any other call is refused whole. */
  exclusive?: boolean;
  /** It starts processes that may outlive the call, so the turn ends with a sweep. */
  startsProcesses?: boolean;
  /** For permissions, of a tool that has no `access`. */
  effect?: Effect;
  /** A call for which this holds has no effect. */
  isHarmless?(args: z.output<Schema>): boolean;
  /** A `preview` that needs the daemon. What it throws spares the person the question. */
  show?(args: z.output<Schema>, call: Call): Promise<Preview>;
  /** What the pattern of a rule on it is matched against. Each has to pass. */
  subjects?(args: z.output<Schema>, call: Call): string[] | Promise<string[]>;
  /** Null withholds it, although it is on the whitelist. */
  offer?(turn: Turn): Offer | null | Promise<Offer | null>;
  /** The last step before a permitted call runs. */
  prepare?(args: z.output<Schema>, call: Call): CallGuard | undefined;
  /** Runs it in the daemon. Without this, the worker runs it. */
  run?(args: z.output<Schema>, call: Call): ReportingResult | Promise<ReportingResult>;
}

export interface Call {
  turn: Turn;
  /** Its place in the reply. */
  index: number;
  /** Its share of the room in the context. */
  maxChars: number;
}

/** How a tool looks to one turn. What is not available there is not mentioned. */
export interface Offer {
  description?: string;
  /** For a small context window. */
  briefDescription?: string;
  without?: string[];
  /** A call of it is run, but the model is not told of it. */
  unlisted?: boolean;
}

/** Gives a turn, as it starts, the tools that it may have from one source. It must not reject. */
export type ToolSource = (turn: Turn) => Tool[] | Promise<Tool[]>;

export const defineDaemonTool = <Schema extends z.ZodObject>(tool: Tool<Schema>): Tool<Schema> => tool;

export function isWhitelisted(turn: Turn, name: string, comesWith?: string[]): boolean {
  if (turn.run.config.disabledTools.includes(name)) return false;
  return comesWith?.some((other) => isWhitelisted(turn, other)) ?? turn.agent.history.type.tools.includes(name);
}

/** A command, or a tool of an MCP server or a client that may change things. */
export const runsAnotherProgram = ({ schema, effect }: Tool, { access }: CheckedCall): boolean =>
  access.some(isCommand) || (schema !== undefined && effect !== 'none' && effect !== 'web');

/** Without all three task tools, background work could not be watched or stopped. */
export const canUseBackground = (turn: Turn): boolean => TASK_TOOLS.every((name) => isWhitelisted(turn, name));

/** The names of the parameters that are set false. */
export const unavailable = (parameters: Record<string, boolean>): string[] =>
  Object.keys(parameters).filter((name) => !parameters[name]);

/** Where a call's output goes if it is too long for the context. */
export const outputPathOf = ({ turn: { agent }, index }: Call): string =>
  outputPath(agent.record.dir, `${agent.record.steps}-${index}.txt`);

/** Text from outside, for a tool that runs in the daemon: masked and cut as a command's output is, with the rest in a file. */
export async function fitOutput(unmasked: string, call: Call): Promise<string> {
  const bytes = await maskedText(Buffer.from(unmasked), call.turn.run.secrets.masker);
  const text = bytes.toString();
  const allowance = outputAllowance(call);
  if (text.length <= allowance) return unframed(text);
  const path = outputPathOf(call);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, bytes.subarray(0, MAX_SAVED_BYTES));
  return unframed(cutMiddle(text, Math.max(100, allowance - path.length - CUT_NOTE_CHARS), path));
}

export async function maskedText(bytes: Buffer, masker: Masker): Promise<Buffer> {
  const parts: Buffer[] = [];
  for await (const part of maskedChunks(inPieces(bytes), masker)) parts.push(part);
  return Buffer.concat(parts);
}

/** Other requests, such as a kill, get their turn between two pieces. */
async function* inPieces(bytes: Buffer): AsyncGenerator<Buffer> {
  for (let at = 0; at < bytes.length; at += MASKED_AT_ONCE_BYTES) {
    if (at > 0) await setImmediate();
    yield bytes.subarray(at, at + MASKED_AT_ONCE_BYTES);
  }
}
