// One hash of all that git's answers about a worktree rest on. It goes by content, so no clock can deceive it.
import { createHash } from 'node:crypto';
import { closeSync, constants, openSync, readlinkSync, readSync, statSync } from 'node:fs';
import type { Checkout } from '../../../shared/domain/workspace.ts';
import { userHomeIn } from '../../../shared/node/paths.ts';
import { configFilesOf, ignoreFilesOf, isGitFolder, look, settingsIn } from '../../config/git-files.ts';
import { type Git, settingsOf } from '../git/run.ts';
import { namesIn, statOf } from './disk.ts';
import { native, toBytes, toText } from './edits.ts';
import type { Node } from './scan.ts';

/** Of what the checkpoint lacks. Beyond this, asking git costs less. */
const MOST = { paths: 1000, bytes: 32 * 1024 * 1024 };
/** In a git folder, these hold content under its own hash. */
const CONTENT_FOLDERS = ['objects', 'lfs'];

const piece = Buffer.allocUnsafe(256 * 1024);

/**
 * Covers the checkpoint `top`, what that omits, the worktree's own git folder, and the user's settings and ignore files.
 * Null if that is too much, or cannot all be read.
 */
export function fingerprintOf(top: Node, { root, gitDir }: Checkout, env: Git['env']): string | null {
  const hash = createHash('sha1').update(JSON.stringify([top.id, settingsOf(env)]));
  let [paths, bytes] = [0, 0];

  function add(path: string, isOfGit = false): boolean {
    const own = statOf(native(path));
    const link = own?.isSymbolicLink() && readlinkSync(native(path), 'latin1');
    const stats = link ? look(toText(path), statSync) : own;
    const size = stats?.isFile() ? stats.size : 0;
    hash.update(JSON.stringify([path, link, stats?.mode, size]));
    if (++paths > MOST.paths || (bytes += size) > MOST.bytes) return false;
    if (!stats?.isDirectory()) return size === 0 || addContent(path, size);
    const names = namesIn(path)?.sort();
    const skipped = isOfGit && names?.includes('config') && isGitFolder(toText(path)) ? CONTENT_FOLDERS : [];
    return names?.every((name) => skipped.includes(name) || add(`${path}/${name}`, isOfGit)) ?? false;
  }

  function addContent(path: string, size: number): boolean {
    const fd = openSync(native(path), constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      for (let done = 0, length = 0; done < size; done += length) {
        length = readSync(fd, piece, 0, piece.length, done);
        if (length === 0) return false;
        hash.update(piece.subarray(0, length));
      }
      return true;
    } finally {
      closeSync(fd);
    }
  }

  const addOmitted = ({ children = [] }: Node, folder: string): boolean =>
    children.every((node) =>
      node.kind === 'omitted'
        ? add(`${folder}/${node.name}`)
        : !node.children || addOmitted(node, `${folder}/${node.name}`),
    );

  const user = { userHome: userHomeIn(env), env };
  const configs = configFilesOf([`${gitDir}/config`], user);
  // What is not understood may name any other file.
  if (configs.some((file) => settingsIn(file).some(({ key }) => !key))) return null;
  try {
    const isWhole =
      [...configs, ...ignoreFilesOf(configs, root, user)].every((file) => add(toBytes(file))) &&
      add(toBytes(gitDir), true) &&
      addOmitted(top, toBytes(root));
    return isWhole ? hash.digest('hex') : null;
  } catch {
    return null;
  }
}
