import { relative, resolve } from 'node:path';
import { errnoOf, messageOf } from '../../shared/domain/errors.ts';
import { toolError, type ToolResult } from '../../shared/domain/message.ts';
import { cutMiddle } from '../../shared/domain/truncate.ts';
import { Masker } from '../../shared/node/masking/masker.ts';
import { realEnding } from '../../shared/node/paths.ts';
import type { FileContext } from '../../shared/tools/file-tool.ts';
import { FILE_TOOLS } from '../../shared/tools/file-tools.ts';
import { readRecords } from '../commands/read-records.ts';
import { bash } from './bash.ts';
import type { ToolContext } from './context.ts';
import { fetchUrl } from './fetch-url.ts';
import { similarPaths, withJsonEscapes } from './similar-path.ts';

/** The daemon has already checked the arguments. */
const TOOLS = new Map<string, (args: never, context: ToolContext & FileContext) => Promise<ToolResult>>([
  ...FILE_TOOLS.map(({ name, run }) => [name, run] as const),
  ['Bash', bash],
  ['FetchURL', fetchUrl],
]);

/** A smaller allowance would not hold the notes that say what was left out. */
const MIN_RESULT_CHARS = 500;
const CUT_NOTE_CHARS = 40;

const DISK_FULL = 'the disk is full. Free some space, or report that you cannot go on.';
const NOT_PERMITTED = 'permission denied. Use another path, or report it.';
const ADVICE: Record<string, string> = {
  ENOENT: 'no such file or folder. Check the path, or find it with Glob.',
  ENOTDIR: 'a part of the path is a file, not a folder. Check the path.',
  EACCES: NOT_PERMITTED,
  EPERM: NOT_PERMITTED,
  EROFS: 'the file system is read-only. Use another path, or report it.',
  ENOSPC: DISK_FULL,
  EDQUOT: DISK_FULL,
  ELOOP: 'its symbolic links form a loop. Use another path.',
  ENAMETOOLONG: 'the name is too long. Use a shorter one.',
  ERR_INVALID_ARG_VALUE: 'an argument holds a NUL character. Write it as an escape, or leave it out.',
};

/** Never rejects: whatever goes wrong is a result that the model can act on. */
export async function runTool(name: string, args: unknown, context: Omit<ToolContext, 'masker'>): Promise<ToolResult> {
  const maxChars = Math.max(context.maxChars, MIN_RESULT_CHARS);
  const masker = new Masker(context.masking);
  const result = await runOrExplain(name, args, { ...context, maxChars, masker });
  // A tool that cuts or saves text has masked it before that.
  const content = masker.mask(result.content);
  return { ...result, content: content.length <= maxChars ? content : cutMiddle(content, maxChars - CUT_NOTE_CHARS) };
}

async function runOrExplain(name: string, args: unknown, context: ToolContext): Promise<ToolResult> {
  const tool = TOOLS.get(name);
  if (!tool) return toolError(`There is no tool named ${name}. Use one of those that you were given.`);
  try {
    context.signal.throwIfAborted();
    return await tool(args as never, { ...context, readRecords: readRecords.bind(null, context.commands) });
  } catch (error) {
    if (context.signal.aborted) return toolError('Cancelled before it finished.');
    return toolError(await explain(error, name, (args as { path?: string } | null)?.path, context.cwd));
  }
}

async function explain(error: unknown, name: string, named: string | undefined, cwd: string): Promise<string> {
  const code = errnoOf(error) ?? '';
  if (!ADVICE[code]) return messageOf(error);
  const shown = (absolute: string): string => (absolute.startsWith(`${cwd}/`) ? relative(cwd, absolute) : absolute);
  const path = named ?? shown((error as { path?: string }).path ?? '');
  if (/^https?:\/\//.test(path)) return `${name} takes a path, not a web address. FetchURL reads pages.`;
  const similar = code === 'ENOENT' && path ? await suggestPaths(cwd, path) : [];
  const guess = `no such file or folder. Did you mean ${similar.map(shown).map(withJsonEscapes).join(' or ')}?`;
  return `${name} failed${path ? ` on ${path}` : ''}: ${similar.length > 0 ? guess : ADVICE[code]}`;
}

async function suggestPaths(cwd: string, path: string): Promise<string[]> {
  const similar = await similarPaths(resolve(cwd, path));
  return similar.length > 0 ? similar : [realEnding(cwd, path) ?? []].flat();
}
