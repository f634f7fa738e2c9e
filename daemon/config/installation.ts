// agentd starts workers from its own files again and again, so agents must not change them, even in their workspace.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { packagePath } from '../../shared/node/package.ts';
import { resolved } from '../../shared/node/paths.ts';
import { READ_ONLY_SCRIPT } from '../../shared/node/read-only-env.ts';

let found: string[] | undefined;

/** The real paths of Node, of agentd's code, and of the packages that it loads. */
export const installationPaths = (): string[] => (found ??= findInstallation());

function findInstallation(): string[] {
  const root = resolved(packagePath('.'));
  const packages = new Set([root]);
  for (const folder of packages) for (const other of dependenciesOf(folder)) packages.add(other);
  // In a checkout, the sources stay open to work.
  const built = [packagePath('dist'), READ_ONLY_SCRIPT];
  const paths = [...packages].flatMap((folder) =>
    folder === root && !root.includes('/node_modules/') ? built : folder,
  );
  // pnpm keeps the links to a package's dependencies beside it.
  const withLinks = (path: string) => /^.*\/\.pnpm\/[^/]+/.exec(path)?.[0] ?? path;
  return [process.execPath, ...paths].map(resolved).map(withLinks);
}

function dependenciesOf(folder: string): string[] {
  try {
    const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    return Object.keys({ ...dependencies, ...optionalDependencies }).flatMap((name) => locate(name, folder));
  } catch {
    return [];
  }
}

/** As Node does, whose own `resolve` refuses a package that does not export its manifest. */
function locate(name: string, from: string): string[] {
  const folder = join(from, 'node_modules', name);
  if (basename(from) !== 'node_modules' && existsSync(folder)) return [resolved(folder)];
  return from === sep ? [] : locate(name, dirname(from));
}
