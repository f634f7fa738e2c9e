// Says what each piece of source code is. The terminal and the page choose the colours.
import { common, createLowlight, type LanguageFn } from 'lowlight';

export type CodeKind = 'plain' | 'comment' | 'keyword' | 'string' | 'number' | 'name' | 'type';

export interface CodeSpan {
  text: string;
  kind: CodeKind;
}

/** A grammar cannot be interrupted, and its time can grow much faster than its text. So it is given small pieces. */
const PIECE_CHARS = 4000;
const MAX_LINE_CHARS = 500;
const MAX_CHARS = 200_000;
const MAX_MS = 250;

const SCOPES: Record<CodeKind, string> = {
  plain: 'subst',
  comment: 'comment quote',
  keyword: 'keyword doctag meta name selector-tag template-tag',
  string: 'string regexp code link',
  number: 'number literal symbol bullet',
  name: 'title section attr attribute selector-id selector-class selector-attr selector-pseudo',
  type: 'type built_in variable template-variable',
};
const KINDS = new Map(
  Object.entries(SCOPES).flatMap(([kind, scopes]) =>
    scopes.split(' ').map((scope) => [`hljs-${scope}`, kind as CodeKind]),
  ),
);

/** Beside the names and extensions that the grammars know themselves. */
const ALIASES = {
  bash: ['bashrc', 'zshrc', 'ksh'],
  ini: ['cfg', 'editorconfig', 'gitconfig'],
  json: ['json5', 'jsonl'],
  python: ['pyi'],
  ruby: ['gemfile', 'rakefile'],
  xml: ['htm', 'vue', 'svelte'],
};

type Lowlight = ReturnType<typeof createLowlight>;
type Tree = ReturnType<Lowlight['highlight']>;

/** The grammar tries several languages on a script, itself among them, which takes exponential time if scripts nest. */
const xml: LanguageFn = (engine) => {
  const grammar = (common.xml as LanguageFn)(engine);
  for (const { starts } of grammar.contains) {
    if (Array.isArray(starts?.subLanguage)) starts.subLanguage = starts.subLanguage[0];
  }
  return grammar;
};

let lowlight: Lowlight | undefined;

/**
 * One list of spans for each line of `code`, which together hold exactly that line's text.
 * `language` is a name, as after a Markdown fence, or a file's path.
 * What is in an unknown language, on a very long line, or past the limits of size and time, is `plain`.
 */
export function highlight(code: string, language: string): CodeSpan[][] {
  if (!lowlight) (lowlight = createLowlight({ ...common, xml })).registerAlias(ALIASES);
  const grammars = lowlight;
  const name = nameOf(language);
  // The grammars are kept in a plain object, where `constructor` is found too.
  const isKnown = !(name.toLowerCase() in {}) && grammars.registered(name);
  const deadline = performance.now() + MAX_MS;
  let chars = 0;
  return [...pieces(code.split('\n'))].flatMap((lines, index) => {
    const text = lines.join('\n');
    chars += text.length;
    const isShort = lines.every((line) => line.length <= MAX_LINE_CHARS);
    try {
      if (isKnown && isShort && chars <= MAX_CHARS && (index === 0 || performance.now() < deadline)) {
        const spans = linesOf(grammars.highlight(name, text));
        // A grammar that fails may drop text, and a person must see all of it.
        if (spans.map((line) => line.map((span) => span.text).join('')).join('\n') === text) return spans;
      }
    } catch {
      // Nested deeper than the stack.
    }
    return lines.map((line): CodeSpan[] => (line ? [{ text: line, kind: 'plain' }] : []));
  });
}

/** A fence may say more after the name, as in `rust,ignore` or `js title="a.js"`. */
const nameOf = (language: string): string =>
  /^[\w+#-]+(?=,| +[\w-]+=| *\{)/.exec(language)?.[0] ?? language.split(/[./]/).at(-1) ?? '';

/** A piece ends at a blank line if it can, where a comment or a string is least likely to be open. A long line is alone. */
function* pieces(lines: string[]): Generator<string[]> {
  for (let start = 0; start < lines.length; ) {
    let [end, chars] = [start, 0];
    for (let line; (line = lines[end]) !== undefined && line.length <= MAX_LINE_CHARS && chars < PIECE_CHARS; end++) {
      chars += line.length + 1;
    }
    const all = lines.slice(start, Math.max(end, start + 1));
    const blank = chars < PIECE_CHARS ? -1 : all.lastIndexOf('');
    const piece = blank > all.length / 2 ? all.slice(0, blank + 1) : all;
    start += piece.length;
    yield piece;
  }
}

function linesOf(tree: Tree): CodeSpan[][] {
  let line: CodeSpan[] = [];
  const lines = [line];
  function add(nodes: Tree['children'], kind: CodeKind): void {
    for (const node of nodes) {
      if (node.type === 'element') {
        const [scope] = node.properties.className as string[];
        add(node.children, KINDS.get(scope ?? '') ?? kind);
      } else if (node.type === 'text') {
        for (const [index, text] of node.value.split('\n').entries()) {
          if (index) lines.push((line = []));
          const last = line.at(-1);
          if (last?.kind === kind) last.text += text;
          else if (text) line.push({ text, kind });
        }
      }
    }
  }
  add(tree.children, 'plain');
  return lines;
}
