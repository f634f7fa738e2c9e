import { FILE_TOOLS } from '../../../shared/tools/file-tools.ts';
import { OTHER_NAMES, spellingOf } from '../tool-aliases.ts';
import { MAX_LIST_LENGTH } from './limits.ts';

/** A file may name these without a warning, also where the daemon does not have them. */
const OPTIONAL_TOOLS = [
  'WebSearch',
  'FetchURL',
  'Skill',
  'AskUserQuestion',
  'EnterPlanMode',
  'ExitPlanMode',
  ...FILE_TOOLS.filter((tool) => tool.comesWith).map(({ name }) => name),
];

export interface ToolEntry {
  typed: string;
  /** Our name for it, `*`, a name that begins with `mcp__`, or undefined if it is unknown. */
  name: string | undefined;
  /** What stood in brackets after it. */
  only?: string;
}

export interface ToolNames {
  /** Those that the daemon has. */
  all: readonly string[];
  read(typed: readonly string[]): ToolEntry[];
}

export const isMcpTool = (name: string): boolean => name.startsWith('mcp__');

export function toolNames(all: readonly string[]): ToolNames {
  const own = [...all, ...OPTIONAL_TOOLS, '*'].map((name) => [name, name] as const);
  const known = new Map([...Object.entries(OTHER_NAMES), ...own].map(([typed, name]) => [spellingOf(typed), name]));

  function entryOf(typed: string): ToolEntry | ToolEntry[] {
    if (isMcpTool(typed) && !/\s/.test(typed)) return { typed, name: typed };
    const [, head = typed, inBrackets] = /^([^(]*)\(([^]*)\)$/.exec(typed) ?? [];
    // Kimi CLI writes `package.module:Class`.
    const name = known.get(spellingOf(head.replace(/^\w+\.[\w.]+:/, '')));
    const words = name ? [] : (typed.match(/(?:\([^()]*\)|\S)+/g) ?? []);
    if (words.length > 1) {
      // A list with spaces for commas. A sentence that happens to hold a tool's name is no such list.
      const entries = words.flatMap(entryOf);
      if (entries.every((entry) => entry.name)) return entries;
    }
    const only = inBrackets?.trim();
    return { typed, name, only: only === '*' ? undefined : only };
  }

  function read(typed: readonly string[]): ToolEntry[] {
    const entries = typed.flatMap(entryOf);
    if (entries.length > MAX_LIST_LENGTH) throw new Error(`it names over ${MAX_LIST_LENGTH} tools. Name fewer.`);
    return entries;
  }

  return { all, read };
}
