// What a checkpoint leaves out. docs/reference/undo.md states the same.
import type { Config } from '../../config/schema.ts';

const MIB = 1024 * 1024;

/** Installed packages and caches. Left out unless git tracks something in them. */
export const DEPENDENCY_FOLDERS = [
  'node_modules',
  '.venv',
  '.tox',
  '.gradle',
  '__pycache__',
  '.pytest_cache',
  '.mypy_cache',
  '.ruff_cache',
];

/** Projects keep source under these names too, so they are left out only where git ignores them. */
export const BUILD_FOLDERS = ['build', 'dist', 'target', 'venv', '.next', '.nuxt', '.turbo'];

/** For what git ignores. */
export const IGNORED = { fileBytes: 10 * MIB, folderFiles: 1000, folderBytes: 50 * MIB };

export interface Limits {
  fileBytes: number;
  /** Of the whole workspace. */
  files: number;
  bytes: number;
}

/** For a copy that has to be whole, as a worktree's does. What git ignores is still limited. */
export const UNLIMITED: Limits = { fileBytes: Infinity, files: Infinity, bytes: Infinity };

/** From the settings under `[checkpoints]`. */
export const limitsOf = ({ maxFileSize, maxFiles, maxSize }: Config['checkpoints']): Limits => ({
  fileBytes: maxFileSize,
  files: maxFiles,
  bytes: maxSize,
});
