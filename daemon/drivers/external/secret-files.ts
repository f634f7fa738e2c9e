// What an external agent finds in the files that hold secrets. Nothing masks what it tells its model, so they are masked here.
import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, relative } from 'node:path';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { statePath } from '../../../shared/node/home.ts';
import { isEnvFile } from '../../../shared/node/masking/env-file.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { smallFile } from '../../config/git-files.ts';
import { gitPathsOf } from '../../config/runs-later.ts';
import { run as runGit } from '../../machine/git/run.ts';
import type { Replacement } from '../../machine/sandbox/mounts.ts';
import { withoutLogins } from '../../machine/secrets/recognize.ts';
import { fileRulesFor, type Policy } from '../../policy/policy.ts';
import { pathPattern } from '../../policy/rules.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import { policyOf } from '../../runtime/permissions.ts';
import { maskerOf } from '../../runtime/secrets.ts';
import { maskedText } from '../../runtime/tool.ts';
import type { Turn } from '../../runtime/turn.ts';
import { gitOfTurn } from '../../runtime/workspace.ts';

/** Secrets are looked for only in so much of a file. */
const MAX_COPIED_BYTES = 256 * 1024;
/** A registry would refuse a mask as a token, where it might have served someone without. */
const MASKED_LOGIN = /^[^\n=<{]*=\s*["']?\[masked:\w+\]["']?\r?$\n?/gm;

/** Those of the files that it must not see as they are, and the copies that it finds instead of some. */
export async function coverSecretFiles(
  turn: Turn,
  files: string[],
): Promise<{ hidden: string[]; copies: Replacement[] }> {
  const policy = policyOf(turn);
  const closed = [...policy.keyPaths, ...(await gateOf(turn).sandbox.deniedPaths()).unreadable];
  const copies = await gitSettingsWithoutLogins(turn, policy, closed);
  // A read-only agent can open none, whatever the rules.
  if (policy.whyReadOnly) return { hidden: files, copies };
  const hidden: string[] = [];
  for (const path of files.map(resolved)) {
    const copy = closed.some((each) => isInside(each, path)) ? undefined : await copyOf(turn, path);
    if (copy === null) continue;
    hidden.push(path);
    if (copy) copies.push(await mountOf(turn, path, copy));
  }
  return { hidden, copies };
}

export const needsCover = async (turn: Turn, path: string): Promise<boolean> => (await copyOf(turn, path)) !== null;

/** A remote's address may hold a password, and in CI a header holds a token. */
async function gitSettingsWithoutLogins(turn: Turn, policy: Policy, closed: string[]): Promise<Replacement[]> {
  const copies: Replacement[] = [];
  for (const path of new Set(
    [policy.workspace, policy.origin].flatMap((root) => gitPathsOf(root, policy)).map(resolved),
  )) {
    const text = smallFile(path) ?? '';
    const isOpen = !closed.some((each) => isInside(each, path)) && !isNamedByRule(policy, path);
    const cleaned = withoutLogins(text).replace(/^[ \t]*extraheader[ \t]*=.*$/gim, '');
    if (isOpen && /config/.test(path) && cleaned !== text) copies.push(await mountOf(turn, path, cleaned));
  }
  return copies;
}

async function mountOf({ agent }: Turn, path: string, content: Buffer | string): Promise<Replacement> {
  const source = statePath(agent.record.dir, 'masked', sha256(path).slice(0, 16));
  await mkdir(dirname(source), { recursive: true, mode: 0o700 });
  await writeFile(source, content, { mode: 0o600 });
  return { path, source, isReadOnly: true };
}

function isNamedByRule(policy: Policy, path: string): boolean {
  const { granted, allow } = fileRulesFor(policy, 'Read');
  return [...granted, ...allow].some(
    ({ pattern }) =>
      pattern?.endsWith(basename(path)) &&
      [policy.workspace, policy.origin].some((workspace) => pathPattern(pattern, { ...policy, workspace }).test(path)),
  );
}

/** Null if it may be seen as it is, and undefined if no copy can be made. */
async function copyOf(turn: Turn, path: string): Promise<Buffer | null | undefined> {
  const policy = policyOf(turn);
  if (isNamedByRule(policy, path)) return null;
  const stats = await stat(path).catch(() => undefined);
  const bytes = stats?.isFile() && stats.size <= MAX_COPIED_BYTES && (await readFile(path).catch(() => undefined));
  if (!bytes) return stats ? undefined : null;
  // It may have changed since its secrets were learnt.
  const masked = await maskedText(bytes, await maskerOf(turn));
  if (masked.equals(bytes)) return null;
  // Git's version could be read anyway, and any other would be committed as a change.
  const root = [policy.workspace, policy.origin].find((each) => isInside(each, path));
  const tracked = root && (await versionInGit(turn, root, path));
  if (tracked) return tracked.equals(bytes) ? null : tracked;
  return isEnvFile(path) ? masked : Buffer.from(masked.toString('latin1').replace(MASKED_LOGIN, ''), 'latin1');
}

async function versionInGit(turn: Turn, root: string, path: string): Promise<Buffer | undefined> {
  const to = new PassThrough();
  const shown = runGit(gitOfTurn(turn), root, ['cat-file', 'blob', `:./${relative(root, path)}`], { to });
  return Promise.all([buffer(to), shown]).then(
    ([bytes]) => bytes,
    () => undefined,
  );
}
