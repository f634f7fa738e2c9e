// Bundles each entry, since loading hundreds of files would be most of a command's or a worker's start.
import { rmSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { ENTRIES, packagePath } from '../shared/node/package.ts';

const outdir = packagePath('dist');
rmSync(outdir, { recursive: true, force: true });

await Promise.all(
  Object.values(ENTRIES).map(([source, built]) =>
    build({
      absWorkingDir: packagePath('.'),
      entryPoints: { [basename(built, '.js')]: source },
      outdir,
      chunkNames: `${basename(built, '.js')}-[name]-[hash]`,
      bundle: true,
      splitting: true,
      minifyWhitespace: true,
      minifySyntax: true,
      format: 'esm',
      platform: 'node',
      target: 'node20.20',
      // The first two find their own files at run time; the others are optional add-ons of ws.
      external: ['piscina', '@vscode/ripgrep', 'bufferutil', 'utf-8-validate'],
      // Bundled CommonJS packages still require Node's own modules.
      banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
      logLevel: 'warning',
    }),
  ),
);
