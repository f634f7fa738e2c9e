import type { ToolResult } from '../../domain/message.ts';
import { diffOf, MAX_DIFF_INPUT_BYTES } from '../../node/diff.ts';
import type { FileContext } from '../file-tool.ts';
import { saveFiles } from './save.ts';
import { seenNow } from './seen.ts';
import { syntaxNote } from './syntax.ts';
import type { TextFile } from './text-file.ts';

interface Revision {
  absolute: string;
  /** Undefined for a new file. */
  before: TextFile | undefined;
  after: TextFile;
}

/** Saves one file, and gives the result of the call. */
export function commit(revision: Revision, summary: string, context: FileContext): Promise<ToolResult> {
  const { signal, checked } = context;
  const bytes = revision.after.bytes();
  signal.throwIfAborted();
  saveFiles([{ path: revision.absolute, bytes }], checked);
  return resultOf(revision, summary, context, bytes);
}

export async function resultOf(
  { absolute, before, after }: Revision,
  summary: string,
  context: FileContext,
  written?: Buffer,
): Promise<ToolResult> {
  return {
    file: seenNow(absolute, written),
    content: summary + (await syntaxNote(after.path, before?.text, after.text)),
    diff: await maskedDiff(after.path, before?.text ?? '', after.text, context),
  };
}

/** A diff shows parts of a file, and in a part a secret may not be recognized. */
export function maskedDiff(path: string, before: string, after: string, { masker }: FileContext): Promise<string> {
  const masked = (text: string) => (text.length > MAX_DIFF_INPUT_BYTES ? text : masker.mask(text));
  return diffOf(path, masked(before), masked(after));
}
