// What a workflow is started from, and what its script may use.
import { resolve } from 'node:path';
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { AgentdError } from '../../../shared/domain/errors.ts';
import { MAX_VALUE_CHARS } from '../../../shared/domain/workflow.ts';
import { parseScript } from '../../../shared/node/workflow-script.ts';
import type { ScriptChoice } from '../../../shared/protocol/api.ts';
import type { LoadedScript, ScriptReference } from '../../../shared/protocol/script.ts';
import { qualifiedName } from '../../config/placeholders.ts';
import { ourWord, TYPE_ALIASES } from '../../config/tool-aliases.ts';
import { findWorkflow, readScript } from '../../config/workflows.ts';
import type { Agent } from '../../journal/agent.ts';
import { readWorkflowPlan, type WorkflowPlan } from '../../journal/agent-files.ts';
import { type FirstTurn, typeWithoutModel } from '../../runtime/launch.ts';
import { type RunContext, typeNamed } from '../../runtime/run-context.ts';

const DEFAULT_TYPE = 'coder';

export interface WorkflowRequest {
  script: ScriptChoice;
  args?: unknown;
  agentType?: string;
}

/** What whoever starts a workflow could do without it. `Bash` lets a script run commands, and `Edit` merge. */
export type Starter = Pick<AgentType, 'subagents' | 'tools'>;

const PERSON: Starter = { subagents: '*', tools: ['Bash', 'Edit'] };

/** Throws, before anything is started, if the script cannot be found or parsed. */
export async function planWorkflow(
  run: RunContext,
  { script, args, agentType }: WorkflowRequest,
  starter = PERSON,
): Promise<FirstTurn & Required<Pick<FirstTurn, 'workflow'>>> {
  const { text, source, meta } = await chooseScript(run, script);
  const type = { ...typeWithoutModel('workflow'), ...starter };
  const only = starter.subagents !== '*' && starter.subagents.length === 1 ? starter.subagents[0] : undefined;
  const plan = {
    script: text,
    source,
    args: checkedArgs(args),
    agentType: agentType ? typeFor(run, type, agentType).name : (only ?? DEFAULT_TYPE),
  };
  const description = [meta.name, meta.description].filter(Boolean).join(': ');
  return { type, prompt: description, workflow: { meta, plan } };
}

/** Undefined if nothing changes. */
export async function replan(
  run: RunContext,
  { id, record }: Agent,
  { script, args }: Partial<WorkflowRequest>,
): Promise<WorkflowPlan | undefined> {
  if (!script && args === undefined) return undefined;
  if (!record.workflow) throw new AgentdError('usage', `${id} is no workflow. Leave out the script and its args.`);
  const chosen = script && (await chooseScript(run, script));
  return {
    ...(await readWorkflowPlan(record.dir)),
    ...(chosen && { script: chosen.text, source: chosen.source }),
    ...(args !== undefined && { args: checkedArgs(args) }),
  };
}

async function chooseScript(run: RunContext, choice: ScriptChoice) {
  const { text, source = 'script' } = 'name' in choice ? await findWorkflow(run.sources, choice.name) : choice;
  return { text, source, ...(await parseScript(text, source)) };
}

export async function loadPlan(run: RunContext, { script: text, source }: WorkflowPlan): Promise<LoadedScript> {
  return loaded(run, { text, source });
}

/** The script that a call of `workflow()` names. `checkMayRead` throws unless the run may read that file. */
export async function loadReference(
  run: RunContext,
  reference: ScriptReference,
  cwd: string,
  checkMayRead: (path: string) => unknown = () => {},
): Promise<LoadedScript> {
  if (typeof reference === 'string') return loaded(run, { name: reference });
  const source = resolve(cwd, reference.scriptPath);
  // The error from running some other file would quote it.
  if (!/\.m?js$/i.test(source)) throw new AgentdError('usage', `A scriptPath must end in .js or .mjs: ${source}`);
  await checkMayRead(source);
  return loaded(run, { text: await readScript(source), source });
}

async function loaded(run: RunContext, choice: ScriptChoice): Promise<LoadedScript> {
  const { source, meta, body } = await chooseScript(run, choice);
  return { name: meta.name, source, body };
}

/** The agent type that a workflow of this type gets for a name. */
export function typeFor(run: RunContext, { subagents }: AgentType, name: string): AgentType {
  const isOwn = [...run.types.keys()].some((own) => own.toLowerCase() === name.toLowerCase());
  const alias = isOwn ? undefined : (ourWord(name, Object.keys(TYPE_ALIASES), TYPE_ALIASES) ?? pluginsType(run, name));
  const type = typeNamed(run, alias ?? name);
  if (subagents === '*' || subagents.includes(type.name)) return type;
  throw new AgentdError(
    'refused',
    `This workflow cannot start a "${type.name}" agent. Choose agentType from: ${subagents.join(', ')}.`,
  );
}

const pluginsType = ({ types, sources }: RunContext, name: string): string | undefined =>
  [...types.values()].find((type) => qualifiedName(sources, type) === name)?.name;

function checkedArgs(args: unknown): unknown {
  if ((JSON.stringify(args) ?? '').length <= MAX_VALUE_CHARS) return args;
  throw new AgentdError('usage', `The args have over ${MAX_VALUE_CHARS} characters. Name a file in them instead.`);
}
