import { isObject, parseJson } from '../domain/json.ts';
import { head, oneLine } from '../domain/truncate.ts';
import { parsePatch, pathsOf } from '../tools/parse-patch.ts';
import { printable } from './text.ts';

const SUMMARY_CHARS = 120;

/** The arguments that say what a call is about, the most telling first. */
const SUBJECTS = ['command', 'pattern', 'path', 'url', 'query', 'question', 'description', 'task_id', 'resume'];

/** One short line about a tool call, without the tool's name. The model's JSON may be malformed. */
export function summarizeCall(name: string, argumentsJson: string): string {
  const args = parseJson(argumentsJson);
  return printable(oneLine(isObject(args) ? describe(name, args) : argumentsJson, SUMMARY_CHARS));
}

/** The same, after the tool's name. */
export const labelOfCall = (name: string, argumentsJson: string): string =>
  `${name} ${summarizeCall(name, argumentsJson)}`.trim();

function describe(name: string, args: Record<string, unknown>): string {
  const subject = [...SUBJECTS.map((key) => args[key]), ...Object.values(args)].find(isText) ?? '';
  if (name === 'Agent' && isText(args.subagent_type)) return `${args.subagent_type}: ${subject}`;
  if (name === 'Workflow' && isText(args.script)) return `script: ${scriptName(args.script) ?? subject}`;
  if (name === 'Bash' && isText(args.cwd)) return `(in ${args.cwd}) ${subject}`;
  if (name === 'apply_patch') return patchedPaths(args.input).join(', ') || subject;
  if (name === 'TodoList' && Array.isArray(args.todos)) return `${args.todos.length} on the list`;
  if (name === 'AskUserQuestion' && Array.isArray(args.questions)) return describe('', { ...args.questions[0] });
  return isText(args.pattern) && isText(args.path) ? `${args.pattern} in ${args.path}` : subject;
}

/** Only for a label, so its `meta` is not parsed. */
const scriptName = (script: string): string | undefined =>
  /\bmeta\s*=\s*\{\s*name:\s*['"`]([^'"`]+)/.exec(head(script, 2000))?.[1];

/** Empty for what is no patch. */
export function patchedPaths(input: unknown): string[] {
  try {
    return isText(input) ? pathsOf(parsePatch(input)) : [];
  } catch {
    return [];
  }
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
