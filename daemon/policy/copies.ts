// A rule on a path in a checkout holds for the same path in its worktrees.
import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import { isInside, literalPath } from '../../shared/node/paths.ts';
import { type Anchors, isAnchored, splitPattern } from './rules.ts';

/** What a pattern covers in the checkout `original.workspace`, as patterns below each of `copies`, which are globs. */
export function patternsInCopies(pattern: string, original: Anchors, copies: string[]): string[] {
  const globs = copies.length > 0 && isAnchored(pattern) ? globsBelow(pattern, original) : [];
  return copies.flatMap((copy) => globs.map((glob) => join(copy, glob)));
}

function globsBelow(pattern: string, original: Anchors): string[] {
  const { workspace } = original;
  const { base, glob } = splitPattern(pattern, original);
  if (isInside(workspace, base)) return [join(literalPath(relative(workspace, base)), glob)];
  if (!isInside(base, workspace)) return [];
  return relative(base, workspace)
    .split('/')
    .reduce((globs, name) => [...new Set(globs.flatMap((each) => restAfter(name, each)))], expandBraces(glob));
}

/** What is left of a glob inside the folder `name`. An empty one covers everything. */
function restAfter(name: string, glob: string): string[] {
  const [first, ...others] = glob.split('/');
  const rest = others.join('/');
  if (!first) return [''];
  if (first === '**') return [glob, ...restAfter(name, rest)];
  return picomatch.isMatch(name, first, { dot: true }) ? [rest] : [];
}

/** A choice may have a slash in it. */
function expandBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*)(?<!\\)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices ? choices.split(',').flatMap((choice) => expandBraces(`${before}${choice}${after}`)) : [glob];
}
