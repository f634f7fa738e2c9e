import { cp, lstat, readlink, realpath, rm, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { AgentdError, errnoOf } from '../../../shared/domain/errors.ts';
import { oneLine } from '../../../shared/domain/truncate.ts';
import { isInside } from '../../../shared/node/paths.ts';
import type { Caller } from '../../../shared/protocol/api.ts';
import { loadConfig } from '../../config/load.ts';
import { withoutKeys } from '../../config/models.ts';
import { runProgram } from '../../machine/program.ts';
import type { Services } from '../../runtime/turn.ts';

const GIT_URL = /^(?:(?:https?|ssh|git|file):\/\/|\w[\w.-]*@[\w.-]+:)/;
const CLONE_TIMEOUT_MS = 300_000;
const MAX_ENTRIES = 50_000;
const MAX_BYTES = 512 * 2 ** 20;

/** An address may hold a token. */
const withoutLogin = (text: string): string => text.replace(/(https?:\/\/)[^/\s]*@/g, '$1');

/** Copies a folder or a git repository to `target`, and resolves to its source. None of the plugin's code runs. */
export async function fetchPlugin(
  services: Services,
  { cwd, env }: Caller,
  source: string,
  target: string,
  signal: AbortSignal,
): Promise<string> {
  if (!GIT_URL.test(source)) {
    const folder = await realpath(resolve(cwd, source)).catch(() => undefined);
    if (!folder || !(await stat(folder)).isDirectory())
      throw new AgentdError('usage', `${source} is no folder. Give a plugin's folder, or a whole git URL.`);
    if (isInside(folder, await realpath(services.home)))
      throw new AgentdError('usage', `${folder} holds agentd's home. Give the plugin's own folder.`);
    await copy(folder, target, signal);
    return folder;
  }
  const [url = source, ref] = source.split('#');
  const clone = `${target}.clone`;
  const options = ['--quiet', '--depth=1', ...(ref ? [`--branch=${ref}`] : [])];
  const ran = await runProgram(services, {
    argv: ['git', '-c', 'core.hooksPath=/dev/null', 'clone', ...options, '--', url, clone],
    cwd: dirname(target),
    env: { ...withoutKeys(await loadConfig(services.home, env), env), GIT_TERMINAL_PROMPT: '0' },
    timeoutMs: CLONE_TIMEOUT_MS,
    owner: 'plugin',
    signal,
  });
  if (ran.code !== 0) {
    const why = ran.code === null ? `git ${ran.fault}.` : oneLine(ran.stderr, 600);
    throw new AgentdError('unavailable', withoutLogin(`${source} could not be cloned: ${why}`));
  }
  await copy(await realpath(clone), target, signal);
  await rm(clone, { recursive: true });
  return withoutLogin(source);
}

async function copy(folder: string, target: string, signal: AbortSignal): Promise<void> {
  let [entries, bytes] = [0, 0];
  async function filter(path: string): Promise<boolean> {
    signal.throwIfAborted();
    if (basename(path) === '.git') return false;
    const found = await lstat(path);
    bytes += found.size;
    if (++entries > MAX_ENTRIES || bytes > MAX_BYTES)
      throw new AgentdError('usage', `A plugin may have ${MAX_ENTRIES} files and 512 MiB, and this has more.`);
    if (found.isSymbolicLink() && (await leadsOut(folder, path))) {
      const why = 'is a link that leaves the plugin or leads nowhere. Put the file itself there.';
      throw new AgentdError('usage', `${relative(folder, path)} ${why}`);
    }
    return found.isFile() || found.isDirectory() || found.isSymbolicLink();
  }
  await cp(folder, target, { recursive: true, verbatimSymlinks: true, filter }).catch((error) => {
    if (error instanceof AgentdError || signal.aborted) throw error;
    throw new AgentdError('unavailable', `${error.path ?? folder} could not be copied (${errnoOf(error)}).`);
  });
}

/** The target of a link that leaves the plugin could change after the user has approved it. */
async function leadsOut(folder: string, link: string): Promise<boolean> {
  const [written, real] = await Promise.all([readlink(link), realpath(link).catch(() => undefined)]);
  const climbsOut = join(relative(folder, dirname(link)), written).split('/')[0] === '..';
  return !real || isAbsolute(written) || climbsOut || !isInside(folder, real);
}
