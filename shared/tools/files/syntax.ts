// Tells a model at once that it broke a file. Each parser is loaded only when a file of its kind is changed.
import { extname } from 'node:path';
import { oneLine } from '../../domain/truncate.ts';
import { lineAt } from './line-ends.ts';

interface ParseError {
  line: number;
  cause: string;
}

interface Format {
  name: string;
  maxChars: number;
  findError: (text: string) => Promise<ParseError | undefined>;
}

const MAX_CHARS = 1024 * 1024;
const JSON_FORMAT: Format = { name: 'JSON', maxChars: MAX_CHARS, findError: (text) => jsonError(text, false) };
const JSONC: Format = { name: 'JSON', maxChars: MAX_CHARS, findError: (text) => jsonError(text, true) };
/** Its search for repeated keys takes quadratic time. */
const YAML: Format = { name: 'YAML', maxChars: MAX_CHARS / 8, findError: yamlError };
const TOML: Format = { name: 'TOML', maxChars: MAX_CHARS, findError: tomlError };
const JAVASCRIPT: Format = { name: 'JavaScript', maxChars: MAX_CHARS, findError: javaScriptError };

/** Strictest first. A file is checked against the first format that it satisfied before the change. */
const FORMATS: Record<string, Format[]> = {
  '.json': [JSON_FORMAT, JSONC],
  '.ipynb': [JSON_FORMAT],
  '.jsonc': [JSONC],
  '.yaml': [YAML],
  '.yml': [YAML],
  '.toml': [TOML],
  '.js': [JAVASCRIPT],
  '.jsx': [JAVASCRIPT],
  '.mjs': [JAVASCRIPT],
  '.cjs': [JAVASCRIPT],
};
const TAKES_COMMENTS = /(?:^|\/)(?:[jt]sconfig[\w.-]*|\.vscode\/[\w.-]+|\.?devcontainer|\.eslintrc)\.json$/;

/** A line to add to a result, or nothing. `before` is undefined for a new file. */
export async function syntaxNote(path: string, before: string | undefined, after: string): Promise<string> {
  const formats = TAKES_COMMENTS.test(path) ? [JSONC] : (FORMATS[extname(path).toLowerCase()] ?? []);
  for (const { name, maxChars, findError } of formats) {
    if (Math.max(before?.length ?? 0, after.length) > maxChars) return '';
    try {
      const found = await findError(after.replace(/^\uFEFF/, ''));
      if (!found) return '';
      if (before && (await findError(before))) continue;
      const verb = before ? 'no longer parses' : 'does not parse';
      return `\n[${path} ${verb} as ${name}. Line ${found.line}: ${oneLine(found.cause, 150)}]`;
    } catch {
      // The file is already saved, and nesting too deep for the parser is not a syntax error.
      return '';
    }
  }
  return '';
}

async function jsonError(text: string, isLenient: boolean): Promise<ParseError | undefined> {
  const { visit, printParseErrorCode } = await import('jsonc-parser');
  let found: ParseError | undefined;
  const onError = (code: number, _offset: number, _length: number, line: number): void => {
    found ??= {
      line: line + 1,
      cause: printParseErrorCode(code)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase(),
    };
  };
  visit(text, { onError }, { disallowComments: !isLenient, allowTrailingComma: isLenient, allowEmptyContent: true });
  return found;
}

async function yamlError(text: string): Promise<ParseError | undefined> {
  const { default: yaml } = await import('yaml');
  const [error] = yaml.parseAllDocuments(text, { prettyErrors: false }).flatMap(({ errors }) => errors);
  if (error && error.code !== 'RESOURCE_EXHAUSTION') return { line: lineAt(text, error.pos[0]), cause: error.message };
}

async function tomlError(text: string): Promise<ParseError | undefined> {
  const { parse, TomlError } = await import('smol-toml');
  try {
    parse(text, { integersAsBigInt: true });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    return { line: error.line, cause: error.message.replace(/^Invalid TOML document: |\n.*/gs, '') };
  }
}

async function javaScriptError(text: string): Promise<ParseError | undefined> {
  const [{ Parser }, { default: jsx }] = await Promise.all([import('acorn'), import('acorn-jsx')]);
  let furthest = { pos: -1, message: '' };
  for (const sourceType of ['module', 'commonjs'] as const) {
    try {
      Parser.extend(jsx()).parse(text, { ecmaVersion: 'latest', sourceType });
      return undefined;
    } catch (error) {
      if (!(error instanceof SyntaxError && 'pos' in error) || error.message.includes('stack space')) throw error;
      if (Number(error.pos) > furthest.pos) furthest = { pos: Number(error.pos), message: error.message };
    }
  }
  return { line: lineAt(text, furthest.pos), cause: furthest.message.replace(/ \(\d+:\d+\)$/, '') };
}
