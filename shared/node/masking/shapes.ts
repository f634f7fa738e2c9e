// Secrets that can be told by their form alone. Every repeat is bounded, or starts once for each run, so a scan is linear.

/** A part of a text. */
export interface Span {
  start: number;
  end: number;
}

/** Not inside a word, though it may follow an escape such as `\n`, `%3D` or a colour. */
const WORD_START = String.raw`(?<=^|[^\w-]|\\[nrt]|%\w\w|\[[\d;]{1,12}m)`;
const atWordStart = (prefix: string): string => `${prefix}(?<=${WORD_START}${prefix})`;

/** How each kind of token begins, and what follows. */
const TOKENS: [prefix: string, rest: string][] = [
  ['gh[pousr]_', '[A-Za-z0-9]{30,255}'],
  ['github_pat_', String.raw`\w{30,255}`],
  ['gl(?:pat|ptt|dt|rt)-', String.raw`[\w-]{20,255}(?:\.\w{2}\.\w{9})?`],
  ['npm_', '[A-Za-z0-9]{36,255}'],
  ['pypi-AgE', String.raw`[\w-]{40,1000}`],
  ['rubygems_', '[a-f0-9]{48}'],
  ['dckr_pat_', String.raw`[\w-]{27,255}`],
  ['do[por]_v1_', '[a-f0-9]{64}'],
  ['shp(?:at|ca|pa|ss)_', '[a-f0-9]{32}'],
  ['xox[abeprs]-', String.raw`\d[A-Za-z0-9-]{10,255}`],
  [String.raw`xapp-\d-`, '[A-Za-z0-9-]{20,255}'],
  ['GOCSPX-', String.raw`[\w-]{28}`],
  [String.raw`ya29\.`, String.raw`[\w.-]{40,2000}`],
  ['AGE-SECRET-KEY-1', '[A-Z0-9]{58}'],
  [atWordStart('[sr]k_(?:live|test)_'), '[A-Za-z0-9]{20,255}'],
  [atWordStart('(?:whsec|hf|gsk)_'), '[A-Za-z0-9]{32,255}'],
  [atWordStart('sk-(?:ant|proj|svcacct|or)-'), String.raw`(?=[\w-]{0,80}\d)[\w-]{24,400}`],
  [atWordStart('(?:sk|xai)-'), String.raw`(?=[A-Za-z]{0,80}\d)[A-Za-z0-9]{20}[\w-]{0,400}`],
  [atWordStart('A[KS]IA'), '[A-Z0-9]{16}(?![A-Za-z0-9])'],
  [atWordStart('AIza'), String.raw`[\w-]{35}(?![\w-])`],
  [atWordStart(String.raw`SG\.`), String.raw`[\w-]{22}\.[\w-]{43}`],
  [atWordStart(String.raw`hv[sb]\.`), String.raw`[\w-]{40,400}`],
  [atWordStart('eyJ'), String.raw`[\w-]{8,500}\.eyJ[\w-]{8,12000}\.[\w-]{16,2000}`],
];

const KEY_HEADER = '-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----';
/** But not `%(password)s`, the name of a variable, or a port with a query behind it. */
const URL_PASSWORD = String.raw`://[^\s:/@]{0,100}:(?!%\(|\d{2,5}[?#&]|[A-Z]+_[A-Z_]+@)(?<password>[^\s/@[\]{}<>$"'\x60\\]{8,255})@`;
const SHAPE = new RegExp(
  [...TOKENS.map((parts) => parts.join('')), `(?<key>${KEY_HEADER})`, URL_PASSWORD].join('|'),
  'g',
);
const SHAPE_START = new RegExp([...TOKENS.map(([prefix]) => prefix), '://[^/]*$'].join('|'));

/** The next line of a key, which may stand behind a line number or a file's name, or in a string with `\n` in it. */
const KEY_LINE =
  /(?:(?:\r?\n|\\n)[ \t]*([A-Za-z0-9+/=]{8,})(?=\r?\n|\\n)|(?:(?!-----)[^]){0,300}?(?<!\\)([A-Za-z0-9+/=]{40,}))/y;
const LAST_KEY_LINE =
  /(?:\r?\n|\\n| )(?:(?:(?!-----).){0,200}?[\t:"' -])??([A-Za-z0-9+/=]{2,39})(?=\r?\n|\\n| ?-----|$)/y;

/** Whether a value is unlike any word or small number, so that finding it in a text means finding that secret. */
export const isDistinctive = (value: string): boolean =>
  value.length >= 12 || (value.length >= 8 && !/^(?:[A-Z]?[a-z_ .-]*|[A-Z_]*|\d{0,10})$/.test(value));

/** In rising order. None holds a line end, so a masked text keeps its line numbers. */
export function shapesIn(text: string): Span[] {
  const spans: Span[] = [];
  SHAPE.lastIndex = 0;
  for (let match = SHAPE.exec(text); match; match = SHAPE.exec(text)) {
    const { key, password } = match.groups ?? {};
    const end = SHAPE.lastIndex;
    if (key) SHAPE.lastIndex = addKeyLines(text, end, spans);
    else if (!password) spans.push({ start: match.index, end });
    else if (isDistinctive(password)) spans.push({ start: end - 1 - password.length, end: end - 1 });
  }
  return spans;
}

/** Gives where the key ends. */
function addKeyLines(text: string, afterHeader: number, spans: Span[]): number {
  let end = afterHeader;
  function take(pattern: RegExp): boolean {
    pattern.lastIndex = end;
    const [, bare, behindOthers] = pattern.exec(text) ?? [];
    const line = bare ?? behindOthers;
    if (!line) return false;
    end = pattern.lastIndex;
    spans.push({ start: end - line.length, end });
    return true;
  }
  while (take(KEY_LINE));
  if (end > afterHeader) take(LAST_KEY_LINE);
  return end;
}

/** Where a token may be starting in a word that is not finished, or -1. */
export const shapeStartIn = (word: string): number => word.search(SHAPE_START);

/** Where the last private key begins, if the text does not hold its end. Otherwise -1. */
export function openKeyIn(text: string): number {
  const last = text.includes('PRIVATE KEY') ? text.lastIndexOf('-----BEGIN ') : -1;
  return last === -1 || text.includes('-----END ', last) ? -1 : last;
}
