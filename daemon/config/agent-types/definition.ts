// An agent definition: the validated keys of one agent file, before anything is inherited.
import * as z from 'zod';
import { MAX_CHECK_CHARS, MAX_GLOB_CHARS, MAX_PROTECT_GLOBS } from '../../../shared/domain/check.ts';
import { DURATION_FORMS, parseDuration } from '../../../shared/domain/duration.ts';
import { isObject, type JsonObject } from '../../../shared/domain/json.ts';
import { ISOLATIONS } from '../../../shared/domain/record.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { spellingOf } from '../tool-aliases.ts';
import { cost, tokens } from '../values.ts';
import { IGNORED_KEYS, type Key, keyNamed } from './key-names.ts';
import { MAX_LIST_LENGTH } from './limits.ts';

/** For these keys, an empty value means an empty list. Any other empty key is ignored. */
const LISTS = new Set<Key>(['tools', 'disallowedTools', 'subagents', 'mcpServers']);
const ISOLATION_VALUES = [...ISOLATIONS, 'worktree', 'none'] as const;

const scalar = z.union([z.string(), z.number(), z.boolean()], 'text').transform((value) => String(value).trim());
const word = scalar.transform((text) => text.toLowerCase());
const flag = word.pipe(z.stringbool({ error: 'true or false' }));
/** YAML reads a wrapped description with a colon in it as a map, and one in brackets as a list. */
const prose = z.unknown().transform((value) => proseOf(value));

const names = z
  .union([z.string().transform(splitList), z.array(scalar).transform((items) => items.flatMap(splitList))])
  .refine((list) => list.length <= MAX_LIST_LENGTH, `at most ${MAX_LIST_LENGTH} names`);
const NAMES = 'a list of names, or names with commas between';
const tools = z.union([names, z.record(z.string(), flag)], `${NAMES}, or a map of names to true or false`);
const typeName = scalar.refine((name) => /^[^\p{C},]{1,64}$/u.test(name), 'one line of up to 64 characters, no comma');
const subagentFiles = z.record(typeName, z.object({ path: z.string(), description: prose.optional() }));

const schema = z
  .object({
    name: typeName,
    description: prose,
    whenToUse: prose,
    extend: scalar,
    override: flag,
    disable: flag,
    prompt: scalar,
    promptPath: scalar,
    promptArgs: z.record(z.string(), prose, 'a map of names to text'),
    tools,
    allowedTools: tools,
    disallowedTools: z.union([names], NAMES),
    subagents: z.union([names, subagentFiles], `${NAMES}, or a map of names to {path, description}`),
    model: scalar,
    reasoningEffort: word,
    maxTurns: scalar
      .transform(Number)
      .refine((count) => Number.isSafeInteger(count) && count > 0, 'a whole number above 0'),
    timeout: scalar.transform(parseDuration).pipe(z.number(`a time such as ${DURATION_FORMS}`)),
    budgetTokens: tokens(1),
    budgetCost: cost,
    permissionMode: scalar,
    permission: z.union([z.string().transform((all) => ({ '*': all })), z.record(z.string(), z.unknown())], 'a map'),
    sandboxMode: scalar
      .transform(spellingOf)
      .pipe(
        z.enum(['readonly', 'workspacewrite', 'dangerfullaccess'], 'read-only, workspace-write or danger-full-access'),
      ),
    readOnly: flag,
    isolation: word.pipe(z.enum(ISOLATION_VALUES, `one of ${ISOLATION_VALUES.join(', ')}`)),
    background: flag,
    mcpServers: z.preprocess(serverNames, z.union([names], NAMES)),
    hooks: z.unknown().transform((value) => JSON.stringify(value, null, 2)),
    verify: scalar.refine((text) => text.length <= MAX_CHECK_CHARS, `a command of up to ${MAX_CHECK_CHARS} characters`),
    verifyTries: scalar
      .transform(Number)
      .refine((count) => Number.isSafeInteger(count) && count >= 0, 'a whole number'),
    protect: z
      .union([scalar.transform(splitGlobs), z.array(scalar)], 'a pattern, or a list of patterns')
      .refine(
        (globs) =>
          globs.length <= MAX_PROTECT_GLOBS && globs.every(({ length }) => length > 0 && length <= MAX_GLOB_CHARS),
        `at most ${MAX_PROTECT_GLOBS} patterns, of 1 to ${MAX_GLOB_CHARS} characters`,
      ),
  } satisfies Record<Key, z.ZodType>)
  .partial();

export type Definition = z.output<typeof schema> & { warnings: string[] };

export function parseDefinition(keys: JsonObject): Definition {
  const values: Partial<Record<Key, unknown>> = {};
  const writtenAs = new Map<unknown, string>();
  const unknown: string[] = [];
  for (const [name, value] of Object.entries(keys)) {
    const key = keyNamed(name);
    if (!key) {
      if (!IGNORED_KEYS.has(spellingOf(name))) unknown.push(name);
      continue;
    }
    if (writtenAs.has(key)) throw new Error(`${writtenAs.get(key)} and ${name} are the same key. Keep one.`);
    writtenAs.set(key, name);
    if (value !== null && value !== '') values[key] = value;
    else if (LISTS.has(key) || (key === 'allowedTools' && !name.includes('_'))) values[key] = [];
  }
  const parsed = schema.safeParse(values);
  if (!parsed.success) {
    const messages = parsed.error.issues.map(({ path, message }) => `${writtenAs.get(path[0])} must be ${message}.`);
    throw new Error([...new Set(messages)].join(' '));
  }
  const warnings = unknown.length ? [`These keys are unknown, and ignored: ${oneLine(unknown.join(', '), 200)}.`] : [];
  return { ...parsed.data, warnings };
}

/** Splits at commas, but not inside `Bash(...)`. */
function splitList(text: string): string[] {
  const items = text.match(/(?:\([^()]*\)|[^,;，\n])+/g) ?? [];
  return items.map((item) => item.trim()).filter(Boolean);
}

/** Splits at commas, but not inside `{a,b}`. */
function splitGlobs(text: string): string[] {
  return (text.match(/(?:\{[^{}]*\}|[^,\n])+/g) ?? []).map((glob) => glob.trim()).filter(Boolean);
}

function proseOf(value: unknown, depth = 0): string {
  if (typeof value !== 'object') return `${value as string}`.trim();
  // YAML's aliases can make a value contain itself.
  if (value === null || depth > 2) return '';
  const inner = (item: unknown) => proseOf(item, depth + 1);
  const lines = Array.isArray(value)
    ? value.map(inner)
    : Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`);
  return lines.join('\n');
}

/** A server may be given with its definition, of which only the name is kept. */
function serverNames(value: unknown): unknown {
  if (isObject(value)) return Object.keys(value);
  return Array.isArray(value) ? value.flatMap((item) => (isObject(item) ? Object.keys(item) : item)) : value;
}
