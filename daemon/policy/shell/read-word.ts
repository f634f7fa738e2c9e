import { isBareText, isPlainArithmetic, isPlainExpansion, isQuotedText, type Piece } from './syntax.ts';
import { literal, unknown, type Word } from './word.ts';

export interface WordReader {
  /** Variables whose value cannot begin with a dash. */
  operands: ReadonlySet<string>;
  onSubstitution(piece: Piece): void;
  onUnclear(piece: Piece): void;
}

const BARE = ['word', 'number', 'extglob_pattern', 'regex', 'test_operator', 'variable_name', '=', '==', '!=', '!'];

/** What bash will make of a word. */
export function readWord(piece: Piece, reader: WordReader): Word {
  const pieces = piece.type === 'concatenation' ? piece.children : [piece];
  if (pieces.some(({ gap }, index) => index > 0 && gap !== '')) reader.onUnclear(piece);
  const parts = pieces.map((part, index) => {
    const isLast = index === pieces.length - 1;
    // Before a quote, `$` would change its meaning.
    if (!isLast && /(^|[^\\])(\\\\)*\$$/.test(part.text.slice(-64))) reader.onUnclear(piece);
    return readPart(part, reader);
  });
  const word = join(parts);
  const bare = pieces.map(({ type, text }) => (BARE.includes(type) ? text.replace(/\\./gs, '%') : '%')).join('');
  const brace = bare.indexOf('{');
  const hasBraces = brace !== -1 && /,|\.\./.test(bare.slice(brace, bare.lastIndexOf('}') + 1));
  // `~+` and `~-` are variables in disguise.
  if (/^~[-+\d]/.test(bare)) return unknown(word.text);
  if (!hasBraces && !/[*?[]/.test(bare)) return word;
  return {
    text: word.text,
    isLiteral: false,
    maySplit: true,
    mayBeFlag: word.mayBeFlag || /^[-*?[{]|^$/.test(word.text),
  };
}

function readPart(piece: Piece, reader: WordReader): Word {
  const { type, text, children } = piece;
  if (type === 'raw_string' && /^'[^']*'$/.test(text)) return literal(text.slice(1, -1));
  if (type === 'string') return readString(piece, reader);
  if (type === '$' && text === '$') return literal(text);
  if (BARE.includes(type) && !children.length && isBareText(text)) return literal(text.replace(/\\(.)/gs, '$1'));
  if (type === 'brace_expression' && /^\{\d+\.\.\d+\}$/.test(text)) return { ...unknown(text), mayBeFlag: false };
  if (type === 'ansi_c_string' && /^\$'(\\[^'c]|[^'\\])*'$/.test(text)) return { ...unknown(text), maySplit: false };
  if (type === 'command_substitution' || type === 'process_substitution') {
    reader.onSubstitution(piece);
    return type === 'command_substitution' ? unknown(text) : { ...literal(text), isLiteral: false };
  }
  const isPlain = type.endsWith('expansion') && (isPlainExpansion(text) || isPlainArithmetic(text));
  if (!isPlain) reader.onUnclear(piece);
  return unknown(text);
}

function readString(piece: Piece, reader: WordReader): Word {
  const parts: Word[] = [];
  let plain = '';
  const endPlain = () => {
    if (!isQuotedText(plain) || plain.replace(/\\./gs, '').match(/["\\]/)) reader.onUnclear(piece);
    parts.push(literal(plain.replace(/\\([$`"\\])|\\\n/g, '$1')));
    plain = '';
  };
  for (const [index, child] of piece.children.entries()) {
    // The grammar counts spaces as part of what follows them.
    const text = child.text.trimStart();
    if (index > 0) plain += child.gap + child.text.slice(0, child.text.length - text.length);
    if (child.type === '"') {
      if (text !== '"' || (index === 0 && child.text !== text)) reader.onUnclear(piece);
    } else if (child.type === 'string_content' || child.type === '$') {
      plain += text;
    } else {
      if (plain.endsWith('$') && !plain.endsWith('\\$')) reader.onUnclear(piece);
      endPlain();
      const isOperand = reader.operands.has(/^\$\{?(\w+)\}?$/.exec(text)?.[1] ?? '');
      parts.push({ ...readPart({ ...child, text }, reader), maySplit: /^\$\{?@/.test(text), mayBeFlag: !isOperand });
    }
  }
  endPlain();
  return join(parts);
}

function join(parts: Word[]): Word {
  const text = parts.map((part) => part.text).join('');
  const isLiteral = parts.every((part) => part.isLiteral);
  const beginsAnyhow = text.startsWith('-') || Boolean(parts.find((part) => part.text !== '')?.mayBeFlag);
  const mayBeFlag = !isLiteral && (beginsAnyhow || parts.some((part) => part.maySplit && part.mayBeFlag));
  return { text, isLiteral, mayBeFlag, maySplit: parts.some((part) => part.maySplit) };
}
