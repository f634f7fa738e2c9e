// What, in a workspace, would make a program outside the sandbox run something.
import { statSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import {
  entriesIn,
  isGitFolder,
  look,
  pointedTo,
  type Setting,
  settingsIn,
  smallFile,
} from '../../config/git-files.ts';
import { isHarmlessSetting } from './harmless.ts';

export interface Suspect {
  path: string;
  /** Where its meaning begins, such as its git folder. Moving that into place is as good as writing the file. */
  top: string;
  /** Each reason to suspect it, as a text that stays the same for as long as that reason does. */
  marks: string[];
  /** Its content less these marks, for a file that must stay. */
  without?(marks: string[]): string;
}

/** By file of an unfinished rebase or cherry-pick, the lines that name a program. */
const STEPS = {
  'rebase-merge/git-rebase-todo': /^\s*(?:x|exec)(?:\s|$)/,
  'rebase-merge/strategy': /^(?!(?:ort|recursive|resolve|octopus|ours|subtree)?$)/,
  'sequencer/opts': /\bstrategy\b(?!-| = (?:ort|recursive|resolve|octopus|ours|subtree)$)/i,
};

/** A path that is read-only once it exists, so that only its coming, or a link's leading elsewhere, is of interest. */
export function guardedPath(path: string, base: string): Suspect[] {
  if (!look(path)) return [];
  return [{ path, top: join(base, relative(base, path).split(sep)[0] ?? ''), marks: [`${path} is ${resolved(path)}`] }];
}

/** `.git` as a file or a link, unless it leads straight to a git folder that is looked at too. */
export function pointer(path: string, isWatched: (folder: string) => boolean): Suspect[] {
  const stats = look(path);
  if (!stats || stats.isDirectory() || stats.size === 0) return [];
  const target = stats.isSymbolicLink() ? undefined : pointedTo(path);
  if (target && stats.nlink === 1 && isWatched(target) && isGitFolder(target)) return [];
  return [{ path, top: path, marks: [`${path} leads to ${target ?? resolved(path)}`] }];
}

/** What git would run from this folder. `isMounted` says that commands cannot write its hooks. */
export function inGitFolder(folder: string, workspace: string, isMounted: boolean): Suspect[] {
  const suspect = (name: string, reasons: string[], without?: (isKept: (reason: string) => boolean) => string) => {
    const markOf = (reason: string) => `${join(folder, name)} ${reason}`;
    const rest = (marks: string[]) => {
      const gone = new Set(marks);
      return without?.((reason) => !gone.has(markOf(reason))) ?? '';
    };
    const found = { path: join(folder, name), top: folder, marks: reasons.map(markOf), without: without && rest };
    return reasons.length > 0 ? [found] : [];
  };
  /** Under a second name, a file tool could change it unasked. */
  const linked = (name: string): Suspect[] => {
    const stats = look(join(folder, name));
    const isLink = stats?.isSymbolicLink() || (stats?.isFile() && stats.nlink > 1);
    return isLink ? suspect(name, [`is a link to ${resolved(join(folder, name))}`]) : [];
  };
  const config = (name: string): Suspect[] => {
    const settings = settingsIn(join(folder, name));
    const reasonOf = ({ text }: Setting) => text || `${look(join(folder, name))?.ctimeMs}`;
    const reasons = settings.filter((setting) => !isHarmlessSetting(setting, folder, workspace)).map(reasonOf);
    const keep = (isKept: (reason: string) => boolean) => settings.filter((setting) => isKept(reasonOf(setting)));
    return suspect(name, reasons, (isKept) =>
      keep(isKept)
        .map(({ text }) => text)
        .join(''),
    );
  };
  const steps = ([name, pattern]: [string, RegExp]): Suspect[] => {
    const stats = look(join(folder, name));
    if (!stats) return [];
    const lines = smallFile(join(folder, name))?.split('\n');
    if (!lines) return suspect(name, [`${stats.ctimeMs}`]);
    const reasons = lines.filter((line) => pattern.test(line));
    // Git refuses a strategy that is empty.
    return [
      ...linked(name),
      ...suspect(name, reasons, name.endsWith('strategy') ? undefined : (isKept) => lines.filter(isKept).join('\n')),
    ];
  };

  const isOwnEntry =
    basename(dirname(folder)) === 'worktrees' && pointedTo(join(folder, 'commondir')) === dirname(dirname(folder));
  const common = look(join(folder, 'commondir'));
  return [
    ...(common && !(isOwnEntry && isGitFolder(dirname(dirname(folder))))
      ? suspect('commondir', [`${common.ctimeMs}`])
      : linked('commondir')),
    ...['rebase-merge', 'sequencer', 'modules', 'worktrees'].flatMap(linked),
    ...Object.entries(STEPS).flatMap(steps),
    // Even if mounted: the user's own `git config` replaces the file, which takes the mount from commands that are running.
    ...['config', 'config.worktree'].flatMap((name) => [...config(name), ...linked(name)]),
    ...linked('hooks'),
    ...(isMounted ? [] : hooksIn(join(folder, 'hooks'), folder)),
  ];
}

/** The file at `path`, or those in that folder, by their content. Tools such as husky write the same hooks again and again. */
export function hooksIn(path: string, top: string): Suspect[] {
  const names = entriesIn(path).flatMap(({ name }) =>
    name.endsWith('.sample') || name.includes(SET_ASIDE) ? [] : name,
  );
  return [path, ...names.map((name) => join(path, name))].flatMap((file) => {
    const stats = look(file, statSync) ?? look(file);
    // Git runs hooks from a folder that cannot be listed.
    if (!stats || (stats.isDirectory() && stats.mode & 0o400)) return [];
    const content = sha256(smallFile(file) ?? `${stats.ctimeMs}`);
    return [{ path: file, top, marks: [`${file} ${stats.mode} ${content}`] }];
  });
}

export const SET_ASIDE = '.set-aside-';
