import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { diffOf, MAX_DIFF_INPUT_BYTES } from '../../shared/node/diff.ts';
import type { Arguments } from './judge.ts';

/** All that a person needs in order to judge a call: the command, the diff, or else its arguments. */
export async function preview(cwd: string, tool: string, args: Arguments): Promise<string> {
  const {
    command,
    path,
    content,
    mode,
    old_string: old,
    new_string: replacement,
    replace_all: isEverywhere,
  } = args as Partial<Record<string, string>>;
  if (tool === 'Bash' && command) return command;
  if (!path || !['Write', 'Edit'].includes(tool)) return JSON.stringify(args, null, 2);

  const diff = (before: string, after: string) => diffOf(path, Buffer.from(before), Buffer.from(after), Infinity);
  const now = await smallText(resolve(cwd, path));
  if (content !== undefined) return diff(now, mode === 'append' ? now + content : content);
  const [from = '', to = ''] = [old, replacement];
  // Where the text is not found as it is, as in a CRLF or a huge file, the change is shown without its surroundings.
  if (!from || !now.includes(from)) return diff(`${from}\n`, `${to}\n`);
  return diff(now, isEverywhere ? now.replaceAll(from, () => to) : now.replace(from, () => to));
}

async function smallText(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) return '';
  return stats.size > MAX_DIFF_INPUT_BYTES
    ? `[the ${stats.size} bytes that it holds now]\n`
    : readFile(path, 'utf8').catch(() => '');
}
