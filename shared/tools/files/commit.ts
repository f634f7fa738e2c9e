import type { ToolResult } from '../../domain/message.ts';
import { diffOf } from '../../node/diff.ts';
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
export function commit(revision: Revision, summary: string, { signal, checked }: FileContext): Promise<ToolResult> {
  const bytes = revision.after.bytes();
  signal.throwIfAborted();
  saveFiles([{ path: revision.absolute, bytes }], checked);
  return resultOf(revision, summary, bytes);
}

export async function resultOf(
  { absolute, before, after }: Revision,
  summary: string,
  written?: Buffer,
): Promise<ToolResult> {
  return {
    file: seenNow(absolute, written),
    content: summary + (await syntaxNote(after.path, before?.text, after.text)),
    diff: await diffOf(after.path, before?.text ?? '', after.text),
  };
}
