import { fileURLToPath } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

export const isSource = import.meta.url.endsWith('.ts');

/** The build puts every bundle directly in `dist/`. */
const ROOT = new URL(isSource ? '../../' : '../', import.meta.url);

export const packagePath = (relative: string): string => fileURLToPath(new URL(relative, ROOT));

/** A hash of all that was built, which the build writes last. */
export const BUILD_ID_PATH = packagePath('dist/build-id');

/** Every file that Node is started on, as source and as built. */
export const ENTRIES = {
  acp: ['cli/acp/main.ts', 'dist/acp.js'],
  cli: ['cli/main.ts', 'dist/agentd.cjs'],
  daemon: ['daemon/main.ts', 'dist/daemon.cjs'],
  dependencies: ['daemon/machine/dependencies/main.ts', 'dist/dependencies.cjs'],
  doctor: ['daemon/standalone/doctor/main.ts', 'dist/doctor.js'],
  fetch: ['worker/fetch/main.ts', 'dist/fetch.js'],
  export: ['cli/export/main.ts', 'dist/export.js'],
  init: ['daemon/standalone/init/main.ts', 'dist/init.js'],
  janitor: ['daemon/standalone/janitor.ts', 'dist/janitor.js'],
  library: ['shared/library/main.ts', 'dist/library.js'],
  mcpServer: ['cli/mcp/main.ts', 'dist/mcp-server.js'],
  names: ['daemon/standalone/completion.ts', 'dist/names.js'],
  pdf: ['worker/pdf/main.ts', 'dist/pdf.js'],
  process: ['worker/process-main.ts', 'dist/worker-process.cjs'],
  runner: ['daemon/cluster/runner/main.ts', 'dist/runner.js'],
  script: ['worker/script/main.ts', 'dist/script.js'],
  sockets: ['daemon/machine/network/sockets-main.ts', 'dist/sockets.cjs'],
  store: ['daemon/machine/checkpoints/thread-main.ts', 'dist/store-thread.js'],
  thread: ['worker/thread-main.ts', 'dist/worker-thread.js'],
  tui: ['cli/tui/main.ts', 'dist/tui.js'],
} as const;

type EntryName = keyof typeof ENTRIES;

export const entryPath = (entry: EntryName): string => packagePath(ENTRIES[entry][isSource ? 0 : 1]);

/** Files of other packages that are read at run time. The build copies them, so those packages need not be installed. */
export const ASSETS = {
  parser: ['web-tree-sitter/tree-sitter.wasm', 'dist/tree-sitter.wasm'],
  bashGrammar: ['tree-sitter-bash/tree-sitter-bash.wasm', 'dist/tree-sitter-bash.wasm'],
  quickjs: ['@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm', 'dist/quickjs.wasm'],
} as const;

export const assetPath = (asset: keyof typeof ASSETS): string =>
  isSource ? packagePath(`node_modules/${ASSETS[asset][0]}`) : packagePath(ASSETS[asset][1]);

/** The web page exists only as built, also for a daemon that runs from source. */
export const pageFilePath = (name: string): string => packagePath(`dist/${name}`);

/** What Node needs in order to load an entry. */
export const loaderFlags = (): string[] => (isSource ? ['--import', import.meta.resolve('tsx')] : []);

export const nodeArguments = (entry: EntryName): string[] => [...loaderFlags(), entryPath(entry)];
