// A project's files start no program until the user has trusted them, as they are now.
import { createHash } from 'node:crypto';
import { mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { AgentdError } from '../../shared/domain/errors.ts';
import { trustedPath } from '../../shared/node/home.ts';
import { foldersFromRepositoryRoot, followLinks } from '../../shared/node/paths.ts';
import type { ProjectTrust } from '../../shared/protocol/api.ts';

const STARTING_FILES = ['.agentd/hooks.toml', '.mcp.json'];
const MAX_FILE_BYTES = 1024 * 1024;

const digestOf = (text: string): string => createHash('sha256').update(text).digest('hex');
const trustPath = (home: string, root: string): string => trustedPath(home, digestOf(root));

/** Whoever acts on the files uses the content given here, so that what runs is what was checked. */
export async function projectTrust(home: string, cwd: string): Promise<ProjectTrust> {
  const folder = followLinks(cwd);
  const [root = folder] = foldersFromRepositoryRoot(folder) ?? [];
  const files = (await Promise.all(STARTING_FILES.map((name) => readSmall(join(root, name))))).flat();
  const digest = digestOf(JSON.stringify(files));
  const [trusted] = (await readFile(trustPath(home, root), 'utf8').catch(() => '')).split('\n');
  return { root, files, digest, state: trusted === digest ? 'trusted' : trusted ? 'changed' : 'untrusted' };
}

export async function grantTrust(home: string, { root, digest }: ProjectTrust): Promise<void> {
  await mkdir(dirname(trustPath(home, root)), { recursive: true });
  await writeFile(trustPath(home, root), `${digest}\n${root}\n`);
}

export const revokeTrust = (home: string, { root }: ProjectTrust): Promise<void> =>
  rm(trustPath(home, root), { force: true });

async function readSmall(path: string): Promise<ProjectTrust['files']> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) return [];
  if (stats.size > MAX_FILE_BYTES)
    throw new AgentdError('config', `${path} is over 1 MiB. Make it smaller, or remove it.`);
  return [{ path, content: new TextDecoder().decode(await readFile(path)) }];
}
