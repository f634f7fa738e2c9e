// The places that permissions and the sandbox both speak of.
import { homedir } from 'node:os';
import { join, relative, sep } from 'node:path';
import { followLinks } from '../../shared/node/follow-links.ts';
import { foldersFromRepositoryRoot } from '../../shared/node/repository.ts';
import type { Turn } from '../supervisor/turn.ts';

/** Under the user's home. */
const KEY_PLACES = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker/config.json',
  '.netrc',
  '.git-credentials',
  '.pypirc',
  '.password-store',
  '.cargo/credentials.toml',
  '.config/gcloud',
  '.config/gh',
  '.local/share/keyrings',
  '.claude/.credentials.json',
  '.codex/auth.json',
  '.kimi-code/credentials',
  '.local/share/opencode/auth.json',
];

export const isInside = (folder: string, path: string): boolean => relative(folder, path).split(sep)[0] !== '..';

export const userHomeOf = ({ setting }: Turn): string => followLinks(setting.env.HOME || homedir());

export const keyPlacesOf = (turn: Turn): string[] => KEY_PLACES.map((place) => join(userHomeOf(turn), place));

/** The repository that it works in, else its folder. A repository of dotfiles must not open up the whole home. */
export function workspaceOf(turn: Turn): string {
  const cwd = followLinks(turn.agent.record.cwd);
  const [root = cwd] = foldersFromRepositoryRoot(cwd) ?? [];
  return isInside(root, userHomeOf(turn)) ? cwd : root;
}
