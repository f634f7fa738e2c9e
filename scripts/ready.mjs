// Installs and builds, each only when needed. Plain JavaScript with no imports of packages: it runs on a bare clone.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '..');
const SOURCE_FOLDERS = ['cli', 'daemon', 'shared', 'worker', 'scripts'];
const inRoot = (...parts) => join(ROOT, ...parts);

if (needsInstall()) {
  // A global install from git passes its own flags down. Scripts are off, since `prepare` is this file.
  const flags = ['--global=false', '--prefix=.', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  run('Installing', 'npm', ['ci', ...flags]);
}
if (needsBuild()) run('Building', process.execPath, ['--import', 'tsx', 'scripts/build.ts']);

function needsInstall() {
  // A link is somebody else's folder, which `npm ci` would empty.
  if (lstatSync(inRoot('node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()) return false;
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).some(
    ([path, { version, optional }]) => path !== '' && !optional && installed[path]?.version !== version,
  );
}

function packagesIn(lockFile) {
  return existsSync(inRoot(lockFile)) ? JSON.parse(readFileSync(inRoot(lockFile), 'utf8')).packages : {};
}

function needsBuild() {
  const changedAt = (path) => statSync(inRoot(path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = SOURCE_FOLDERS.flatMap((folder) => [
    folder,
    ...readdirSync(inRoot(folder), { recursive: true }).map((file) => join(folder, file)),
  ]);
  const builtAt = changedAt('dist');
  return [...sources, 'package.json', 'package-lock.json'].some((path) => changedAt(path) > builtAt);
}

/** All output goes to stderr, since stdout belongs to what runs next. */
function run(doing, command, args) {
  console.error(`${doing} agentd...`);
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`${doing} failed${error ? `: ${error.message}` : '; the reason is above.'}`);
  process.exit(1);
}
