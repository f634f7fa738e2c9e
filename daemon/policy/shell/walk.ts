// Walks a script's syntax tree. Any construct that is not handled here counts as unsafe.
import { addAssignment, addCommand, addPaths, type Findings, markUnsafe, quote } from './findings.ts';
import { HARMLESS_TARGET, isLocalVariable } from './programs/read-only.ts';
import { readWord } from './read-word.ts';
import { isBlank, isPlainHereDocument, isSpace, type SyntaxNode } from './syntax.ts';
import { literal, names, type Word } from './word.ts';

/** These do nothing but run what they hold. */
const GROUPS = names(`program list pipeline subshell compound_statement negated_command if_statement elif_clause
  else_clause while_statement do_group variable_assignments`);
const PUNCTUATION = names('end ; & && || | |& ! ( ) { } $( <( >( ` if then elif else fi while until do done');

export function walk(node: SyntaxNode, findings: Findings): void {
  const { type, children } = node;
  if (PUNCTUATION.includes(type)) return;
  if (GROUPS.includes(type)) return walkAll(node, children, findings);
  if (type === 'comment') return;
  if (type === 'command') return walkCommand(node, [], findings);
  if (type === 'redirected_statement') return walkRedirected(node, findings);
  if (type === 'for_statement') return walkLoop(node, findings);
  if (type === 'test_command') return walkTest(node, findings);
  if (type === 'variable_assignment') return walkAssignment(node, findings);
  if (type === 'file_redirect' && walkRedirect(node, findings).length === 0) return;
  if (type === 'declaration_command' && children[0]?.type === 'export') {
    if (children.length === 2 && isSpace(children[1]?.gap ?? ''))
      return addAssignment(findings, children[1]?.text ?? '');
  }
  unsupported(node, findings);
}

/** Still lists the commands inside it, so that deny rules apply to them. */
function unsupported(node: SyntaxNode, findings: Findings): void {
  markUnsafe(findings, `What ${quote(node.text)} does cannot be told beforehand. Write it more plainly.`);
  const search = (inner: SyntaxNode): void =>
    inner.type === 'command' ? walk(inner, findings) : inner.children.forEach(search);
  node.children.forEach(search);
}

const ambiguous = ({ text }: SyntaxNode, findings: Findings): void =>
  markUnsafe(findings, `${quote(text)} can be read in more than one way. Write it more plainly.`);

function walkAll(parent: SyntaxNode, nodes: SyntaxNode[], findings: Findings): void {
  for (const [index, node] of nodes.entries()) {
    // A `#` that touches a word is part of it.
    const isFalseComment = node.type === 'comment' && index > 0 && node.gap === '' && nodes[index - 1]?.type !== ';';
    if (!isBlank(node.gap) || isFalseComment || node.text.startsWith('((')) ambiguous(parent, findings);
    walk(node, findings);
  }
}

function wordOf(node: SyntaxNode, findings: Findings): Word {
  return readWord(node, {
    nonFlagVariables: findings.nonFlagVariables,
    onUnsupported: (part) =>
      (part.type === 'string' || part.type === 'concatenation' ? ambiguous : unsupported)(part, findings),
    onSubstitution(part) {
      // Bash reads what is between backquotes twice, and `$((` is arithmetic.
      const isAmbiguous = part.text.startsWith('`')
        ? /[`\\#]/.test(part.text.slice(1, -1))
        : !/^[$<>]\((?!\()/.test(part.text);
      if (isAmbiguous) ambiguous(part, findings);
      walkAll(part, part.children, findings);
    },
  });
}

function wordsOf(parent: SyntaxNode, nodes: SyntaxNode[], findings: Findings): Word[] {
  // `{name}>file` sets a variable.
  if (nodes.some(({ gap, text }) => !isSpace(gap) || (/^\{.+\}$/s.test(text) && /^\{\w+[[}]/.test(text))))
    ambiguous(parent, findings);
  return nodes.map((node) => wordOf(node, findings));
}

function walkCommand(command: SyntaxNode, trailing: Word[], findings: Findings): void {
  const words: Word[] = [];
  const isRead = command.children.some(({ type, text }) => type === 'command_name' && text === 'read');
  for (const [index, node] of command.children.entries()) {
    const [first = node] = node.children;
    if (index > 0 && !isSpace(node.gap) && !(node.gap === '' && /^[<>](?!\()/.test(node.text)))
      ambiguous(command, findings);
    if (node.type === 'command_name') words.push(wordOf(first, findings));
    else if (node.type.endsWith('_redirect')) words.push(...walkRedirect(node, findings));
    else if (node.type !== 'variable_assignment') words.push(...wordsOf(command, [{ ...node, gap: ' ' }], findings));
    else if (!isRead || !/^IFS=([,:]?|'[^']*'|\$'\\[tn]')$/.test(node.text)) {
      addAssignment(findings, node.text);
      for (const value of node.children.slice(2)) wordOf(value, findings);
    }
  }
  addCommand(findings, [...words, ...trailing]);
}

/** The grammar attaches a command's words after a redirect to the redirect, and the redirect to the whole pipeline. */
function walkRedirected(statement: SyntaxNode, findings: Findings): void {
  const redirects = statement.children.filter(({ type }) => type.endsWith('_redirect'));
  const [body, ...others] = statement.children.filter((node) => !redirects.includes(node));
  if (others.length || statement.children.some(({ gap }) => gap !== '' && !isSpace(gap)))
    ambiguous(statement, findings);
  const trailing = redirects.flatMap((redirect) => walkRedirect(redirect, findings));
  if (body) walkWithTrailing(body, trailing, findings);
  else if (trailing.length) ambiguous(statement, findings);
  for (const node of others) walk(node, findings);
}

function walkWithTrailing(node: SyntaxNode, trailing: Word[], findings: Findings): void {
  if (node.type === 'command') return walkCommand(node, trailing, findings);
  if (trailing.length === 0) return walk(node, findings);
  const last = node.children.at(-1);
  if (!last || !['pipeline', 'list', 'negated_command'].includes(node.type)) return unsupported(node, findings);
  walkAll(node, [...node.children.slice(0, -1), { ...last, type: 'end' }], findings);
  walkWithTrailing(last, trailing, findings);
}

/** Returns the words after its target, which are arguments of the command. */
function walkRedirect(redirect: SyntaxNode, findings: Findings): Word[] {
  const [descriptor] = redirect.children.filter(({ type }) => type === 'file_descriptor');
  // After `1<file`, writing to /dev/stdout would open that file anew.
  if (descriptor && !/^(0<|\d>)/.test(redirect.text)) ambiguous(redirect, findings);
  const [operator, first, ...rest] = redirect.children.filter((node) => node !== descriptor);
  if (redirect.type === 'heredoc_redirect') return walkHereDocument(redirect, rest, findings);
  if (!operator || !first) return [];
  if (operator.type.endsWith('&-')) return wordsOf(redirect, [first, ...rest], findings);
  if (first.gap !== '' && !isSpace(first.gap)) ambiguous(redirect, findings);

  const target = wordOf(first, findings);
  const isDescriptor = operator.type.endsWith('&') && /^[12-]$/.test(target.text);
  const isInput = /^(<|<<<)$/.test(operator.type) && !/^\/dev\/(tcp|udp)\//.test(target.text);
  if (!isDescriptor && !HARMLESS_TARGET.test(target.text)) {
    if (operator.type !== '<<<') addPaths(findings, [target]);
    if (!isInput) markUnsafe(findings, `The redirect to ${quote(target.text)} writes. Print the output instead.`);
  }
  return wordsOf(redirect, rest, findings);
}

/** The grammar puts the rest of the line after `<<END` inside the here-document's node. */
function walkHereDocument(redirect: SyntaxNode, nodes: SyntaxNode[], findings: Findings): Word[] {
  if (!isPlainHereDocument(redirect)) {
    markUnsafe(findings, "The here-document may run something. Begin it with <<'END', last on its line.");
  }
  let isAfterOperator = false;
  return nodes.flatMap((node) => {
    isAfterOperator ||= ['pipeline', '&&', '||', 'comment'].includes(node.type);
    if (node.type === 'heredoc_body' && findings.whyRulesCannotAllow) unsupported(node, findings);
    if (node.type === 'heredoc_body' || node.type === 'heredoc_end') return [];
    if (node.gap.includes('\n') || !isBlank(node.gap)) ambiguous(redirect, findings);
    if (node.type.endsWith('_redirect')) return walkRedirect(node, findings);
    if (!isAfterOperator) return wordsOf(redirect, [node], findings);
    walk(node, findings);
    return [];
  });
}

function walkAssignment(assignment: SyntaxNode, findings: Findings): void {
  const [name, , ...values] = assignment.children;
  if (!name || !isLocalVariable(name.text) || findings.nonFlagVariables.has(name.text))
    addAssignment(findings, assignment.text);
  if (assignment.children.some(({ gap }) => gap !== '')) ambiguous(assignment, findings);
  const words = values.map((value) => wordOf(value, findings));
  addPaths(findings, words);
}

function walkLoop(loop: SyntaxNode, findings: Findings): void {
  const [, variable, ...rest] = loop.children;
  const name = variable?.text ?? '';
  if (!isLocalVariable(name) || findings.nonFlagVariables.has(name)) addAssignment(findings, `${name}=…`);
  const isValue = ({ type }: SyntaxNode) => !['in', ';', 'comment', 'do_group'].includes(type);
  const values = wordsOf(loop, rest.filter(isValue), findings);
  addPaths(findings, values);
  const areNotFlags =
    name !== '_' && values.length > 0 && values.every(({ text, mayBeFlag }) => !mayBeFlag && /^[^-]/.test(text));
  if (areNotFlags) findings.nonFlagVariables.add(name);
  const body = rest.filter((node) => !isValue(node) && node.type !== 'in');
  walkAll(loop, body, findings);
  findings.nonFlagVariables.delete(name);
  if (loop.children[0]?.type !== 'for') ambiguous(loop, findings);
}

function walkTest(test: SyntaxNode, findings: Findings): void {
  const flatten = (node: SyntaxNode): SyntaxNode[] =>
    /^(unary|binary)_expression$/.test(node.type)
      ? node.children.flatMap((child, index) => flatten(index ? child : { ...child, gap: node.gap }))
      : [node];
  const [open, ...nodes] = test.children.flatMap(flatten);
  if (!isSpace(nodes.pop()?.gap ?? '')) ambiguous(test, findings);
  if (open?.type === '[') return addCommand(findings, [literal('['), ...wordsOf(test, nodes, findings), literal(']')]);
  // In `[[ ]]`, these evaluate their operands as arithmetic.
  if (open?.type !== '[[' || nodes.some(({ text }) => /^-(eq|ne|lt|le|gt|ge|v)$/.test(text))) {
    markUnsafe(findings, `${quote(test.text)} may evaluate a value as code. Use [ ] instead.`);
  }
  const operands = nodes.filter(({ type }) => !['&&', '||', '=~'].includes(type));
  addPaths(findings, wordsOf(test, operands, findings));
}
