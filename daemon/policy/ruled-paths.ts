// The files that deny rules cover, so that the sandbox can keep commands from them too.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { DeniedPaths } from '../../shared/domain/workspace.ts';
import { literalPath } from '../../shared/node/paths.ts';
import { patternsInCopies } from './copies.ts';
import { type Anchors, isAnchored, pathPattern, rulesAbout, splitPattern } from './rules.ts';

/** Each is a mount, which slows every command. */
export const MAX_DENIED_PATHS = 100;
const MAX_FOLDERS = 20_000;
const UNSEARCHED = ['.git', 'node_modules'];

/** In a checkout and those worktrees of it. Each list has one path too many if it is not complete. */
export async function deniedPaths(deny: string[], original: Anchors, worktrees: string[]): Promise<DeniedPaths> {
  async function covered(tool: string): Promise<string[]> {
    const patterns = rulesAbout(deny, tool).flatMap(({ pattern }) => pattern ?? []);
    const found = await Promise.all(
      patterns.flatMap((pattern) => [
        ...[...worktrees, original.workspace].map((workspace) => pathsOf(pattern, { ...original, workspace })),
        ...patternsInCopies(pattern, original, worktrees.map(literalPath)).map((each) => pathsOf(each, original)),
      ]),
    );
    return [...new Set(found.flat())].slice(0, MAX_DENIED_PATHS + 1);
  }
  return { unreadable: await covered('Read'), unwritable: await covered('Edit') };
}

async function pathsOf(pattern: string, anchors: Anchors): Promise<string[]> {
  const { base, glob } = splitPattern(pattern, anchors);
  if (isAnchored(pattern) && ['', '**'].includes(glob)) return [base];

  const [expression, found] = [pathPattern(pattern, anchors), [] as string[]];
  const folders = [isAnchored(pattern) ? base : anchors.workspace];
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      // A command may have made the link, to have something else covered.
      if (entry.isSymbolicLink()) continue;
      if (expression.test(path)) found.push(path);
      else if (entry.isDirectory() && !UNSEARCHED.includes(entry.name) && folders.length < MAX_FOLDERS)
        folders.push(path);
    }
    if (found.length > MAX_DENIED_PATHS) break;
  }
  return found;
}
