// Whether another product's agent may start. It runs its own tools and asks its own model, so only the sandbox holds it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentType } from '../../shared/domain/agent-type.ts';
import { AgentdError } from '../../shared/domain/errors.ts';
import type { TurnOptions } from '../../shared/domain/events.ts';
import { isRunning, type Mode } from '../../shared/domain/record.ts';
import { oneLine } from '../../shared/domain/truncate.ts';
import { expandTilde, isInside, resolved } from '../../shared/node/paths.ts';
import { trustedPrograms } from '../../shared/node/trusted-programs.ts';
import { stricterMode } from '../config/agent-types/restraints.ts';
import type { External } from '../config/external/load.ts';
import type { Hook } from '../config/hooks.ts';
import { hooksOfType } from '../config/own-hooks.ts';
import { workspaceAt } from '../config/paths.ts';
import { parseRule, type Rule } from '../config/rule-syntax.ts';
import type { Agent } from '../journal/agent.ts';
import { type Anchors, isAnchored, NETWORK, OTHER_TOOL, rulesAbout, splitPattern } from '../policy/rules.ts';
import { isUnderBudget } from './budget.ts';
import type { RunContext } from './run-context.ts';
import type { AgentContext } from './turn.ts';

/** The rules on these concern what it can do by itself. Any other is on a tool of agentd's, which it does not have. */
const ITS_OWN_TOOLS = ['Bash', 'FetchURL', 'WebSearch', 'Read', 'Edit', NETWORK, OTHER_TOOL];

const ON_EDITS = ' (the sandbox can guard only a file or folder that exists, named from ./ as in Edit(./package.json))';

/** `writable` is that of the settings for the sandbox. */
type Place = Anchors & { writable?: string[] };

/** What an external agent would be held to. */
export interface Restraints {
  mode: Mode;
  isReadOnly: boolean;
  hasSandbox: boolean;
  deny: string[];
  workspace: string;
  /** Whether it, or a node above it, has one. */
  hasBudget: boolean;
  /** Its own and its ancestors', whose hooks hold for it. */
  types: AgentType[];
}

export const externalOf = ({ externals }: RunContext, { external }: AgentType): External | undefined =>
  external === undefined ? undefined : externals.get(external);

/** A model must not send the user's code to a vendor only because that vendor's program is installed. */
export const isOpenToModels = (run: RunContext, type: AgentType): boolean =>
  type.external === undefined || Boolean(externalOf(run, type)?.isDeclared);

export const readsClaudeSettings = ({ config: { claudeFolder } }: RunContext, external?: External): boolean =>
  Boolean(claudeFolder && external?.settings.includes(join(claudeFolder, 'settings.json')));

/** The run's hooks, less those that the agent's program runs by itself. A worktree may lack a project's. */
export function hooksBeside({ run, agent }: AgentContext): Hook[] {
  if (!readsClaudeSettings(run, externalOf(run, agent.history.type))) return run.hooks.list;
  const isInCheckout = agent.worktreeOwners.length === 0 && agent.record.cwd === run.sources.project.root;
  const isItsOwn = ({ source, isProjects }: Hook) =>
    /\/settings(?:\.local)?\.json$/.test(source) && (isInCheckout || !isProjects);
  return run.hooks.list.filter((hook) => !isItsOwn(hook));
}

/** For a turn that is yet to begin under these nodes. Its driver checks again, and knows by then if the sandbox works. */
export function checkExternalLaunch(
  context: Pick<AgentContext, 'services' | 'run'>,
  type: AgentType,
  options: TurnOptions,
  { nodes, resumed, planMode = resumed?.record.planMode }: { nodes: Agent[]; resumed?: Agent; planMode?: boolean },
): void {
  const { run } = context;
  if (options.isolation === 'remote')
    throw new AgentdError(
      'usage',
      `${type.name} and its login are on this machine, so it cannot run with remote isolation.`,
    );
  const above = nodes.filter((node) => node !== resumed);
  const types = [type, ...above.map(({ history }) => history.type)];
  const modes = above.flatMap(({ record }) => (isRunning(record) ? record.mode : []));
  checkExternal(run, type, {
    mode: modes.reduce((strictest, mode) => stricterMode(strictest, mode), options.mode),
    isReadOnly: planMode || types.some(({ readOnly }) => readOnly) || above.some(({ record }) => record.planMode),
    hasSandbox: run.config.sandbox.enabled && trustedPrograms('bwrap', run.env).length > 0,
    deny: [
      ...run.config.permissions.deny,
      ...[options, ...above.map(({ history }) => history.options)].flatMap(({ deny }) => deny ?? []),
      ...nodes.flatMap(({ history }) => history.rules.deny),
    ],
    workspace: workspaceAt(options.cwd, run.userHome),
    hasBudget: isUnderBudget(context, [options, type], above),
    types,
  });
}

/** Gives its declaration, or throws why it cannot run so. */
export function checkExternal(run: RunContext, type: AgentType, restraints: Restraints): External {
  const { config } = run;
  const { mode, isReadOnly, hasSandbox } = restraints;
  const external = externalOf(run, type);
  if (!external || external.fault) {
    const fault = external?.fault ?? `[external.${type.external}] is no longer in ${config.file}. Put it back.`;
    throw new AgentdError('config', `${type.name} cannot run. ${fault}`);
  }
  const needsSandbox = mode !== 'yolo' || isReadOnly;
  if (needsSandbox && !hasSandbox) {
    const fix = config.sandbox.enabled
      ? 'Install bubblewrap (`agentd doctor` says what is missing)'
      : `Set sandbox.enabled to true in ${config.file}`;
    const other = isReadOnly ? '. Nothing else keeps it read-only' : ', or pass --mode yolo to run it unconfined';
    throw new AgentdError(
      'refused',
      `${type.name} can run commands without asking, so it needs the sandbox, and there is none. ${fix}${other}.`,
    );
  }
  for (const [kind, why] of unkept(run, restraints, needsSandbox)) {
    if (external.waive.includes(kind)) continue;
    const waiver = `add waive = ["${kind}"] under [external.${external.name}] in ${config.file}`;
    throw new AgentdError('refused', `${type.name} ${why} Leave that out, or to run it regardless, ${waiver}.`);
  }
  return external;
}

function* unkept(
  { config, sources, userHome }: RunContext,
  { deny, workspace, isReadOnly, hasBudget, types }: Restraints,
  isSandboxed: boolean,
): Generator<[External['waive'][number], string]> {
  const rules = [
    ...unkeptRules(deny, { workspace, userHome, writable: config.sandbox.writable }, isSandboxed, isReadOnly).map(
      (rule) => `the deny rule ${rule}${isSandboxed && rulesAbout([rule], 'Edit').length > 0 ? ON_EDITS : ''}`,
    ),
    ...rulesOnItsTools(config.permissions.ask, isReadOnly)
      .filter(({ tool }) => !(isSandboxed && tool === NETWORK))
      .map(({ text }) => `the ask rule ${text}`),
    ...rulesOnItsTools(config.disabledTools, isReadOnly).map(({ text }) => `${text} in disabled_tools`),
  ];
  const unasked = 'can act without asking, so agentd cannot hold it to';
  const unmetered = 'asks its model by itself, so agentd cannot hold it to';
  if (rules[0]) yield ['rules', `${unasked} ${oneLine(rules[0], 300)}${isSandboxed ? '' : ' (yolo has no sandbox)'}.`];
  const hooks = [...config.hooks, ...types.flatMap((type) => hooksOfType(sources, type))];
  if (hooks.some(({ event }) => event === 'PreToolUse')) yield ['hooks', `${unasked} a PreToolUse hook.`];
  if (hasBudget) yield ['budgets', `${unmetered} a budget. A timeout does hold.`];
  if (config.limits.dailyCost !== undefined) yield ['budgets', `${unmetered} limits.daily_cost.`];
}

/** The deny rules that an external agent could get round. The sandbox covers paths, and its proxy sees every host. */
export function unkeptRules(deny: string[], place: Place, isSandboxed: boolean, isReadOnly: boolean): string[] {
  const isKept = ({ tool, pattern }: Rule) =>
    tool === NETWORK || (pattern !== null && (tool === 'Read' || (tool === 'Edit' && coversNewFiles(pattern, place))));
  return rulesOnItsTools(deny, isReadOnly).flatMap((rule) => (isSandboxed && isKept(rule) ? [] : rule.text));
}

/** Only what exists can be made read-only, and outside the writable places all is. */
function coversNewFiles(pattern: string, place: Place): boolean {
  const { base, glob } = splitPattern(pattern, place);
  const writable = [
    place.workspace,
    ...(place.writable ?? []).map((path) => resolved(expandTilde(path, place.userHome))),
  ];
  const isOutside = writable.every((folder) => !isInside(folder, base) && !isInside(base, folder));
  return isAnchored(pattern) && (isOutside || (['', '**'].includes(glob) && existsSync(base)));
}

/** It may have MCP servers of its own, under the same names. */
const rulesOnItsTools = (texts: string[], isReadOnly: boolean): Rule[] => [
  ...ITS_OWN_TOOLS.filter((tool) => !(isReadOnly && tool === 'Edit')).flatMap((tool) =>
    rulesAbout(texts, tool).map((rule) => ({ ...rule, tool })),
  ),
  ...texts.flatMap((text) => (/^mcp__/i.test(text.trim()) ? (parseRule(text) ?? []) : [])),
];
