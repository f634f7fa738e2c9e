import { basename } from 'node:path';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Analysis } from './analysis.ts';
import { discardsOf } from './programs/git.ts';
import { whyNotReadOnly } from './programs/read-only.ts';
import { WRAPPERS } from './programs/wrappers.ts';
import { isFlag, joinWords, type Word } from './word.ts';

const MAX_WRAPPERS = 8;

/** Assignments that may be given to any program. */
const HARMLESS_ASSIGNMENT =
  /^((LC_[A-Z]+|LANG|TZ|COLUMNS|TERM|NO_COLOR|FORCE_COLOR|CI|NODE_ENV|RUST_BACKTRACE)=[\w./:+-]*|(GIT_)?PAGER=(cat)?)$/;

/** What has been found in a script so far. */
export interface Findings extends Analysis {
  /** The scripts to analyze: the outer one, and those found in it, such as the argument of `bash -c`. */
  nested: string[];
  /** The variables of the enclosing loops whose values cannot begin with a dash. */
  nonFlagVariables: Set<string>;
}

export const quote = (text: string): string => `\`${oneLine(text.slice(0, 200), 80)}\``;

/** Records something that no permission rule for commands can allow. */
export function markUnsafe(findings: Findings, reason: string): void {
  findings.whyRulesCannotAllow ??= reason;
  findings.whyNotReadOnly ??= reason;
}

export function addAssignment(findings: Findings, assignment: string): void {
  if (HARMLESS_ASSIGNMENT.test(assignment)) return;
  markUnsafe(
    findings,
    `${quote(assignment)} may change what a program does. Leave it out, or use a lower-case variable.`,
  );
}

export function addPaths(findings: Findings, words: Word[]): void {
  for (const word of words) {
    const path = isFlag(word) ? /=(.+)/s.exec(word.text)?.[1] : word.text;
    if (path) findings.paths.push(path);
  }
}

/** Records a simple command, and any that it runs, as `env` or `xargs` do. */
export function addCommand(findings: Findings, words: Word[], depth = 0): void {
  const [name, ...args] = words;
  if (!name) return;
  if (!name.isLiteral || depth > MAX_WRAPPERS) {
    findings.commands.push({ text: joinWords(words), words, readOnly: false });
    return markUnsafe(findings, `What ${quote(joinWords(words))} runs is known only at run time. Name the program.`);
  }
  const program = basename(name.text);
  const wrapped = WRAPPERS.get(program)?.(args);
  let refusal = wrapped && program === name.text ? wrapped.refusal : whyNotReadOnly(name.text, args);
  // READ_ONLY_ENV makes git safe by wrapping it in a shell function, which another program would bypass.
  if (program === 'git' && depth > 0) refusal ??= 'git must be run directly, not by another program';
  if (program === 'git') findings.discards ??= discardsOf(args);
  if (program === 'read' && args.some(({ text }) => findings.nonFlagVariables.has(text)))
    refusal ??= "it sets a loop's variable";

  findings.commands.push({ text: joinWords(words), words, readOnly: !refusal });
  if (refusal) findings.whyNotReadOnly ??= `${quote(joinWords(words))}: ${oneLine(refusal, 300)}.`;
  if (depth === 0) addPaths(findings, args);
  if (wrapped?.script) findings.nested.push(wrapped.script);
  for (const { text } of wrapped?.assignments ?? []) addAssignment(findings, text);
  for (const command of wrapped?.commands ?? []) addCommand(findings, command, depth + 1);
}
