import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { FILE_TOOLS } from '../../../shared/tools/file-tools.ts';
import type { Definition } from './definition.ts';
import { isMcpTool, type ToolEntry, type ToolNames } from './tool-names.ts';

export const DELEGATING_TOOLS = ['Agent', 'AgentSwarm', 'Workflow'];
export const TASK_TOOLS = ['TaskList', 'TaskOutput', 'TaskStop'];
export const WRITING_TOOLS = FILE_TOOLS.filter((tool) => tool.changesFiles && !tool.comesWith).map(({ name }) => name);

type Whitelist = Pick<AgentType, 'tools' | 'commands' | 'mcpTools' | 'disallowedMcpTools' | 'subagents'>;

interface Asked extends Pick<Definition, 'tools'> {
  denied: string[];
  subagents: string[] | undefined;
  readOnly: boolean;
}

/** What a type may use and start: what it names, or else what `base` has, less what it denies. */
export function whitelistOf(asked: Asked, base: Whitelist, names: ToolNames, warnings: string[]): Whitelist {
  const { listed, switchedOff } = splitMap(asked.tools);
  const named = listed && usable(names.read(listed), warnings);
  const denied = deniedNames(names, asked.denied, switchedOff, warnings);
  const has = (name: string) => named?.some((entry) => entry.name === name) ?? false;
  const limitsOf = (name: string) => {
    const entries = named?.filter((entry) => entry.name === name) ?? [];
    const limits = entries.flatMap(({ only }) => only ?? []);
    return limits.length > 0 && limits.length === entries.length && !has('*') ? limits : undefined;
  };

  const own = asked.subagents ?? limitsOf('Agent')?.flatMap((list) => list.split(',').map((name) => name.trim()));
  const subagents = own?.includes('*') ? '*' : (own ?? base.subagents);
  const isWanted = (name: string) => {
    if (!DELEGATING_TOOLS.includes(name)) return named ? has(name) || has('*') : base.tools.includes(name);
    if (subagents.length === 0) return has(name);
    // Each of these can do what those before it do, so who denies one means the later ones too.
    const lesser = DELEGATING_TOOLS.slice(0, DELEGATING_TOOLS.indexOf(name));
    if (lesser.some((other) => denied.includes(other)) && !has(name)) return false;
    return named ? has(name) || has('*') : Boolean(own) || base.tools.includes(name);
  };
  const isBarred = (name: string) => asked.readOnly && WRITING_TOOLS.includes(name);
  const tools = names.all.filter(
    (name) => isWanted(name) && !isBarred(name) && !denied.includes(name) && !denied.includes('*'),
  );

  const barred = WRITING_TOOLS.filter((name) => has(name) && isBarred(name));
  if (barred.length) warnings.push(`It is read-only, and so does not get ${barred.join(' or ')}.`);
  const hasTool = tools.some((name) => DELEGATING_TOOLS.includes(name));
  if (own?.length && !hasTool) warnings.push('It names subagents, but cannot start them. Add Agent to its tools.');
  if (hasTool && subagents.length === 0) warnings.push('It cannot use Agent until it names its subagents.');

  const commands = named ? limitsOf('Bash')?.map((pattern) => pattern.replace(/ ?:\*$/, ' *')) : base.commands;
  const mcpTools = named ? named.flatMap(({ name = '' }) => (isMcpTool(name) ? name : [])) : base.mcpTools;
  return {
    tools,
    subagents: hasTool ? subagents : [],
    commands: tools.includes('Bash') ? commands : undefined,
    mcpTools: orNothing(denied.includes('*') ? [] : mcpTools?.filter((name) => !denied.includes(name))),
    disallowedMcpTools: orNothing([...(base.disallowedMcpTools ?? []), ...denied.filter(isMcpTool)]),
  };
}

/** A map lists those set true. With none such, it only takes away. */
function splitMap(tools: Definition['tools']): { listed: string[] | undefined; switchedOff: string[] } {
  if (!tools || Array.isArray(tools)) return { listed: tools, switchedOff: [] };
  const all = Object.keys(tools);
  const on = all.filter((name) => tools[name]);
  const switchedOff = all.filter((name) => !tools[name] && !(name === '*' && on.length));
  return { listed: on.length || !all.length ? on : undefined, switchedOff };
}

function usable(entries: ToolEntry[], warnings: string[]): ToolEntry[] {
  const canLimit = ({ name, only }: ToolEntry) => only === undefined || (only && (name === 'Bash' || name === 'Agent'));
  const unknown = entries.filter(({ name }) => !name);
  const limited = entries.filter((entry) => entry.name && !canLimit(entry));
  warnAbout(unknown, 'These tools are unknown, and left out', warnings);
  warnAbout(limited, 'Only Bash and Agent can be limited in brackets, so these are left out', warnings);
  return entries.filter((entry) => entry.name && canLimit(entry));
}

function deniedNames(names: ToolNames, denied: string[], switchedOff: string[], warnings: string[]): string[] {
  const entries = names.read(denied);
  const unknown = entries.filter(({ name }) => !name);
  const limited = entries.filter(({ name, only }) => name && only);
  warnAbout(unknown, 'These disallowed tools are unknown', warnings);
  warnAbout(limited, 'A tool cannot be disallowed in part, so these take it away whole', warnings);
  return [...entries, ...names.read(switchedOff)].flatMap(({ name }) => name ?? []);
}

function warnAbout(entries: ToolEntry[], what: string, warnings: string[]): void {
  if (entries.length) warnings.push(`${what}: ${oneLine(entries.map(({ typed }) => typed).join(', '), 300)}.`);
}

const orNothing = (list: string[] | undefined): string[] | undefined => (list?.length ? list : undefined);
