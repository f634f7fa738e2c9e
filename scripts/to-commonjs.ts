// esbuild can do this too, but then each use of another chunk's name goes through a getter, which a step pays for thousands of times.
import { type AnyNode, type ExportNamedDeclaration, type ImportDeclaration, parse } from 'acorn';
import { IMPORT } from '../shared/node/code-cache.ts';

/** Rewrites one of esbuild's ES chunks. Imports become plain variables, so what a shared chunk exports must not change. */
export function toCommonJs(chunk: string, isShared: boolean): string {
  const code = chunk.replace(/^#!.*/, '');
  const { body } = parse(code, { ecmaVersion: 'latest', sourceType: 'module' });
  const exported = body.flatMap((node) => (node.type === 'ExportNamedDeclaration' ? node.specifiers : []));
  const exportedNames = new Set(exported.map(({ local }) => nameOf(local)));
  const edits: { start: number; end: number; text: string }[] = [];
  const imports: string[] = [];
  const exports: string[] = [];

  function visit(node: AnyNode, isInFunction: boolean): void {
    const { start, end } = node;
    if (node.type === 'ImportExpression') edits.push({ start, end: start + 'import'.length, text: IMPORT });
    if (node.type === 'ExportDefaultDeclaration') {
      edits.push({ start, end: start + 'export default'.length, text: 'module.exports.default=' });
    } else if (node.type === 'ImportDeclaration' || node.type === 'ExportNamedDeclaration') {
      if (node.type === 'ImportDeclaration') imports.push(requireFor(node));
      else exports.push(exportsFor(node, isShared));
      edits.push({ start, end, text: '' });
    }
    const target = node.type === 'AssignmentExpression' ? node.left : node.type === 'UpdateExpression' && node.argument;
    if (isShared && isInFunction && target && target.type === 'Identifier' && exportedNames.has(target.name))
      throw new Error(`${target.name} is exported and assigned to later. Export a function that gives it.`);
    const isInside = isInFunction || node.type.includes('Function');
    for (const child of Object.values(node).flat()) if (typeof child?.type === 'string') visit(child, isInside);
  }
  for (const node of body) visit(node, false);

  const rest = edits.reduceRight((now, { start, end, text }) => now.slice(0, start) + text + now.slice(end), code);
  return `${imports.join('')}${rest};${exports.join('')}`;
}

const nameOf = (node: AnyNode): string =>
  'name' in node ? node.name : JSON.stringify((node as { value: string }).value);

/** What is not a chunk is one of Node's modules, which is its own default export. */
function requireFor({ source, specifiers }: ImportDeclaration): string {
  const required = `require(${source.raw})`;
  const named = specifiers.flatMap((each) =>
    each.type === 'ImportSpecifier' ? `${nameOf(each.imported)}:${each.local.name}` : [],
  );
  const whole = specifiers.flatMap(({ type, local }) =>
    type === 'ImportSpecifier' ? [] : `${local.name}=${required}`,
  );
  return `var ${[`{${named.join()}}=${required}`, ...whole].join()};`;
}

function exportsFor({ specifiers }: ExportNamedDeclaration, isShared: boolean): string {
  const pairs = specifiers.map(({ exported, local }) =>
    isShared ? `${nameOf(exported)}:${nameOf(local)}` : `get ${nameOf(exported)}(){return ${nameOf(local)}}`,
  );
  return `module.exports={...module.exports,${pairs.join()}};`;
}
