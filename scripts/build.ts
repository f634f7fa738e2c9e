// Bundles each entry, since loading hundreds of files would be most of a command's or a worker's start.
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { ASSETS, BUILD_ID_PATH, ENTRIES, packagePath } from '../shared/node/package.ts';
import { type BuiltFile, cachedChunks, starterOf } from './cached-program.ts';
import { libraryDeclarations } from './declarations.ts';

/** Bundled CommonJS packages still require Node's own modules. */
const DEFINE_REQUIRE = "const require = process.getBuiltinModule('module').createRequire(import.meta.url);";

/** Spares ws a search for its optional add-ons at every start. */
const NO_WS_ADD_ONS = { 'process.env.WS_NO_BUFFER_UTIL': 'true', 'process.env.WS_NO_UTF_8_VALIDATE': 'true' };

/** Its other back ends, and an add-on that it does without. */
const UNUSED_BY_BULLMQ = ['pg', '@valkey/valkey-glide', 'msgpackr-extract'];

/** Only for the file tools, which load them on first use. The last cannot be bundled. */
const PARSERS = ['acorn', 'acorn-jsx', 'jsonc-parser'];

/** pino-roll loads all of date-fns, for rolling by date. The log rolls by size. */
const NO_DATE_FNS: Plugin = {
  name: 'no-date-fns',
  setup(bundler) {
    bundler.onResolve({ filter: /^date-fns$/ }, ({ path, importer }) =>
      importer.includes('pino-roll') ? { path, namespace: 'empty' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'empty' }, () => ({ loader: 'empty', contents: '' }));
  },
};

/** The openai client words each request for its log, which is off, and doing so loads all of Node's `fetch`. */
const NO_REQUEST_LOG: Plugin = {
  name: 'no-request-log',
  setup(bundler) {
    const source = readFileSync(packagePath('node_modules/openai/internal/utils/log.mjs'), 'utf8');
    const contents = source.replace('formatRequestDetails = (details) => {', '$& return {};');
    if (contents === source) throw new Error('The openai package has changed. Adapt or remove NO_REQUEST_LOG.');
    bundler.onLoad({ filter: /\/openai\/internal\/utils\/log\.mjs$/ }, () => ({ contents }));
  },
};

/** ws loads these at once, and the daemon's socket needs none of them. */
const LATE_FOR_WS: Plugin = {
  name: 'late-for-ws',
  setup(bundler) {
    bundler.onResolve({ filter: /^(https|tls|zlib)$/ }, ({ path, importer }) =>
      importer.includes('/node_modules/ws/') ? { path, namespace: 'late' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'late' }, ({ path }) => ({
      contents: `module.exports = new Proxy({}, { get: (_, name) => process.getBuiltinModule('${path}')[name] });`,
    }));
  },
};

const outdir = packagePath('dist');
const [declarations, ...bundles] = await Promise.all([
  libraryDeclarations(),
  ...Object.values(ENTRIES).map(([source, built]) => bundle(source, built)),
  bundlePage(),
]);

// Only now, so that a failed build never leaves half of one that looks fresh.
rmSync(outdir, { recursive: true, force: true });
mkdirSync(outdir);
for (const { path, contents } of bundles.flat()) {
  writeFileSync(path, contents, { mode: path === packagePath(ENTRIES.cli[1]) ? 0o755 : 0o644 });
}
for (const { path, text } of declarations) {
  mkdirSync(join(outdir, 'types', dirname(path)), { recursive: true });
  writeFileSync(join(outdir, 'types', path), text);
}
for (const [source, built] of Object.values(ASSETS)) {
  copyFileSync(packagePath(`node_modules/${source}`), packagePath(built));
}
const hash = createHash('sha256');
// Bytecode differs between two builds of the same code.
for (const { path, contents } of bundles.flat()) if (!path.endsWith('.cache')) hash.update(contents);
writeFileSync(BUILD_ID_PATH, hash.digest('hex'));

/** An entry that is built as `.cjs` starts from bytecode. */
async function bundle(source: string, built: string): Promise<BuiltFile[]> {
  const { name, ext } = parse(built);
  const common = {
    absWorkingDir: packagePath('.'),
    write: false,
    bundle: true,
    minifyWhitespace: true,
    minifySyntax: true,
    platform: 'node',
    target: 'node20.20',
    logLevel: 'warning',
  } satisfies BuildOptions;
  const isCached = ext === '.cjs';
  const main = isCached ? `${name}-main` : name;
  const { outputFiles, metafile } = await build({
    ...common,
    entryPoints: { [main]: source },
    outdir,
    outExtension: { '.js': ext },
    // In chunks, so that what is imported on first use costs nothing before.
    format: 'esm',
    splitting: true,
    // Without esbuild's own, `module`, which would have CommonJS packages require ES modules.
    conditions: [],
    chunkNames: `${name}-[name]-[hash]`,
    banner: { js: isCached ? '' : DEFINE_REQUIRE },
    define: {
      ...NO_WS_ADD_ONS,
      ...(isCached && { 'import.meta.url': 'importMetaUrl', 'import.meta.resolve': 'undefined' }),
    },
    // These find their own files at run time.
    external: ['piscina', '@vscode/ripgrep', ...PARSERS, ...UNUSED_BY_BULLMQ],
    plugins: [NO_DATE_FNS, NO_REQUEST_LOG, LATE_FOR_WS],
    metafile: true,
  });
  if (!isCached) return outputFiles;
  const starter = await build({
    ...common,
    stdin: { contents: starterOf(main + ext), resolveDir: packagePath('.') },
    outfile: packagePath(built),
    format: 'cjs',
    banner: { js: built === ENTRIES.cli[1] ? '#!/usr/bin/env node' : '' },
  });
  return [...starter.outputFiles, ...cachedChunks(main + ext, outputFiles, metafile)];
}

async function bundlePage() {
  const { outputFiles } = await build({
    absWorkingDir: packagePath('cli/web/page'),
    entryPoints: ['main.tsx', 'styles/page.css', 'page.html', 'icon.svg'].map((source) => ({
      in: source,
      out: 'page',
    })),
    loader: { '.html': 'copy', '.svg': 'copy' },
    outdir,
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    logLevel: 'warning',
  });
  return outputFiles;
}
