import { isObject, parseJson } from '../domain/json.ts';
import { isAboutHost, type Permission, type Question, type Request, rulesAdded } from '../domain/request.ts';
import { oneLine } from '../domain/truncate.ts';
import { diffTone, escapeDiff } from './diff.ts';
import { dim, type Line, escapeControls, type Span, toned } from './text.ts';

/** Ready to paste into a shell. */
export const allowFlags = (rules: string[]): string =>
  rules.map((rule) => `--allow '${rule.replaceAll("'", `'\\''`)}'`).join(' ');

/** A request in full, since what is not shown cannot be judged. Who asks goes unsaid if it is the agent `followed`. */
export function requestLines(request: Request, followed?: string): Line[] {
  const title = titleOf(request, followed);
  if (request.kind === 'question') return [title, ...request.questions.flatMap(questionLines)];
  if (request.kind === 'plan') return [title, ...quoted(request.detail)];
  const always = alwaysNote(request);
  return [
    title,
    ...quoted(detailOf(request), request.format !== undefined),
    dim(`  ${escapeControls(oneLine(request.why, 500))}`),
    ...(always ? [`  ${escapeControls(always)}`] : []),
  ];
}

export const titleOf = (request: Request, followed?: string): Span[] => [
  toned('warn', escapeControls(headingOf(request))),
  dim(request.agentId === followed ? '' : ` · ${request.asker ?? request.agentId}`),
];

/** What is asked, without the words that its detail shows. */
export function headingOf(request: Request): string {
  if (request.kind === 'plan') return 'A plan';
  if (request.kind === 'question') return request.questions.length > 1 ? 'Questions' : 'A question';
  if (request.tool === 'Bash') return 'Run a command';
  return argumentsOf(request) ? request.tool : oneLine(request.summary, 160);
}

/** The command, the changes or the arguments, as a person reads them. */
export function detailOf(request: Permission): string {
  const { detail, format, summary } = request;
  const entries = argumentsOf(request);
  if (entries) {
    const [[, first] = []] = entries;
    if (entries.length === 1 && typeof first === 'string') return first;
    // Further lines are indented, so that none can pass for an argument.
    const textOf = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
    const lines = entries.map(([name, value]) => `${name}: ${textOf(value)}`.replaceAll('\n', '\n    '));
    return lines.join('\n') || '(no arguments)';
  }
  const [header = '', path] = (format === 'diff' && /^--- (.*)\n\+\+\+ \1\n/.exec(detail)) || [];
  return path && summary === `${request.tool} ${path}` && headingOf(request) === summary
    ? detail.slice(header.length)
    : detail;
}

function argumentsOf(request: Permission): [string, unknown][] | undefined {
  // These show a command, which may look like JSON.
  if (request.format || request.tool === 'Bash' || isAboutHost(request)) return undefined;
  const args = parseJson(request.detail);
  return isObject(args) ? Object.entries(args) : undefined;
}

/** What "always" would allow, to be read before it is chosen. Empty if it is not offered. */
export function alwaysNote(request: Permission): string {
  const rules = rulesAdded(request, { similar: true });
  if (rules.length === 0) return '';
  const command = request.detail.trim().replaceAll('*', '\\*');
  // Only a rule that repeats the request's own words may be cut.
  const named = rules.map((rule) =>
    rule === `Bash(${command})` ? 'this exact command' : request.rules.includes(rule) ? oneLine(rule, 200) : rule,
  );
  return `"Always" allows ${named.join(', ')}.`;
}

export function questionLines({ question, options, multiSelect }: Question): Line[] {
  const choices = options.map(({ label, description }, index) => [
    `    ${index + 1}. ${oneLine(label, 200)}`,
    dim(description ? `  ${oneLine(description, 500)}` : ''),
  ]);
  const [first, rest] = questionParts(question);
  return [[`  ${first}`, dim(multiSelect ? ' (one or more)' : '')], ...rest, ...choices];
}

/** A question's first line, and the others quoted, so that none can pass for an option. */
export function questionParts(question: string): [string, Line[]] {
  const [first = '', ...rest] = question.trim().split(/\r?\n/);
  return [escapeControls(first), rest.length ? quoted(rest.join('\n')) : []];
}

export function quoted(text: string, isDiff = false): Line[] {
  return (isDiff ? escapeDiff(text) : escapeControls(text))
    .trimEnd()
    .split('\n')
    .map((line) => [dim('  │ '), isDiff ? diffTone(line) : line].flat());
}
