// What the store knows of a path. Here a path is a byte string, one character for each byte, since a name need not be UTF-8.
import { posix } from 'node:path';
import type { RefMove } from '../git/refs.ts';

export interface Entry {
  /** What is `omitted` is beyond the limits: it is known to be there, and its content is not stored. */
  kind: 'file' | 'link' | 'folder' | 'omitted';
  mode: number;
  /** The stored object. For what is omitted, a stamp that changes when it is replaced. */
  id: string;
}

/** Null is a path with nothing at it. */
export interface Edit {
  path: string;
  before: Entry | null;
  after: Entry | null;
}

/** What happened in one folder: to its files, and to its repository's branches and stash. */
export interface Delta {
  edits: Edit[];
  moves: RefMove[];
}

export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const toText = (path: string): string => Buffer.from(path, 'latin1').toString();

/** A byte string in the form that `fs` takes. */
export const native = (path: string): string | Buffer =>
  /[\x80-\xff]/.test(path) ? Buffer.from(path, 'latin1') : path;

export const isFolder = (entry: Entry | null | undefined): boolean => entry?.kind === 'folder';
export const hasContent = (entry: Entry | null | undefined): entry is Entry & { kind: 'file' | 'link' } =>
  entry?.kind === 'file' || entry?.kind === 'link';

/** A folder's files are paths of their own, so they do not count. */
export const isSame = (a: Entry | null, b: Entry | null): boolean =>
  a?.kind === b?.kind && a?.mode === b?.mode && (isFolder(a) || a?.id === b?.id);

export const isCovered = ({ before, after }: Edit): boolean => before?.kind !== 'omitted' && after?.kind !== 'omitted';

export const reversed = <T extends { before: unknown; after: unknown }>(change: T): T => ({
  ...change,
  before: change.after,
  after: change.before,
});

/** `.` for a path at the top. */
export function folderOf(path: string): string {
  const slash = path.lastIndexOf('/');
  return slash > 0 ? path.slice(0, slash) : '.';
}

export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** From the nearest outwards, without the root. */
export function foldersAbove(path: string): string[] {
  const folder = folderOf(path);
  return folder === '.' ? [] : [folder, ...foldersAbove(folder)];
}

/** The `.git` of an inner repository that this path is, or is in. */
export const gitFolderOf = (path: string): string | undefined => /^(?:.*?\/)??\.git(?=\/|$)/is.exec(path)?.[0];

/** Those that a person would call changed files. */
export const fileEdits = (edits: Edit[]): Edit[] =>
  edits.filter((edit) => isCovered(edit) && [edit.before, edit.after].some(hasContent) && !gitFolderOf(edit.path));

export const filesOf = (edits: Edit[]): string[] => [...new Set(fileEdits(edits).map(({ path }) => toText(path)))];

export const filesUnder = (root: string, edits: Edit[]): string[] =>
  filesOf(edits).map((file) => posix.join(root, file));

export const byPath = (a: { path: string }, b: { path: string }): number =>
  a.path < b.path ? -1 : Number(a.path > b.path);

export const editsBetween = (paths: string[], before: (Entry | null)[], after: (Entry | null)[]): Edit[] =>
  paths
    .map((path, place) => ({ path, before: before[place] ?? null, after: after[place] ?? null }))
    .filter((edit) => !isSame(edit.before, edit.after));
