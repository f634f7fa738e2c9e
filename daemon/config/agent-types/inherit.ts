import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { ownHookWarnings } from '../hook-files.ts';
import type { Config } from '../schema.ts';
import type { Definition } from './definition.ts';
import type { Location } from './folders.ts';
import { pathFrom, promptOf } from './prompt.ts';
import { restraintsOf, stricterMode } from './restraints.ts';
import type { ToolNames } from './tool-names.ts';
import { whitelistOf } from './whitelist.ts';

/** An agent file that has been read. */
export interface AgentFile extends Location {
  name: string;
  definition: Definition;
  /** Set if it is no file, but stands for the external agent of this name. */
  external?: string;
}

/** A finished type, and what else another type needs in order to extend it. */
export interface ResolvedType {
  type: AgentType;
  template: string;
  args: Record<string, string>;
  disallowed: string[];
  /** Subagents that are given by path instead of by name. */
  subagentFiles: (Location & { name: string; description?: string })[];
}

interface InheritOptions {
  /** What it extends. */
  base: ResolvedType | undefined;
  /** Supplies the tools and the prompt for a type that sets none and extends nothing. */
  coder: AgentType | undefined;
  /** Its own prompt. */
  template: string | undefined;
  mustBeReadOnly: boolean;
  tools: ToolNames;
  config: Config;
}

export function inherit(file: AgentFile, options: InheritOptions): ResolvedType {
  const { name, path, origin, definition } = file;
  const { base, coder, tools, config } = options;
  const from = base?.type;
  const warnings = [...definition.warnings];
  const restraints = restraintsOf(definition, warnings);
  const readOnly = restraints.readOnly || options.mustBeReadOnly || Boolean(from?.readOnly);
  const template = options.template ?? base?.template ?? coder?.prompt ?? '';
  const args = { ...base?.args, ...definition.promptArgs };
  const disallowed = definition.disallowedTools ?? base?.disallowed ?? [];
  const { subagents } = definition;
  const requested = {
    tools: definition.allowedTools ?? definition.tools,
    denied: [...disallowed, ...restraints.denied],
    subagents: !subagents || Array.isArray(subagents) ? subagents : Object.keys(subagents),
    readOnly,
  };
  const hooks = [
    ...(from?.hooks ?? []),
    ...(definition.hooks ? [{ source: path, origin, declared: definition.hooks }] : []),
  ];
  warnings.push(...hooks.flatMap(({ source, declared }) => ownHookWarnings(source, declared)));
  const type: AgentType = {
    name,
    description: definition.description ?? definition.whenToUse ?? from?.description ?? '',
    whenToUse: definition.whenToUse ?? (definition.description ? '' : (from?.whenToUse ?? '')),
    external: file.external ?? from?.external,
    prompt: promptOf(template, args, readOnly),
    ...whitelistOf(requested, from ?? coder ?? { tools: [], subagents: [] }, tools, warnings),
    readOnly,
    ...modelOf(definition, from, config, warnings),
    reasoningEffort: definition.reasoningEffort ?? from?.reasoningEffort,
    ...limitsOf(file, from, config, warnings),
    ...isolationOf(definition, from),
    mode: restraints.mode ? stricterMode(restraints.mode, from?.mode) : from?.mode,
    background: definition.background ?? from?.background ?? true,
    mcpServers: definition.mcpServers ?? from?.mcpServers,
    verify: definition.verify ? { command: definition.verify, source: path, origin } : from?.verify,
    verifyTries: definition.verifyTries ?? from?.verifyTries,
    protect: definition.protect ?? from?.protect,
    hooks: hooks.length > 0 ? hooks : undefined,
    source: origin === 'builtin' ? origin : path,
    origin,
    warnings,
  };
  const subagentFiles = subagents ? subagentFilesOf(file) : (base?.subagentFiles ?? []);
  return { type, template, args, disallowed: origin === 'builtin' ? [] : disallowed, subagentFiles };
}

function modelOf({ model }: Definition, from: AgentType | undefined, config: Config, warnings: string[]) {
  if (!model) return { model: from?.model ?? null, inheritsModel: from?.inheritsModel };
  if (from?.external) return { model: model.toLowerCase() === 'inherit' ? null : model };
  if (config.models.has(model) || model === config.defaultModel) return { model };
  if (model.toLowerCase() !== 'inherit')
    warnings.push(`The model "${oneLine(model, 60)}" is no alias in ${config.file}, so it gets its parent's.`);
  return { model: null, inheritsModel: true };
}

/** A project may shorten the user's limits, and never lengthen them. */
function limitsOf(
  { definition, origin }: AgentFile,
  from: AgentType | undefined,
  { limits }: Config,
  warnings: string[],
) {
  function within(key: string, value: number | undefined, max: number, shown: string): number | undefined {
    if (origin !== 'project' || !value || value <= max) return value;
    warnings.push(`A project cannot raise a limit, so its ${key} is cut to ${shown}.`);
    return max;
  }
  const { maxSteps, subagentTimeoutMs } = limits;
  return {
    maxSteps: within('maxTurns', definition.maxTurns, maxSteps, String(maxSteps)) ?? from?.maxSteps,
    timeoutMs:
      within('timeout', definition.timeout, subagentTimeoutMs, formatDuration(subagentTimeoutMs)) ?? from?.timeoutMs,
    budgetTokens: definition.budgetTokens ?? from?.budgetTokens,
    budgetCost: definition.budgetCost ?? from?.budgetCost,
  };
}

function isolationOf(
  { isolation }: Definition,
  from: AgentType | undefined,
): Pick<AgentType, 'isolation' | 'worktree'> {
  if (isolation === 'none') return {};
  if (isolation === 'worktree') return { isolation: from?.isolation, worktree: true };
  return { isolation: isolation ?? from?.isolation, worktree: from?.worktree };
}

function subagentFilesOf({
  path: file,
  origin,
  definition: { subagents = [] },
}: AgentFile): ResolvedType['subagentFiles'] {
  if (Array.isArray(subagents)) return [];
  return Object.entries(subagents).map(([name, { path, description }]) => ({
    name,
    description,
    origin,
    path: pathFrom(file, path),
  }));
}
