// Loads a built program with the bytecode that the build saved, since compiling would be half of its start.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

/** What the build puts in the place of `import`, which cached code cannot use. */
export const IMPORT = 'importModule';

/** It holds the source and then its bytecode. Another Node finds none, and compiles as usual. */
export const cachePathOf = (path: string): string =>
  `${path}.${process.version}-${process.platform}-${process.arch}.cache`;

export const compile = (filename: string, source: string, cachedData?: Buffer): Script =>
  new Script(`(function(module,require,${IMPORT},importMetaUrl){'use strict';${source}\n})`, { filename, cachedData });

/** Runs a CommonJS chunk, named as in `./main.cjs`, and the others of its folder as they are required. */
export function runChunks(main: string, folder: string, url: string, requireOther: NodeJS.Require): void {
  const modules = new Map<string, { exports: object }>();
  const isChunk = (name: string) => name.startsWith('./');
  const require = (name: string): unknown => (isChunk(name) ? load(name) : requireOther(name));
  const importModule = (name: string): Promise<unknown> =>
    isChunk(name) ? Promise.resolve(name).then(load) : import(name);

  function load(name: string): object {
    const loaded = modules.get(name);
    if (loaded) return loaded.exports;
    const path = join(folder, name);
    const source = readFileSync(path);
    const run = compile(path, source.toString(), bytecodeOf(path, source)).runInThisContext();
    const module = { exports: {} };
    run(module, require, importModule, url);
    modules.set(name, module);
    return module.exports;
  }
  load(main);
}

/** V8 compares only the source's length, so it would run the old code of a file that someone has patched. */
function bytecodeOf(path: string, source: Buffer): Buffer | undefined {
  try {
    const cache = readFileSync(cachePathOf(path));
    return source.equals(cache.subarray(0, source.length)) ? cache.subarray(source.length) : undefined;
  } catch {
    return undefined;
  }
}
