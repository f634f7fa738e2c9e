import { resolve } from 'node:path';

/** One glob of a list: up to a comma or a space that is not escaped or in braces or brackets. */
const LISTED = /(?:\\.|\{(?:[^{}]|\{[^{}]*\})*\}|\[[^[\]]*\]|[^\s,])+/g;
const BY_EXTENSION = /^(?:[^!{]*\/)?(\*\.(?:[\w.]+|\{\w+(?:,\w+)*\}))$/;

/** Names have spaces too, so a space divides only what looks like a pattern on both sides. */
function globsIn(list: string): string[] {
  const globs = list.match(LISTED) ?? [];
  const isList = globs.length > 1 && (!/[^\s,]\s+[^\s,]/.test(list) || globs.every((glob) => /[./]/.test(glob)));
  return isList ? globs : [list];
}

/**
 * Tests the paths that `ripgrep` gives against a glob or a list of them. Each may start from the root of the search,
 * the working folder or `/`. ripgrep's own `--glob` is of no use for this, since it overrides ignore files.
 */
export async function globFilter(list: string, root: string, cwd: string): Promise<(path: string) => boolean> {
  const { default: picomatch } = await import('picomatch');
  const matcherOf = (glob: string) => {
    // Brackets are common in the names of folders, and picomatch would read them as a group.
    const pattern = glob.replace(/^!/, '').replace(/(?<!\\)[()]/g, '\\$&');
    return picomatch(pattern, { dot: true, basename: !pattern.includes('/') });
  };
  const globs = globsIn(list);
  const wanted = globs.filter((glob) => !glob.startsWith('!'));
  const excluded = globs.filter((glob) => glob.startsWith('!')).map(matcherOf);
  // What looks like a list may also be one name.
  const included = [...new Set(wanted.length === globs.length ? [...wanted, list] : wanted)].map(matcherOf);
  return (path) => {
    const absolute = resolve(cwd, path);
    const fits = (matches: (path: string) => boolean) =>
      matches(path) || matches(absolute) || matches(absolute.slice(root.length + 1));
    return (included.length === 0 || included.some(fits)) && !excluded.some(fits);
  };
}

/** Lets ripgrep skip files by extension. Unlike `--glob`, `--type` leaves ignore files in force. */
export function extensionFlags(list: string): string[] {
  const names = globsIn(list).map((glob) => BY_EXTENSION.exec(glob)?.[1]);
  return names.every(Boolean) ? [...names.map((name) => `--type-add=wanted:${name}`), '--type=wanted'] : [];
}
