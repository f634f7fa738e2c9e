import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { diffOf, MAX_DIFF_INPUT_BYTES } from '../../shared/node/diff.ts';
import { type Replacement, replacementsOf } from '../../shared/tools/replacements.ts';
import type { Arguments } from './judge.ts';

/** All that a person needs in order to judge a call: the command, the diff, the patch, or else its arguments. */
export async function preview(cwd: string, tool: string, args: Arguments): Promise<string> {
  const { command, cwd: folder, input, path, content, mode } = args as Partial<Record<string, string>>;
  if (tool === 'Bash' && command) return folder ? `# in ${JSON.stringify(folder)}\n${command}` : command;
  if (tool === 'apply_patch' && input) return input;
  if (!path || !['Write', 'Edit'].includes(tool)) return JSON.stringify(args, null, 2);

  const diff = (before: string, after: string) => diffOf(path, Buffer.from(before), Buffer.from(after), Infinity);
  const now = await smallText(resolve(cwd, path));
  if (content !== undefined) return diff(now, mode === 'append' ? now + content : content);
  const replacements = replacementsOf(args);
  const edited = afterAll(now, replacements);
  if (edited !== null) return diff(now, edited);
  // Where a text is not found as it is, as in a CRLF or a huge file, the changes are shown without their surroundings.
  const diffs = replacements.map(({ old_string, new_string }) => diff(`${old_string}\n`, `${new_string}\n`));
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
