import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { formatDuration } from '../../../shared/domain/duration.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Config } from '../schema.ts';
import type { Place } from './discover.ts';
import type { Draft } from './draft.ts';
import { pathFrom, promptOf } from './prompt.ts';
import { restraintsOf, stricterMode } from './restraints.ts';
import type { ToolNames } from './tool-names.ts';
import { whitelistOf } from './whitelist.ts';

export interface Source extends Place {
  name: string;
  draft: Draft;
}

/** A type, with what those that extend it need besides. */
export interface Resolved {
  type: AgentType;
  template: string;
  args: Record<string, string>;
  disallowed: string[];
  /** Subagents that were given by their files. */
  subagentFiles: (Place & { name: string; description?: string })[];
}

export interface Basis {
  /** What it extends. */
  base: Resolved | undefined;
  /** Whose tools it has if it names none, and extends nothing. */
  coder: AgentType | undefined;
  /** Its own prompt. */
  template: string | undefined;
  mustBeReadOnly: boolean;
  tools: ToolNames;
  config: Config;
}

export function inherit(source: Source, basis: Basis): Resolved {
  const { name, path, origin, draft } = source;
  const { base, coder, tools, config } = basis;
  const from = base?.type;
  const warnings = [...draft.warnings];
  const restraints = restraintsOf(draft, warnings);
  const readOnly = restraints.readOnly || basis.mustBeReadOnly || Boolean(from?.readOnly);
  const template = basis.template ?? base?.template ?? coder?.prompt ?? '';
  const args = { ...base?.args, ...draft.promptArgs };
  const disallowed = draft.disallowedTools ?? base?.disallowed ?? [];
  const { subagents } = draft;
  const wish = {
    tools: draft.allowedTools ?? draft.tools,
    denied: [...disallowed, ...restraints.denied],
    subagents: !subagents || Array.isArray(subagents) ? subagents : Object.keys(subagents),
    readOnly,
  };
  const type: AgentType = {
    name,
    description: draft.description ?? draft.whenToUse ?? from?.description ?? '',
    whenToUse: draft.whenToUse ?? (draft.description ? '' : (from?.whenToUse ?? '')),
    prompt: promptOf(template, args, readOnly),
    ...whitelistOf(wish, from ?? coder ?? { tools: [], subagents: [] }, tools, warnings),
    readOnly,
    ...modelOf(draft, from, config, warnings),
    reasoningEffort: draft.reasoningEffort ?? from?.reasoningEffort,
    ...limitsOf(source, from, config, warnings),
    ...placeOf(draft, from),
    mode: restraints.mode ? stricterMode(restraints.mode, from?.mode) : from?.mode,
    background: draft.background ?? from?.background ?? true,
    mcpServers: draft.mcpServers ?? from?.mcpServers,
    source: origin === 'builtin' ? origin : path,
    origin,
    warnings,
  };
  const subagentFiles = subagents ? subagentFilesOf(source) : (base?.subagentFiles ?? []);
  return { type, template, args, disallowed: origin === 'builtin' ? [] : disallowed, subagentFiles };
}

function modelOf({ model }: Draft, from: AgentType | undefined, config: Config, warnings: string[]) {
  if (!model) return { model: from?.model ?? null, inheritsModel: from?.inheritsModel };
  if (config.models.has(model) || model === config.defaultModel) return { model };
  if (model.toLowerCase() !== 'inherit')
    warnings.push(`The model "${oneLine(model, 60)}" is no alias in ${config.file}, so it gets its parent's.`);
  return { model: null, inheritsModel: true };
}

/** A project may shorten the user's limits, and never lengthen them. */
function limitsOf({ draft, origin }: Source, from: AgentType | undefined, { limits }: Config, warnings: string[]) {
  function within(key: string, value: number | undefined, most: number, shown: string): number | undefined {
    if (origin !== 'project' || !value || value <= most) return value;
    warnings.push(`A project cannot raise a limit, so its ${key} is cut to ${shown}.`);
    return most;
  }
  const { maxSteps, subagentTimeoutMs } = limits;
  return {
    maxSteps: within('maxTurns', draft.maxTurns, maxSteps, String(maxSteps)) ?? from?.maxSteps,
    timeoutMs:
      within('timeout', draft.timeout, subagentTimeoutMs, formatDuration(subagentTimeoutMs)) ?? from?.timeoutMs,
  };
}

function placeOf({ isolation }: Draft, from: AgentType | undefined): Pick<AgentType, 'isolation' | 'worktree'> {
  if (isolation === 'none') return {};
  if (isolation === 'worktree') return { isolation: from?.isolation, worktree: true };
  return { isolation: isolation ?? from?.isolation, worktree: from?.worktree };
}

function subagentFilesOf({ path: file, origin, draft: { subagents = [] } }: Source): Resolved['subagentFiles'] {
  if (Array.isArray(subagents)) return [];
  return Object.entries(subagents).map(([name, { path, description }]) => ({
    name,
    description,
    origin,
    path: pathFrom(file, path),
  }));
}
