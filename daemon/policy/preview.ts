import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Preview } from '../../shared/domain/request.ts';
import { diffOf, MAX_DIFF_INPUT_BYTES } from '../../shared/node/diff.ts';
import type { Masker } from '../../shared/node/masking/masker.ts';
import { type Access, type FileChange, isChange, isCommand, type Replacement } from '../../shared/tools/definition.ts';

/** A call's command and the diffs of its changes, or its arguments if it has neither. */
export async function preview(cwd: string, access: Access[], args: unknown, { mask }: Masker): Promise<Preview> {
  const commands = access
    .filter(isCommand)
    .map(({ script, cwd }) => (cwd ? `# in ${JSON.stringify(cwd)}\n${script}` : script));
  const diffs = await Promise.all(access.filter(isChange).map((change) => diffFor(cwd, change, mask)));
  const detail = [...commands, ...diffs].join('\n');
  if (!detail) return { detail: JSON.stringify(args, null, 2) };
  return commands.length > 0 ? { detail } : { detail, format: 'diff' };
}

async function diffFor(cwd: string, change: FileChange, mask: Masker['mask']): Promise<string> {
  const diff = (before: string, after: string) =>
    diffOf(change.path, Buffer.from(before), Buffer.from(after), Infinity);
  // The model quotes the file as it saw it. What it writes out itself is shown as it is.
  const now = mask(await smallText(resolve(cwd, change.path)));
  if (change.kind === 'delete') return diff(now, '');
  if (change.kind === 'write') return diff(now, change.append ? now + change.content : change.content);
  const edited = afterAll(now, change.replacements);
  if (edited !== null) return diff(now, edited);
  // Where a text is not found as it is, as in a CRLF or a huge file, the changes are shown without their surroundings.
  const diffs = change.replacements.map(({ old_string, new_string }) => diff(`${old_string}\n`, `${new_string}\n`));
  return (await Promise.all(diffs)).join('');
}

/** Null if a text is not there, or the outcome is too large to show. */
function afterAll(text: string, replacements: Replacement[]): string | null {
  for (const { old_string: from, new_string: to, replace_all } of replacements) {
    const count = replace_all ? text.split(from).length - 1 : 1;
    if (!from || !text.includes(from) || text.length + count * to.length > MAX_DIFF_INPUT_BYTES) return null;
    text = replace_all ? text.replaceAll(from, () => to) : text.replace(from, () => to);
  }
  return text;
}

async function smallText(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) return '';
  return stats.size > MAX_DIFF_INPUT_BYTES
    ? `[the ${stats.size} bytes that it holds now]\n`
    : readFile(path, 'utf8').catch(() => '');
}
