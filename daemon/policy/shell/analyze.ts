import type { Parser, Tree } from 'web-tree-sitter';
import { assetPath } from '../../../shared/node/package.ts';
import type { Analysis } from './analysis.ts';
import { type Findings, markUnsafe } from './findings.ts';
import { copyTree } from './syntax.ts';
import { walk } from './walk.ts';

const MAX_SCRIPT_CHARS = 100_000;
const MAX_NESTED_SCRIPTS = 16;
/** Bad syntax can make parsing slow, which blocks the daemon. This is CPU time, so a busy computer does not trip it. */
const MAX_PARSE_MICROSECONDS = 200_000;

const TOO_COMPLEX = 'The command is too long or too deeply nested to be checked. Split it into shorter ones.';

/** The grammar's lexer is one huge function. Optimising it takes V8 over a second and 35 MiB, which commands never repay. */
const OPTIMISING_FLAGS = ['wasm-dynamic-tiering', 'wasm-tier-up', 'wasm-lazy-compilation'];

let loadingParser: Promise<Parser> | undefined;

/** No script makes this throw. One that cannot be proved read-only is reported as not read-only. */
export async function analyzeScript(script: string): Promise<Analysis> {
  const parser = await (loadingParser ??= loadParser());
  const start = process.cpuUsage();
  const isOutOfTime = () => process.cpuUsage(start).user > MAX_PARSE_MICROSECONDS;
  const findings: Findings = {
    commands: [],
    isComplete: true,
    whyRulesCannotAllow: null,
    whyNotReadOnly: null,
    paths: [],
    discards: null,
    nested: [script],
    nonFlagVariables: new Set(),
  };
  let charsLeft = MAX_SCRIPT_CHARS;
  // The loop also visits the scripts that it finds.
  for (const [index, text] of findings.nested.entries()) {
    charsLeft -= text.length;
    if (index > MAX_NESTED_SCRIPTS || charsLeft < 0) giveUp(findings, TOO_COMPLEX);
    else readTree(parse(parser, text, isOutOfTime), text, findings);
  }
  const { nested, nonFlagVariables, ...analysis } = findings;
  return { ...analysis, paths: [...new Set(analysis.paths)] };
}

async function loadParser(): Promise<Parser> {
  const { Language, Parser } = await import('web-tree-sitter');
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  setFlagsFromString(OPTIMISING_FLAGS.map((flag) => `--no-${flag}`).join(' '));
  await Parser.init({ locateFile: () => assetPath('parser') });
  const language = await Language.load(assetPath('bashGrammar'));
  // V8 takes saved bytecode, Node's own too, only under its usual flags.
  setFlagsFromString(OPTIMISING_FLAGS.map((flag) => `--${flag}`).join(' '));
  return new Parser().setLanguage(language);
}

/** Returns null if time runs out. */
function parse(parser: Parser, script: string, isOutOfTime: () => boolean): Tree | null {
  parser.reset();
  return parser.parse(script, null, { progressCallback: isOutOfTime });
}

function readTree(tree: Tree | null, script: string, findings: Findings): void {
  if (!tree) return giveUp(findings, TOO_COMPLEX);
  try {
    if (tree.rootNode.hasError)
      giveUp(findings, 'The command could not be parsed. Check its quotes, or write it more plainly.');
    walk(copyTree(tree.rootNode, script), findings);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    giveUp(findings, TOO_COMPLEX);
  } finally {
    tree.delete();
  }
}

function giveUp(findings: Findings, reason: string): void {
  findings.isComplete = false;
  markUnsafe(findings, reason);
}
