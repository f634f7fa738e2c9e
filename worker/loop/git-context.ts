import { head } from '../../shared/domain/truncate.ts';
import { foldersFromRepositoryRoot } from '../../shared/node/paths.ts';
import { READ_ONLY_ENV } from '../../shared/node/read-only-env.ts';
import type { Commands } from '../commands/commands.ts';
import { readRecords } from '../commands/read-records.ts';

const GIT_TIMEOUT_MS = 3000;
const MAX_COMMITS = 5;
const MAX_DIRTY_FILES = 20;
const MAX_LINE_CHARS = 160;
/** Left to itself, `git status` rewrites the index and runs filters. READ_ONLY_ENV gives bash a git that does not. */
const GIT_THROUGH_BASH = ['--norc', '-c', 'git "$@"', 'git'];
const ENV = { ...READ_ONLY_ENV, GIT_CONFIG_PARAMETERS: "'core.quotePath=false'" };

/** The branch, recent commits and dirty files. Empty outside a repository or without git. */
export async function readGitContext(cwd: string, commands: Commands): Promise<string> {
  if (!foldersFromRepositoryRoot(cwd)) return '';
  const [status, commits] = await Promise.all([
    git(['status', '--porcelain', '--branch', '--no-ahead-behind'], MAX_DIRTY_FILES + 2, cwd, commands),
    git(['log', `-${MAX_COMMITS}`, '--no-show-signature', '--format=%h %s'], MAX_COMMITS + 1, cwd, commands),
  ]);
  const [branch, ...dirty] = status;
  if (dirty.length > MAX_DIRTY_FILES) dirty[MAX_DIRTY_FILES] = '(and more)';
  const lines = [
    ...(branch ? [`Branch: ${branch.replace('## ', '')}`] : []),
    ...(commits.length > 0 ? ['Recent commits:', ...commits] : []),
    ...(dirty.length > 0 ? ['Uncommitted changes:', ...dirty] : []),
  ];
  if (lines.length === 0) return '';
  // A commit's subject or a file's name must not be able to close the block.
  return `<git-context>\n${lines.join('\n').replace(/<(?=\/?git-context)/gi, '&lt;')}\n</git-context>`;
}

/** The first lines that git prints. The context is only a convenience, so a failure gives none. */
async function git(args: string[], maxLines: number, cwd: string, commands: Commands): Promise<string[]> {
  const lines: string[] = [];
  const launch = { program: 'bash', args: [...GIT_THROUGH_BASH, ...args], env: ENV, cwd, timeoutMs: GIT_TIMEOUT_MS };
  await readRecords(commands, launch, '\n', (line) => lines.push(head(line, MAX_LINE_CHARS)) < maxLines).catch(
    () => {},
  );
  return lines;
}
