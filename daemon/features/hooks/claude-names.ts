// What Claude Code calls our tools, their fields and our agent types. Its hooks compare with those words.
import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { listOf, objectOf } from '../../../shared/domain/json.ts';
import { qualifiedName } from '../../config/placeholders.ts';
import { ourWord, TYPE_ALIASES } from '../../config/tool-aliases.ts';
import type { RunContext } from '../../runtime/run-context.ts';
import type { Fields } from './input.ts';

/** A swarm is delegation too, and an image is a file that is read. */
const TOOLS = new Map([
  ['FetchURL', 'WebFetch'],
  ['TodoList', 'TodoWrite'],
  ['ReadMediaFile', 'Read'],
  ['AgentSwarm', 'Agent'],
]);
const TYPES = new Map([
  ['coder', 'general-purpose'],
  ['explore', 'Explore'],
  ['plan', 'Plan'],
]);

const milliseconds = (seconds: unknown) => (typeof seconds === 'number' ? seconds * 1000 : undefined);

const INPUTS = new Map<string, (input: Fields) => Fields>([
  [
    'Bash',
    ({ timeout, outside_sandbox }) => ({ timeout: milliseconds(timeout), dangerouslyDisableSandbox: outside_sandbox }),
  ],
  ['Read', ({ line_offset, n_lines }) => ({ offset: line_offset, limit: n_lines })],
  ['NotebookEdit', ({ file_path }) => ({ notebook_path: file_path })],
  ['FetchURL', ({ prompt = '' }) => ({ prompt })],
  ['AgentSwarm', ({ prompt_template }) => ({ prompt: prompt_template })],
  ['TodoList', ({ todos }) => ({ todos: listOf(todos).map(objectOf).map(asTheirTodo) })],
]);

const asTheirTodo = ({ title, status }: Fields): Fields => ({
  title,
  content: title,
  status: status === 'done' ? 'completed' : status,
});

export const claudesTool = ({ sources }: RunContext, name: string): string =>
  sources.toolAliases.get(name) ?? TOOLS.get(name) ?? name;

export const claudesType = ({ sources }: RunContext, type: AgentType): string =>
  qualifiedName(sources, type) ?? TYPES.get(type.name) ?? type.name;

/** The type that a call of `Agent` asks for. */
export function typeAsked({ types }: RunContext, { subagent_type: typed = 'coder' }: Fields): AgentType | undefined {
  const names = [...types.keys()];
  return types.get(ourWord(String(typed), names, TYPE_ALIASES) ?? '');
}

export function asClaudes(run: RunContext, type: AgentType, fields: Fields): Fields {
  const { tool_name: name, agent_type } = fields;
  const named = { ...fields, ...(agent_type !== undefined && { agent_type: claudesType(run, type) }) };
  if (typeof name !== 'string') return named;
  const [tool, input] = [claudesTool(run, name), objectOf(fields.tool_input)];
  const asked = tool === 'Agent' && typeAsked(run, input);
  const more = { ...INPUTS.get(name)?.(input), ...(asked && { subagent_type: claudesType(run, asked) }) };
  return { ...named, tool_name: tool, tool_input: { ...input, ...more } };
}
