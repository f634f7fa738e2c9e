import type { Analysis } from './analysis.ts';
import { addBeyond, type Findings } from './findings.ts';
import { loadGrammar, type Parse } from './grammar.ts';
import { piecesOf } from './syntax.ts';
import { walk } from './walk.ts';

const MAX_SCRIPT_CHARS = 100_000;
const MAX_NESTED_SCRIPTS = 16;

const TOO_MUCH = 'The command is too long or too deeply nested to be checked. Split it into shorter ones.';

/** Never rejects for anything in the script: what cannot be shown to be read-only is not. */
export async function analyzeScript(script: string): Promise<Analysis> {
  const parse = await loadGrammar();
  const findings: Findings = {
    commands: [],
    beyondCommands: null,
    whyNotReadOnly: null,
    paths: [],
    discards: null,
    nested: [script],
    operands: new Set(),
  };
  let charsLeft = MAX_SCRIPT_CHARS;
  // The loop also visits the scripts that it finds.
  for (const [index, text] of findings.nested.entries()) {
    charsLeft -= text.length;
    if (index > MAX_NESTED_SCRIPTS || charsLeft < 0) addBeyond(findings, TOO_MUCH);
    else readScript(text, parse, findings);
  }
  const { nested, operands, ...analysis } = findings;
  return { ...analysis, paths: [...new Set(analysis.paths)] };
}

function readScript(script: string, parse: Parse, findings: Findings): void {
  const tree = parse(script);
  if (!tree) return addBeyond(findings, TOO_MUCH);
  try {
    if (tree.rootNode.hasError)
      addBeyond(findings, 'The command could not be parsed. Check its quotes, or write it more plainly.');
    walk(piecesOf(tree.rootNode, script), findings);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    addBeyond(findings, TOO_MUCH);
  } finally {
    tree.delete();
  }
}
