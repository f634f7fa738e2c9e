import type { AgentType } from '../../../shared/domain/agent-type.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';

/** With the line that counts any types left out, under 16 kB. */
const MAX_BYTES = 15_900;

interface Choices {
  types: AgentType[];
  models: string[];
  background: boolean;
  fork: boolean;
}

const RULES = `Hands a task to a subagent, which works in a context of its own and returns only its report. Its reading stays out of your context.

Delegate when the user asks you to, when you expect four or more searches or file reads, or have several independent questions: put one call for each in the same reply, and they run at once. Otherwise do it yourself when you know the file, or one or two calls will do. Never let two agents edit one file.

The subagent sees nothing of this conversation, so the prompt must stand alone: the goal, what you already know, the paths, whether to change anything, and what to report. For a search, say how far to go: quick (the first good answer), medium (the likely places) or thorough (every place and spelling).

The user does not see the report: pass on what matters. For more work in an area that an earlier agent knows, continue it with resume instead of starting anew.`;

const BACKGROUND =
  'run_in_background returns at once, and you are given the result when it ends. Use it only for independent work whose result can wait.';
const FORK =
  'fork starts the subagent from a copy of this conversation, with your tools. It costs your whole context, so use it only when a prompt cannot carry what it must know.';

export function describeAgentTool({ types, models, background, fork }: Choices): string {
  const preamble = [
    RULES,
    background && BACKGROUND,
    fork && FORK,
    models.length > 0 && `Models: ${oneLine(models.join(', '), 1000)}. Leave model out unless you have a reason.`,
    'Types:\n',
  ]
    .filter(Boolean)
    .join('\n\n');
  return preamble + listTypes(types, background, MAX_BYTES - Buffer.byteLength(preamble));
}

export function describeBriefly(types: AgentType[]): string {
  const entries = types.map((type) => `${type.name} (${oneLine(purposeOf(type), 80)})`);
  return `Start a subagent on a task, and get its report. When the user asks for a subagent, call this instead of doing the task yourself. It knows only what the prompt says. Types: ${oneLine(entries.join(', '), 1000)}`;
}

/** The built-in types come first and keep their full entries; the others shrink until the list fits. */
function listTypes(types: AgentType[], background: boolean, maxBytes: number): string {
  const full = (type: AgentType) => {
    const where = background ? `; background: ${type.background ? 'yes' : 'no'}` : '';
    const means = type.external
      ? `its own tools and model${type.readOnly ? '; read-only' : ''}`
      : `tools: ${type.tools.join(', ') || 'none'}; model: ${type.model}`;
    return `- ${type.name}: ${oneLine(purposeOf(type), 600)} (${means}${where})`;
  };
  const brief = (length: number) => (type: AgentType) => `- ${type.name}: ${oneLine(purposeOf(type), length)}`;
  const bare = (type: AgentType) => `- ${type.name}`;

  const builtins = types.filter((type) => type.source === 'builtin').map(full);
  const others = types.filter((type) => type.source !== 'builtin');
  let lines: string[] = [];
  for (const entry of [full, brief(200), brief(100), brief(50), bare]) {
    lines = [...builtins, ...others.map(entry)];
    if (Buffer.byteLength(lines.join('\n')) <= maxBytes) return lines.join('\n');
  }
  let bytes = 0;
  const fitting = lines.filter((line) => (bytes += Buffer.byteLength(line) + 1) <= maxBytes);
  return `${fitting.join('\n')}\n… and ${lines.length - fitting.length} more, which the user may name.`;
}

const purposeOf = (type: AgentType): string => type.whenToUse || type.description;
