import { canBeSaved, type Question, type Request } from '../domain/request.ts';
import { oneLine } from '../domain/truncate.ts';
import { diffTone, escapeDiff } from './diff.ts';
import { dim, type Line, escapeControls, strong, toned } from './text.ts';

/** Ready to paste into a shell. */
export const allowFlags = (rules: string[]): string =>
  rules.map((rule) => `--allow '${rule.replaceAll("'", `'\\''`)}'`).join(' ');

/** A request in full, since what is not shown cannot be judged. */
export function requestLines(request: Request): Line[] {
  const title = [strong(request.id), dim(` from ${request.agentId}: `), toned('warn', oneLine(request.summary, 100))];
  if (request.kind === 'question') return [title, ...request.questions.flatMap(questionLines)];
  if (request.kind === 'plan') return [title, ...quoted(request.detail)];
  const isDiff = request.format !== undefined;
  const always = oneLine(request.rules.join(', '), 300) + (canBeSaved(request) ? ', and "save" does so for good' : '');
  return [
    title,
    ...quoted(request.detail, isDiff),
    dim(`  ${oneLine(request.why, 500)}${always && ` "Always" allows ${always}.`}`),
  ];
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
