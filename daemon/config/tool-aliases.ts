// What other products call our tools, their arguments and their values. Models keep the habits of the one that they
// were trained on. Letter case, `_` and `-` never matter, so no entry differs only in those.
import { shellWord } from '../../shared/domain/shell-word.ts';
import { isObject, type JsonObject, parseJson } from '../../shared/domain/json.ts';

/** Converts one of their arguments into ours. Undefined if its value has no counterpart. */
type Conversion = (value: unknown, all: JsonObject) => JsonObject | undefined;

export interface Aliases {
  /** Other names for the tool. They also work in agent files and in hooks' matchers. */
  names?: string[];
  /** Other names for each of our keys, at any depth. */
  keys?: Record<string, string[]>;
  /** Other names for each value of our enums. */
  values?: Record<string, string[]>;
  /** By their key, or by ours if only the form of the value differs. */
  conversions?: Record<string, Conversion>;
  /** Keys that are accepted and ignored, besides `REMARKS`. */
  remarks?: string[];
}

/** Keys that only explain a call to a person. They stay in the history, and have no effect. */
export const REMARKS = ['description', 'explanation', 'justification', 'reason', 'thought', 'instruction'];

/** Other names for the built-in agent types. A user's own type of such a name takes precedence. */
export const TYPE_ALIASES = { coder: ['general-purpose', 'general', 'default', 'worker'], explore: ['explorer'] };

const FILE = ['file_path', 'file', 'filename', 'absolute_path', 'target_file', 'relative_path'];
const FOLDER = ['dir', 'dir_path', 'directory', 'folder', 'target_directory'];
const BACKGROUND = ['background', 'is_background'];
const TASK_ID = ['id', 'agent_id', 'bash_id', 'shell_id'];
const TYPE = ['agent', 'agent_type', 'subagent', 'subagent_name', 'type'];

const flag = (value: unknown): boolean | undefined => ({ true: true, false: false })[String(value).toLowerCase()];

const byFlag =
  (on: JsonObject | undefined, off: JsonObject | undefined): Conversion =>
  (value) =>
    flag(value) === undefined ? undefined : flag(value) ? on : off;

/** Many products count in milliseconds. A multiple of 1,000 from 5,000 up is unlikely to mean seconds. */
const TIMEOUTS: Record<string, Conversion> = {
  timeout: (value) => (Number(value) >= 5000 && Number(value) % 1000 === 0 ? seconds(value) : undefined),
  timeout_ms: seconds,
};

function seconds(milliseconds: unknown): JsonObject | undefined {
  return Number(milliseconds) > 0 ? { timeout: Number(milliseconds) / 1000 } : undefined;
}

function lineCount(first: unknown, last: unknown): JsonObject | undefined {
  const count = Number(last) - Math.max(1, Number(first)) + 1;
  return Number(last) === -1 ? {} : count > 0 ? { n_lines: count } : undefined;
}

/** A program and its arguments, as one line for the shell. */
function commandLine(sent: unknown): JsonObject | undefined {
  const words = typeof sent === 'string' && sent.startsWith('["') ? parseJson(sent) : sent;
  if (!Array.isArray(words) || !words.every((word) => typeof word === 'string')) return undefined;
  if (words.length === 1) return { command: words[0] };
  if (words.length === 3 && /^(?:\/.*\/)?(?:ba)?sh -l?c$/.test(words.slice(0, 2).join(' ')))
    return { command: words[2] };
  if (words.length === 2 && words[0] === 'apply_patch') return { command: words.join(" <<'EOF'\n") + '\nEOF' };
  const quoted = words.map(shellWord);
  return { command: quoted.join(' ') };
}

/** A template whose only placeholder has another name, such as {{file}}. */
function withItem(template: unknown): JsonObject | undefined {
  if (typeof template !== 'string' || template.includes('{{item}}')) return undefined;
  const [only, ...others] = new Set(template.match(/\{\{ ?\w+ ?\}\}/g));
  return only && others.length === 0 ? { prompt_template: template.replaceAll(only, '{{item}}') } : undefined;
}

export const ALIASES: Record<string, Aliases> = {
  Read: {
    names: ['ReadFile', 'view_file', 'open_file'],
    keys: { path: [...FILE, ...FOLDER], line_offset: ['offset', 'start_line'], n_lines: ['limit', 'num_lines'] },
    conversions: {
      end_line: (last, { line_offset = 1 }) => lineCount(line_offset, last),
      view_range(range) {
        const count = Array.isArray(range) && range.length === 2 && lineCount(range[0], range[1]);
        return count ? { line_offset: range[0], ...count } : undefined;
      },
    },
  },
  ReadMediaFile: { names: ['view_image', 'read_image'], keys: { path: [...FILE, 'image_path'] } },
  Write: {
    names: ['WriteFile', 'write_to_file', 'create_file'],
    keys: { path: FILE, content: ['contents', 'text', 'file_text'] },
    values: { overwrite: ['write', 'w'], append: ['a'] },
    conversions: {
      append: byFlag({ mode: 'append' }, { mode: 'overwrite' }),
      overwrite: byFlag({ mode: 'overwrite' }, undefined),
      content: (value) => (isObject(value) ? { content: `${JSON.stringify(value, null, 2)}\n` } : undefined),
    },
  },
  Edit: {
    names: [
      'StrReplaceFile',
      'MultiEdit',
      'edit_file',
      'replace',
      'search_replace',
      'str_replace',
      'str_replace_editor',
      'str_replace_based_edit_tool',
    ],
    keys: {
      path: FILE,
      old_string: ['old', 'old_str', 'old_text', 'search'],
      new_string: ['new', 'new_str', 'new_text', 'replace'],
      replace_all: ['allow_multiple'],
      edits: ['edit'],
    },
    conversions: { expected_replacements: (count) => (Number(count) === 1 ? {} : undefined) },
  },
  apply_patch: { keys: { input: ['patch', 'patch_text'] } },
  NotebookEdit: { keys: { path: [...FILE, 'notebook_path'], new_source: ['source', 'content'] } },
  Glob: {
    names: ['LS', 'list_dir', 'list_directory', 'list_files', 'find', 'find_files', 'file_search'],
    keys: { pattern: ['glob', 'glob_pattern', 'query'], path: FOLDER },
  },
  Grep: {
    names: ['rg', 'grep_search', 'grep_files', 'search_files', 'search_file_content'],
    keys: {
      pattern: ['regex', 'query'],
      path: [...FILE, ...FOLDER],
      glob: ['include', 'include_pattern', 'file_pattern'],
      '-i': ['ignore_case', 'case_insensitive'],
      '-A': ['after_context'],
      '-B': ['before_context'],
      '-C': ['context', 'context_lines'],
      head_limit: ['limit', 'max_results'],
    },
    values: { files_with_matches: ['files'], count: ['count_matches'] },
    conversions: { case_sensitive: byFlag({ '-i': false }, { '-i': true }), '-n': byFlag({}, undefined) },
  },
  Bash: {
    names: [
      'Shell',
      'shell_command',
      'local_shell',
      'container.exec',
      'exec_command',
      'execute_bash',
      'execute_command',
      'run_command',
      'run_shell_command',
      'run_terminal_cmd',
    ],
    keys: {
      command: ['cmd', 'script'],
      cwd: ['workdir', 'working_directory', ...FOLDER],
      timeout: ['timeout_seconds'],
      run_in_background: BACKGROUND,
      outside_sandbox: ['dangerously_disable_sandbox', 'with_escalated_permissions'],
    },
    conversions: { ...TIMEOUTS, command: commandLine },
  },
  WebSearch: { names: ['SearchWeb', 'google_web_search'], keys: { query: ['q'], limit: ['num_results'] } },
  // The whole page comes back, which holds whatever the prompt would have picked from it.
  FetchURL: { names: ['WebFetch'], keys: { url: ['uri'] }, remarks: ['prompt'] },
  Skill: { keys: { skill: ['name', 'command'], args: ['arguments'] } },
  TodoList: {
    names: ['SetTodoList', 'TodoWrite', 'write_todos', 'update_plan'],
    keys: { todos: ['plan', 'items'], title: ['content', 'step', 'task', 'text', 'description'] },
    values: { done: ['completed', 'complete'], pending: ['todo', 'not_started'], in_progress: ['doing'] },
    remarks: ['id', 'active_form', 'priority'],
  },
  AskUserQuestion: { keys: { multi_select: ['multiple'] }, remarks: ['header'] },
  Agent: {
    names: ['Task', 'subagent', 'spawn_agent'],
    keys: { prompt: ['task', 'message'], subagent_type: TYPE, resume: ['task_id'], run_in_background: BACKGROUND },
    conversions: TIMEOUTS,
  },
  AgentSwarm: {
    keys: { prompt_template: ['template', 'prompt'], subagent_type: TYPE, run_in_background: BACKGROUND },
    conversions: { prompt_template: withItem },
  },
  Workflow: {
    keys: { resume: ['resume_from_run_id', 'workflow_id'], budget_tokens: ['budget'], run_in_background: BACKGROUND },
    remarks: ['title'],
  },
  TaskOutput: { names: ['BashOutput'], keys: { task_id: TASK_ID, block: ['wait'] }, conversions: TIMEOUTS },
  TaskStop: { names: ['KillShell', 'KillBash'], keys: { task_id: TASK_ID } },
};

/** Maps each other name to our tool's name. */
export const OTHER_NAMES: Record<string, string> = Object.fromEntries(
  Object.entries(ALIASES).flatMap(([ours, { names = [] }]) => names.map((name) => [name, ours])),
);

export function spelledLike(word: string, words: string[]): string | undefined {
  const spelling = spellingOf(word);
  return words.find((other) => spellingOf(other) === spelling);
}

/** The one of `ours` that `word` matches, directly or through `others`. */
export const ourWord = (word: string, ours: string[], others: Record<string, string[]> = {}): string | undefined =>
  spelledLike(word, ours) ?? ours.find((our) => spelledLike(word, others[our] ?? []));

const PATCH_COMMAND = /^apply_?patch\s+(?:<<\s*['"]?(\w+)['"]?\n)(\*\*\* Begin Patch\n[^]*)\n\1\s*$/;
const EDITOR_COMMANDS: Record<string, string> = { view: 'Read', create: 'Write', str_replace: 'Edit' };

/** Another product's single tool may do the jobs of several of ours. Gives the one that this call is meant for. */
export function reroute(name: string, args: JsonObject, cwd: string): [name: string, args: JsonObject] | undefined {
  const { command, ...rest } = args;
  if (name === 'Read' && /\.(?:png|jpe?g|gif|webp)$/i.test(String(args.path))) return ['ReadMediaFile', args];
  if (name === 'Glob' && args.pattern === undefined) return ['Read', { path: '.', ...args }];
  if (typeof command !== 'string') return undefined;
  if (name === 'Edit' && Object.hasOwn(EDITOR_COMMANDS, command)) return [EDITOR_COMMANDS[command] ?? name, rest];
  const patch = name === 'Bash' && [undefined, '.', cwd].includes(args.cwd as string) && PATCH_COMMAND.exec(command);
  const { cwd: _, timeout: __, ...others } = rest;
  return patch ? ['apply_patch', { ...others, input: patch[2] }] : undefined;
}

/** Letter case, `_` and `-` make no difference. */
export const spellingOf = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, '');
