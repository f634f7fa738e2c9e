// Writes a row of commits with one run of git. The format is that of git-fast-import(1).
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { type Git, run } from './run.ts';

/** The path is a byte string. A file that is deleted has the mode `000000`. */
export interface FileChange {
  path: string;
  mode: string;
  id: string;
}

export interface NewCommit {
  message: string;
  changes: FileChange[];
}

/** Each as `NAME <EMAIL>`. */
export type People = Record<'author' | 'committer', string>;

const quoted = (path: string): string =>
  `"${path.replace(/[^\w/.-]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`)}"`;

/** Each goes on top of the one before. Their blobs must be there. Gives their ids. */
export async function importCommits(git: Git, at: Checkout, people: People, parent: string, commits: NewCommit[]) {
  if (commits.length === 0) return [];
  const lines = commits.flatMap(({ message, changes }, place) => [
    'commit refs/agentd/imported',
    `mark :${place + 1}`,
    `author ${people.author} now`,
    `committer ${people.committer} now`,
    `data ${Buffer.byteLength(message)}`,
    message,
    `from ${place > 0 ? `:${place}` : parent}`,
    // A file may take the place of a folder.
    ...changes.filter(({ mode }) => !Number(mode)).map(({ path }) => `D ${quoted(path)}`),
    ...changes.filter(({ mode }) => Number(mode)).map(({ path, mode, id }) => `M ${mode} ${id} ${quoted(path)}`),
    '',
    `get-mark :${place + 1}`,
  ]);
  const args = ['fast-import', '--quiet', '--force', '--done', '--date-format=now'];
  return (await run(git, at, args, { input: `${lines.join('\n')}\ndone\n` })).split('\n');
}
