import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { packagePath } from '../../shared/node/package.ts';

/** Each extends the one before it. */
const BUILTIN_NAMES = ['agent', 'coder', 'explore', 'plan'];

const names = z.union([z.literal('*'), z.array(z.string())]);
const frontMatter = z.object({
  name: z.string(),
  description: z.string(),
  whenToUse: z.string().default(''),
  extend: z.string().optional(),
  tools: names.optional(),
  disallowedTools: z.array(z.string()).default([]),
  subagents: names.optional(),
  readOnly: z.boolean().optional(),
});

export interface LoadedTypes {
  types: ReadonlyMap<string, AgentType>;
  /** Files that could not be loaded. */
  problems: string[];
}

let builtins: Map<string, AgentType> | undefined;

export function loadTypes(toolNames: readonly string[]): LoadedTypes {
  builtins ??= BUILTIN_NAMES.reduce((types, name) => types.set(name, loadBuiltin(name, types, toolNames)), new Map());
  return { types: builtins, problems: [] };
}

function loadBuiltin(name: string, earlier: Map<string, AgentType>, toolNames: readonly string[]): AgentType {
  const [, head = '', body = ''] = readFileSync(packagePath(`daemon/types/builtin/${name}.md`), 'utf8').split(/^---$/m);
  const { extend, tools, disallowedTools, subagents, readOnly, ...own } = frontMatter.parse(parse(head));
  const base = earlier.get(extend ?? '');
  const allowed = tools === '*' ? toolNames : (tools ?? base?.tools ?? []);
  return {
    ...own,
    prompt: body.trim(),
    tools: allowed.filter((tool) => !disallowedTools.includes(tool)),
    readOnly: readOnly ?? base?.readOnly ?? false,
    model: null,
    subagents: subagents ?? base?.subagents ?? [],
    background: true,
    source: 'builtin',
    warnings: [],
  };
}
