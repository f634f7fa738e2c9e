// Reads a workflow's script without running it.
import { basename, extname } from 'node:path';
import type { AnyNode, Program } from 'acorn';
import { AgentdError, messageOf } from '../domain/errors.ts';
import { oneLine } from '../domain/truncate.ts';
import { MAX_PHASES, MAX_SCRIPT_CHARS, MAX_TITLE_CHARS, type WorkflowMeta } from '../domain/workflow.ts';

const DESCRIPTION_CHARS = 500;

export interface ParsedScript {
  meta: WorkflowMeta;
  /** The body of an async function, with every statement on the line that it had. */
  body: string;
}

type Splice = [start: number, end: number, text: string];

/** `source` names the script in errors. */
export async function parseScript(text: string, source: string): Promise<ParsedScript> {
  if (text.length > MAX_SCRIPT_CHARS)
    throw new AgentdError('usage', `${source} has over ${MAX_SCRIPT_CHARS} characters. Pass its data in args.`);
  const { program, splices } = await parse(text, source);
  if (program.body.length === 0)
    throw new AgentdError('usage', `${source} is empty. Write the workflow's steps in it.`);
  const fault = ({ loc }: AnyNode, message: string) =>
    new AgentdError('usage', `${source}, line ${loc?.start.line}: ${message}`);
  let meta: AnyNode | null | undefined;
  for (const node of program.body) {
    if (node.type === 'ImportDeclaration')
      throw fault(
        node,
        'A workflow imports nothing. Use sh() for files and programs, and workflow() for another script.',
      );
    if (!node.type.startsWith('Export')) continue;
    const declared = node.type === 'ExportNamedDeclaration' && node.declaration;
    if (!declared) throw fault(node, 'A workflow exports only `const meta`. Write its steps at the top level.');
    splices.push([node.start, node.start + 'export'.length, ';']);
    if (declared.type === 'VariableDeclaration')
      meta ??= declared.declarations.find(({ id }) => id.type === 'Identifier' && id.name === 'meta')?.init;
  }
  return { meta: metaOf(meta, source), body: spliced(text.replace(/^#!/, '//'), splices) };
}

async function parse(text: string, source: string): Promise<{ program: Program; splices: Splice[] }> {
  const { parse, tokTypes } = await import('acorn');
  const splices: Splice[] = [];
  try {
    const program = parse(text, {
      ecmaVersion: 'latest',
      sourceType: 'module',
      allowReturnOutsideFunction: true,
      locations: true,
      // A thrown string has no stack, so its line is noted as it is thrown.
      onToken({ type, end, loc }) {
        if (type === tokTypes._throw) splices.push([end, end, ` $throwsAt(${loc?.start.line}),`]);
      },
    });
    return { program, splices };
  } catch (error) {
    const { loc } = error as { loc?: { line: number; column: number } };
    const where = loc ? `, line ${loc.line}, column ${loc.column + 1}` : '';
    const message = messageOf(error).replace(/ \(\d+:\d+\)$/, '');
    throw new AgentdError('usage', `${source}${where}: ${message}. A workflow is plain JavaScript.`);
  }
}

function spliced(text: string, splices: Splice[]): string {
  let [result, at] = ['', 0];
  for (const [start, end, added] of splices.toSorted(([a], [b]) => a - b)) {
    result += text.slice(at, start) + added;
    at = end;
  }
  return result + text.slice(at);
}

function metaOf(meta: AnyNode | null | undefined, source: string): WorkflowMeta {
  const phases = fieldOf(meta, 'phases');
  const titles = (phases?.type === 'ArrayExpression' ? phases.elements : []).map((phase) =>
    oneLine(textOf(fieldOf(phase, 'title') ?? phase), MAX_TITLE_CHARS),
  );
  return {
    name: oneLine(textOf(fieldOf(meta, 'name')) || basename(source, extname(source)), MAX_TITLE_CHARS),
    description: oneLine(textOf(fieldOf(meta, 'description')), DESCRIPTION_CHARS),
    phases: titles.filter(Boolean).slice(0, MAX_PHASES),
  };
}

function fieldOf(node: AnyNode | null | undefined, name: string): AnyNode | undefined {
  if (node?.type !== 'ObjectExpression') return undefined;
  return node.properties
    .filter((property) => property.type === 'Property')
    .findLast(({ key }) => (key.type === 'Identifier' ? key.name : textOf(key)) === name)?.value;
}

/** Empty for anything that would have to be run. */
function textOf(node: AnyNode | null | undefined): string {
  if (node?.type === 'Literal') return typeof node.value === 'string' ? node.value : '';
  if (node?.type === 'TemplateLiteral') return node.quasis.map(({ value }) => value.cooked).join('…');
  return node?.type === 'BinaryExpression' && node.operator === '+' ? textOf(node.left) + textOf(node.right) : '';
}
