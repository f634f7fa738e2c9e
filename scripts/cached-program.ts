// Turns a program's ES chunks into the CommonJS ones, and their bytecode, that shared/node/code-cache.ts loads.
import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { type Token, parse, tokTypes } from 'acorn';
import { type Metafile, type OutputFile, transform } from 'esbuild';
import { cachePathOf, compile, IMPORT } from '../shared/node/code-cache.ts';

/** A larger chunk that loads on first use is a package that few runs need, and of which they use little. */
const MOST_LAZY_BYTES = 150_000;

export interface BuiltFile {
  path: string;
  contents: Uint8Array;
}

/** The source of the file that Node is started on. */
export const starterOf = (main: string): string => `
import { pathToFileURL } from 'node:url';
import { runChunks } from './shared/node/code-cache.ts';
runChunks('./${main}', __dirname, pathToFileURL(__filename).href, module.require.bind(module));`;

export async function cachedChunks(main: string, chunks: OutputFile[], { outputs }: Metafile): Promise<BuiltFile[]> {
  const atStart = new Set([`dist/${main}`]);
  for (const path of atStart)
    for (const other of outputs[path]?.imports ?? []) if (other.kind === 'import-statement') atStart.add(other.path);

  const files = chunks.map(async ({ path, text }) => {
    const source = await toCommonJs(text);
    const file = { path, contents: Buffer.from(source) };
    if (source.length > MOST_LAZY_BYTES && !atStart.has(`dist/${basename(path)}`)) return [file];
    return [file, { path: cachePathOf(path), contents: Buffer.concat([file.contents, bytecodeOf(path, source)]) }];
  });
  return (await Promise.all(files)).flat();
}

async function toCommonJs(chunk: string): Promise<string> {
  const { code } = await transform(withoutImportCalls(chunk.replace(/^#!.*/, '')), {
    format: 'cjs',
    target: 'node20.20',
    minifyWhitespace: true,
    define: { 'import.meta.url': 'importMetaUrl', 'import.meta.resolve': 'undefined' },
    logLevel: 'warning',
  });
  return code;
}

function withoutImportCalls(code: string): string {
  if (!code.includes('import(')) return code;
  const tokens: Token[] = [];
  parse(code, { ecmaVersion: 'latest', sourceType: 'module', onToken: tokens });
  const calls = tokens.filter(({ type }, at) => type === tokTypes._import && tokens[at + 1]?.type === tokTypes.parenL);
  return calls.reduceRight((now, { start, end }) => now.slice(0, start) + IMPORT + now.slice(end), code);
}

/** Of every function, where V8 would leave each for its first call. */
function bytecodeOf(path: string, source: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = compile(path, source);
  // V8 takes bytecode only under the flags that it was saved with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}
