// Tool names that every provider takes: at most 64 letters, digits, `_` and `-`.
import { sha256 } from '../../../shared/node/secrets.ts';

const LONGEST_NAME = 64;
const LONGEST_LABEL = 32;
const HASH_CHARS = 8;

const valid = (name: string): string => name.replace(/[^\w-]/g, '_');

function hashed(name: string, original: string, length: number): string {
  const hash = sha256(original).slice(0, HASH_CHARS);
  return `${name.slice(0, length - HASH_CHARS - 1)}-${hash}`;
}

/** A label has no `__`, and no `_` at its ends, so a rule for one server never matches another. */
export function serverLabel(name: string): string {
  const label = valid(name).replace(/_+/g, '_').replace(/^_|_$/g, '');
  return label && label.length <= LONGEST_LABEL ? label : hashed(label, name, LONGEST_LABEL);
}

export const serverPrefix = (server: string): string => `mcp__${serverLabel(server)}`;

/** What Claude Code calls a tool. It shortens no name, and puts a plugin's name before that of its server. */
export const claudesName = ({ name, alias = name }: { name: string; alias?: string }, tool: string): string =>
  `mcp__${valid(alias)}__${valid(tool)}`;

/** The tools by the name that the model sees. If two names clash, the one that was valid as it is wins. */
export function byOfferedName<Tool extends { name: string }>(server: string, tools: Tool[]): Map<string, Tool> {
  const prefix = `${serverPrefix(server)}__`;
  const unchanged = new Set(tools.map(({ name }) => name).filter((name) => valid(name) === name));
  const named = new Map<string, Tool>();
  for (const tool of tools) {
    const plain = prefix + valid(tool.name);
    const isTaken = !unchanged.has(tool.name) && (unchanged.has(valid(tool.name)) || named.has(plain));
    named.set(isTaken || plain.length > LONGEST_NAME ? hashed(plain, tool.name, LONGEST_NAME) : plain, tool);
  }
  return named;
}
