// Goes through a script's syntax. Whatever is not named here is refused.
import { addBeyond, addCommand, addPaths, addSetting, type Findings, quote } from './findings.ts';
import { readWord } from './read-word.ts';
import { isBlank, isPlainHereDocument, isSpace, type Piece } from './syntax.ts';
import { isOwnVariable } from './variables.ts';
import { literal, names, type Word } from './word.ts';

/** These do nothing but run what they hold. */
const GROUPS = names(`program list pipeline subshell compound_statement negated_command if_statement elif_clause
  else_clause while_statement do_group variable_assignments`);
const PUNCTUATION = names('end ; & && || | |& ! ( ) { } $( <( >( ` if then elif else fi while until do done');
const HARMLESS_TARGET = /^\/dev\/(null|stdout|stderr)$/;

export function walk(piece: Piece, findings: Findings): void {
  const { type, children } = piece;
  if (PUNCTUATION.includes(type)) return;
  if (GROUPS.includes(type)) return walkAll(piece, children, findings);
  if (type === 'comment') return;
  if (type === 'command') return walkCommand(piece, [], findings);
  if (type === 'redirected_statement') return walkRedirected(piece, findings);
  if (type === 'for_statement') return walkLoop(piece, findings);
  if (type === 'test_command') return walkTest(piece, findings);
  if (type === 'variable_assignment') return walkAssignment(piece, findings);
  if (type === 'file_redirect' && walkRedirect(piece, findings).length === 0) return;
  if (type === 'declaration_command' && children[0]?.type === 'export') {
    if (children.length === 2 && isSpace(children[1]?.gap ?? '')) return addSetting(findings, children[1]?.text ?? '');
  }
  unclear(piece, findings);
}

/** Refuses it, but still lists the commands in it, for the rules that deny. */
function unclear(piece: Piece, findings: Findings): void {
  addBeyond(findings, `What ${quote(piece.text)} does cannot be told beforehand. Write it more plainly.`);
  const search = (inner: Piece): void =>
    inner.type === 'command' ? walk(inner, findings) : inner.children.forEach(search);
  piece.children.forEach(search);
}

const misread = ({ text }: Piece, findings: Findings): void =>
  addBeyond(findings, `${quote(text)} can be read in more than one way. Write it more plainly.`);

function walkAll(parent: Piece, pieces: Piece[], findings: Findings): void {
  for (const [index, piece] of pieces.entries()) {
    // A `#` that touches a word is part of it.
    const isFalseComment = piece.type === 'comment' && index > 0 && piece.gap === '' && pieces[index - 1]?.type !== ';';
    if (!isBlank(piece.gap) || isFalseComment || piece.text.startsWith('((')) misread(parent, findings);
    walk(piece, findings);
  }
}

function wordOf(piece: Piece, findings: Findings): Word {
  return readWord(piece, {
    operands: findings.operands,
    onUnclear: (part) => (part.type === 'string' || part.type === 'concatenation' ? misread : unclear)(part, findings),
    onSubstitution(part) {
      // Bash reads what is between backquotes twice, and `$((` is arithmetic.
      const isAmbiguous = part.text.startsWith('`')
        ? /[`\\#]/.test(part.text.slice(1, -1))
        : !/^[$<>]\((?!\()/.test(part.text);
      if (isAmbiguous) misread(part, findings);
      walkAll(part, part.children, findings);
    },
  });
}

function wordsOf(parent: Piece, pieces: Piece[], findings: Findings): Word[] {
  // `{name}>file` sets a variable.
  if (pieces.some(({ gap, text }) => !isSpace(gap) || (/^\{.+\}$/s.test(text) && /^\{\w+[[}]/.test(text))))
    misread(parent, findings);
  return pieces.map((piece) => wordOf(piece, findings));
}

function walkCommand(command: Piece, trailing: Word[], findings: Findings): void {
  const words: Word[] = [];
  const isRead = command.children.some(({ type, text }) => type === 'command_name' && text === 'read');
  for (const [index, piece] of command.children.entries()) {
    const [first = piece] = piece.children;
    if (index > 0 && !isSpace(piece.gap) && !(piece.gap === '' && /^[<>](?!\()/.test(piece.text)))
      misread(command, findings);
    if (piece.type === 'command_name') words.push(wordOf(first, findings));
    else if (piece.type.endsWith('_redirect')) words.push(...walkRedirect(piece, findings));
    else if (piece.type !== 'variable_assignment') words.push(...wordsOf(command, [{ ...piece, gap: ' ' }], findings));
    else if (!isRead || !/^IFS=([,:]?|'[^']*'|\$'\\[tn]')$/.test(piece.text)) {
      addSetting(findings, piece.text);
      for (const value of piece.children.slice(2)) wordOf(value, findings);
    }
  }
  addCommand(findings, [...words, ...trailing]);
}

/** The grammar hangs the words after a redirect on the redirect, and that on the whole pipeline. */
function walkRedirected(statement: Piece, findings: Findings): void {
  const redirects = statement.children.filter(({ type }) => type.endsWith('_redirect'));
  const [body, ...others] = statement.children.filter((piece) => !redirects.includes(piece));
  if (others.length || statement.children.some(({ gap }) => gap !== '' && !isSpace(gap))) misread(statement, findings);
  const trailing = redirects.flatMap((redirect) => walkRedirect(redirect, findings));
  if (body) walkWithTrailing(body, trailing, findings);
  else if (trailing.length) misread(statement, findings);
  for (const piece of others) walk(piece, findings);
}

function walkWithTrailing(piece: Piece, trailing: Word[], findings: Findings): void {
  if (piece.type === 'command') return walkCommand(piece, trailing, findings);
  if (trailing.length === 0) return walk(piece, findings);
  const last = piece.children.at(-1);
  if (!last || !['pipeline', 'list', 'negated_command'].includes(piece.type)) return unclear(piece, findings);
  walkAll(piece, [...piece.children.slice(0, -1), { ...last, type: 'end' }], findings);
  walkWithTrailing(last, trailing, findings);
}

/** Gives the words after its target, which are the command's. */
function walkRedirect(redirect: Piece, findings: Findings): Word[] {
  const [descriptor] = redirect.children.filter(({ type }) => type === 'file_descriptor');
  // After `1<file`, writing to /dev/stdout would open that file anew.
  if (descriptor && !/^(0<|\d>)/.test(redirect.text)) misread(redirect, findings);
  const [operator, first, ...rest] = redirect.children.filter((piece) => piece !== descriptor);
  if (redirect.type === 'heredoc_redirect') return walkHereDocument(redirect, rest, findings);
  if (!operator || !first) return [];
  if (operator.type.endsWith('&-')) return wordsOf(redirect, [first, ...rest], findings);
  if (first.gap !== '' && !isSpace(first.gap)) misread(redirect, findings);

  const target = wordOf(first, findings);
  const isDescriptor = operator.type.endsWith('&') && /^[12-]$/.test(target.text);
  const isInput = /^(<|<<<)$/.test(operator.type) && !/^\/dev\/(tcp|udp)\//.test(target.text);
  if (!isDescriptor && !HARMLESS_TARGET.test(target.text)) {
    if (operator.type !== '<<<') addPaths(findings, [target]);
    if (!isInput) addBeyond(findings, `The redirect to ${quote(target.text)} writes. Print the output instead.`);
  }
  return wordsOf(redirect, rest, findings);
}

/** The rest of its first line is inside it too. */
function walkHereDocument(redirect: Piece, pieces: Piece[], findings: Findings): Word[] {
  if (!isPlainHereDocument(redirect)) {
    addBeyond(findings, "The here-document may run something. Begin it with <<'END', last on its line.");
  }
  let isAfterOperator = false;
  return pieces.flatMap((piece) => {
    isAfterOperator ||= ['pipeline', '&&', '||', 'comment'].includes(piece.type);
    if (piece.type === 'heredoc_body' && findings.beyondCommands) unclear(piece, findings);
    if (piece.type === 'heredoc_body' || piece.type === 'heredoc_end') return [];
    if (piece.gap.includes('\n') || !isBlank(piece.gap)) misread(redirect, findings);
    if (piece.type.endsWith('_redirect')) return walkRedirect(piece, findings);
    if (!isAfterOperator) return wordsOf(redirect, [piece], findings);
    walk(piece, findings);
    return [];
  });
}

function walkAssignment(assignment: Piece, findings: Findings): void {
  const [name, , ...values] = assignment.children;
  if (!name || !isOwnVariable(name.text) || findings.operands.has(name.text)) addSetting(findings, assignment.text);
  if (assignment.children.some(({ gap }) => gap !== '')) misread(assignment, findings);
  addPaths(
    findings,
    values.map((value) => wordOf(value, findings)),
  );
}

function walkLoop(loop: Piece, findings: Findings): void {
  const [, variable, ...rest] = loop.children;
  const name = variable?.text ?? '';
  if (!isOwnVariable(name) || findings.operands.has(name)) addSetting(findings, `${name}=…`);
  const isValue = ({ type }: Piece) => !['in', ';', 'comment', 'do_group'].includes(type);
  const values = wordsOf(loop, rest.filter(isValue), findings);
  addPaths(findings, values);
  const areOperands =
    name !== '_' && values.length > 0 && values.every(({ text, mayBeFlag }) => !mayBeFlag && /^[^-]/.test(text));
  if (areOperands) findings.operands.add(name);
  walkAll(
    loop,
    rest.filter((piece) => !isValue(piece) && piece.type !== 'in'),
    findings,
  );
  findings.operands.delete(name);
  if (loop.children[0]?.type !== 'for') misread(loop, findings);
}

function walkTest(test: Piece, findings: Findings): void {
  const flatten = (piece: Piece): Piece[] =>
    /^(unary|binary)_expression$/.test(piece.type)
      ? piece.children.flatMap((child, index) => flatten(index ? child : { ...child, gap: piece.gap }))
      : [piece];
  const [open, ...pieces] = test.children.flatMap(flatten);
  if (!isSpace(pieces.pop()?.gap ?? '')) misread(test, findings);
  if (open?.type === '[') return addCommand(findings, [literal('['), ...wordsOf(test, pieces, findings), literal(']')]);
  // In `[[ ]]`, these evaluate their operands as arithmetic.
  if (open?.type !== '[[' || pieces.some(({ text }) => /^-(eq|ne|lt|le|gt|ge|v)$/.test(text))) {
    addBeyond(findings, `${quote(test.text)} may evaluate a value as code. Use [ ] instead.`);
  }
  const operands = pieces.filter(({ type }) => !['&&', '||', '=~'].includes(type));
  addPaths(findings, wordsOf(test, operands, findings));
}
