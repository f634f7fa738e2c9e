import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The folders from the root of the git repository down to `folder`, or null outside a repository. */
export function foldersFromRepositoryRoot(folder: string): string[] | null {
  if (existsSync(join(folder, '.git'))) return [folder];
  const above = dirname(folder) === folder ? null : foldersFromRepositoryRoot(dirname(folder));
  return above && [...above, folder];
}
