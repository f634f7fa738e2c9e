import { basename } from 'node:path';
import { oneLine } from '../../../shared/domain/truncate.ts';
import type { Analysis } from './analysis.ts';
import { discardsOf } from './programs/git.ts';
import { whyNotReader } from './programs/readers.ts';
import { WRAPPERS } from './programs/wrappers.ts';
import { isHarmlessSetting } from './variables.ts';
import { isFlag, textOf, type Word } from './word.ts';

const MAX_WRAPPERS = 8;

/** What has been found in a script so far. */
export interface Findings extends Analysis {
  /** Shell text inside the script, as that of `bash -c`, which is still to be read. */
  nested: string[];
  /** Loop variables, while in a loop over names that cannot begin with a dash. */
  operands: Set<string>;
}

export const quote = (text: string): string => `\`${oneLine(text.slice(0, 200), 80)}\``;

/** Notes something that no rule on commands can allow. */
export function addBeyond(findings: Findings, reason: string): void {
  findings.beyondCommands ??= reason;
  findings.whyNotReadOnly ??= reason;
}

export function addSetting(findings: Findings, assignment: string): void {
  if (isHarmlessSetting(assignment)) return;
  addBeyond(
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

/** Notes a simple command, and those that it runs in turn. */
export function addCommand(findings: Findings, words: Word[], depth = 0): void {
  const [name, ...args] = words;
  if (!name) return;
  if (!name.isLiteral || depth > MAX_WRAPPERS) {
    findings.commands.push({ text: textOf(words), readOnly: false });
    return addBeyond(findings, `What ${quote(textOf(words))} runs is known only at run time. Name the program.`);
  }
  const program = basename(name.text);
  const wrapped = WRAPPERS.get(program)?.(args);
  let refusal = wrapped && program === name.text ? wrapped.refusal : whyNotReader(name.text, args);
  // READ_ONLY_ENV tames git with a shell function, which another program would go around.
  if (program === 'git' && depth > 0) refusal ??= 'git must be run directly, not by another program';
  if (program === 'git') findings.discards ??= discardsOf(args);
  if (program === 'read' && args.some(({ text }) => findings.operands.has(text)))
    refusal ??= "it sets a loop's variable";

  findings.commands.push({ text: textOf(words), readOnly: !refusal });
  if (refusal) findings.whyNotReadOnly ??= `${quote(textOf(words))}: ${oneLine(refusal, 300)}.`;
  if (depth === 0) addPaths(findings, args);
  if (wrapped?.script) findings.nested.push(wrapped.script);
  for (const { text } of wrapped?.assignments ?? []) addSetting(findings, text);
  for (const command of wrapped?.commands ?? []) addCommand(findings, command, depth + 1);
}
