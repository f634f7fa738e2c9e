// Turns a program's ES chunks into the CommonJS ones, and their bytecode, that shared/node/code-cache.ts loads.
import { basename } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type { Metafile, OutputFile } from 'esbuild';
import { cachePathOf, compile } from '../shared/node/code-cache.ts';
import { toCommonJs } from './to-commonjs.ts';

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

export function cachedChunks(main: string, chunks: OutputFile[], { outputs }: Metafile): BuiltFile[] {
  const atStart = new Set([`dist/${main}`]);
  for (const path of atStart)
    for (const other of outputs[path]?.imports ?? []) if (other.kind === 'import-statement') atStart.add(other.path);

  return chunks.flatMap(({ path, text }) => {
    const source = toCommonJs(text, basename(path).includes('-chunk-'));
    const file = { path, contents: Buffer.from(source) };
    if (source.length > MOST_LAZY_BYTES && !atStart.has(`dist/${basename(path)}`)) {
      // What CommonJS cannot have, such as a top-level `await`, must fail the build and not the chunk's first use.
      compile(path, source);
      return [file];
    }
    return [file, { path: cachePathOf(path), contents: Buffer.concat([file.contents, bytecodeOf(path, source)]) }];
  });
}

/** Of every function, where V8 would leave each for its first call. */
function bytecodeOf(path: string, source: string): Buffer {
  setFlagsFromString('--no-lazy');
  const script = compile(path, source);
  // V8 takes bytecode only under the flags that it was saved with.
  setFlagsFromString('--lazy');
  return script.createCachedData();
}
