import { isBareText, isPlainArithmetic, isPlainExpansion, isQuotedText, type SyntaxNode } from './syntax.ts';
import { literal, unknown, type Word } from './word.ts';

interface WordReader {
  /** Variables whose value cannot begin with a dash. */
  nonFlagVariables: ReadonlySet<string>;
  onSubstitution(node: SyntaxNode): void;
  onUnsupported(node: SyntaxNode): void;
}

const BARE = ['word', 'number', 'extglob_pattern', 'regex', 'test_operator', 'variable_name', '=', '==', '!=', '!'];

/** What bash will make of a word. */
export function readWord(node: SyntaxNode, reader: WordReader): Word {
  const nodes = node.type === 'concatenation' ? node.children : [node];
  if (nodes.some(({ gap }, index) => index > 0 && gap !== '')) reader.onUnsupported(node);
  const parts = nodes.map((part, index) => {
    const isLast = index === nodes.length - 1;
    // Before a quote, `$` would change its meaning.
    if (!isLast && /(^|[^\\])(\\\\)*\$$/.test(part.text.slice(-64))) reader.onUnsupported(node);
    return readPart(part, reader);
  });
  const word = join(parts);
  const bare = nodes.map(({ type, text }) => (BARE.includes(type) ? text.replace(/\\./gs, '%') : '%')).join('');
  const brace = bare.indexOf('{');
  const hasBraces = brace !== -1 && /,|\.\./.test(bare.slice(brace, bare.lastIndexOf('}') + 1));
  // `~+` and `~-` expand to $PWD and $OLDPWD.
  if (/^~[-+\d]/.test(bare)) return unknown(word.text);
  if (!hasBraces && !/[*?[]/.test(bare)) return word;
  return {
    text: word.text,
    isLiteral: false,
    maySplit: true,
    mayBeFlag: word.mayBeFlag || /^[-*?[{]|^$/.test(word.text),
  };
}

function readPart(node: SyntaxNode, reader: WordReader): Word {
  const { type, text, children } = node;
  if (type === 'raw_string' && /^'[^']*'$/.test(text)) return literal(text.slice(1, -1));
  if (type === 'string') return readString(node, reader);
  if (type === '$' && text === '$') return literal(text);
  if (BARE.includes(type) && !children.length && isBareText(text)) return literal(text.replace(/\\(.)/gs, '$1'));
  if (type === 'brace_expression' && /^\{\d+\.\.\d+\}$/.test(text)) return { ...unknown(text), mayBeFlag: false };
  if (type === 'ansi_c_string' && /^\$'(\\[^'c]|[^'\\])*'$/.test(text)) return { ...unknown(text), maySplit: false };
  if (type === 'command_substitution' || type === 'process_substitution') {
    reader.onSubstitution(node);
    return type === 'command_substitution' ? unknown(text) : { ...literal(text), isLiteral: false };
  }
  const isPlain = type.endsWith('expansion') && (isPlainExpansion(text) || isPlainArithmetic(text));
  if (!isPlain) reader.onUnsupported(node);
  return unknown(text);
}

function readString(node: SyntaxNode, reader: WordReader): Word {
  const parts: Word[] = [];
  let plain = '';
  const endPlain = () => {
    if (!isQuotedText(plain) || plain.replace(/\\./gs, '').match(/["\\]/)) reader.onUnsupported(node);
    parts.push(literal(plain.replace(/\\([$`"\\])|\\\n/g, '$1')));
    plain = '';
  };
  for (const [index, child] of node.children.entries()) {
    // The grammar counts spaces as part of what follows them.
    const text = child.text.trimStart();
    if (index > 0) plain += child.gap + child.text.slice(0, child.text.length - text.length);
    if (child.type === '"') {
      if (text !== '"' || (index === 0 && child.text !== text)) reader.onUnsupported(node);
    } else if (child.type === 'string_content' || child.type === '$') {
      plain += text;
    } else {
      if (plain.endsWith('$') && !plain.endsWith('\\$')) reader.onUnsupported(node);
      endPlain();
      const isNotFlag = reader.nonFlagVariables.has(/^\$\{?(\w+)\}?$/.exec(text)?.[1] ?? '');
      parts.push({ ...readPart({ ...child, text }, reader), maySplit: /^\$\{?@/.test(text), mayBeFlag: !isNotFlag });
    }
  }
  endPlain();
  return join(parts);
}

function join(parts: Word[]): Word {
  const text = parts.map((part) => part.text).join('');
  const isLiteral = parts.every((part) => part.isLiteral);
  const mayBeginWithDash = text.startsWith('-') || Boolean(parts.find((part) => part.text !== '')?.mayBeFlag);
  const mayBeFlag = !isLiteral && (mayBeginWithDash || parts.some((part) => part.maySplit && part.mayBeFlag));
  return { text, isLiteral, mayBeFlag, maySplit: parts.some((part) => part.maySplit) };
}
