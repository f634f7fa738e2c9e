// A project's files start no program until the user has trusted them, as they are now.
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { trustedPath } from '../../shared/node/home.ts';
import { foldersFromRepositoryRoot, followLinks } from '../../shared/node/paths.ts';
import { sha256 } from '../../shared/node/secrets.ts';
import type { ProjectTrust } from '../../shared/protocol/api.ts';
import { textAt } from './plugin-files.ts';

const FILES_NEEDING_TRUST = ['.agentd/hooks.toml', '.mcp.json'];

const trustPath = (home: string, root: string): string => trustedPath(home, sha256(root));

/** Whoever acts on the files uses the content given here, so that what runs is what was checked. */
export async function projectTrust(home: string, cwd: string): Promise<ProjectTrust> {
  const folder = followLinks(cwd);
  const [root = folder] = foldersFromRepositoryRoot(folder) ?? [];
  const paths = FILES_NEEDING_TRUST.map((name) => join(root, name));
  const contents = await Promise.all(paths.map(textAt));
  const files = paths.flatMap((path, index) =>
    contents[index] === undefined ? [] : { path, content: contents[index] },
  );
  const digest = sha256(JSON.stringify(files));
  const [trusted] = (await readFile(trustPath(home, root), 'utf8').catch(() => '')).split('\n');
  return { root, files, digest, state: trusted === digest ? 'trusted' : trusted ? 'changed' : 'untrusted' };
}

export async function grantTrust(home: string, { root, digest }: ProjectTrust): Promise<void> {
  await mkdir(dirname(trustPath(home, root)), { recursive: true });
  await writeFile(trustPath(home, root), `${digest}\n${root}\n`);
}

export const revokeTrust = (home: string, { root }: ProjectTrust): Promise<void> =>
  rm(trustPath(home, root), { force: true });
