// What an external agent finds in the files that hold secrets. Nothing masks what it tells its model, so they are masked here.
import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, relative } from 'node:path';
import { statePath } from '../../../shared/node/home.ts';
import { isEnvFile } from '../../../shared/node/masking/env-file.ts';
import { isInside, resolved } from '../../../shared/node/paths.ts';
import { sha256 } from '../../../shared/node/secrets.ts';
import { smallFile } from '../../config/git-files.ts';
import { gitPathsOf } from '../../config/runs-later.ts';
import { run as runGit } from '../../machine/git/run.ts';
import type { Replacement } from '../../machine/sandbox/mounts.ts';
import { loginsIn, withoutLogins } from '../../machine/secrets/recognize.ts';
import { fileRulesFor, type Policy } from '../../policy/policy.ts';
import { pathPattern } from '../../policy/rules.ts';
import { gateOf } from '../../runtime/call-gate.ts';
import { policyOf } from '../../runtime/permissions.ts';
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
  const closed = [...policy.keyPaths, ...(await gateOf(turn).sandbox.coveredPaths(false))];
  const copies = await gitSettingsWithoutLogins(turn, policy, closed);
  // A read-only agent can open none, whatever the rules.
  if (policy.whyReadOnly) return { hidden: files, copies };
  const hidden: string[] = [];
  for (const path of files.map(resolved).filter((path) => !isNamedByRule(policy, path))) {
    const isCopied = !closed.some((each) => isInside(each, path));
    const copy = isCopied ? await copyOf(turn, policy.workspace, path).catch(() => undefined) : undefined;
    if (copy === null) continue;
    hidden.push(path);
    if (copy) copies.push(await mountOf(turn, path, copy));
  }
  return { hidden, copies };
}

/** A remote's address may hold a password. */
async function gitSettingsWithoutLogins(turn: Turn, policy: Policy, closed: string[]): Promise<Replacement[]> {
  const copies: Replacement[] = [];
  for (const path of new Set(
    [policy.workspace, policy.origin].flatMap((root) => gitPathsOf(root, policy)).map(resolved),
  )) {
    const text = smallFile(path) ?? '';
    const isOpen = !closed.some((each) => isInside(each, path)) && !isNamedByRule(policy, path);
    if (isOpen && /config/.test(path) && loginsIn(text).length > 0)
      copies.push(await mountOf(turn, path, withoutLogins(text)));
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

/** Null if it needs none. Git's version could be read anyway, and any other would be committed as a change. */
async function copyOf(turn: Turn, workspace: string, path: string): Promise<Buffer | null | undefined> {
  if ((await stat(path)).size > MAX_COPIED_BYTES) return undefined;
  const bytes = await readFile(path);
  const show = ['cat-file', 'blob', `:./${relative(workspace, path)}`];
  const tracked = isInside(workspace, path)
    ? await runGit(gitOfTurn(turn), workspace, show, { encoding: 'latin1' }).catch(() => undefined)
    : undefined;
  if (tracked !== undefined)
    return tracked === bytes.toString('latin1').replace(/\n$/, '') ? null : Buffer.from(`${tracked}\n`, 'latin1');
  const masked = await maskedText(bytes, turn.run.secrets.masker);
  return isEnvFile(path) ? masked : Buffer.from(masked.toString('latin1').replace(MASKED_LOGIN, ''), 'latin1');
}
