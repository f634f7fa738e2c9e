import { resolve } from 'node:path';
import { type ToolResult, toolError } from '../../shared/domain/message.ts';
import { head } from '../../shared/domain/truncate.ts';
import type { ArgumentsOf } from '../../shared/tools/definition.ts';
import type { readTool } from '../../shared/tools/read.ts';
import { chunksOf, scanLines } from './files/lines.ts';
import { readAt, withRegularFile } from './files/regular-file.ts';
import { sight } from './files/sight.ts';
import type { Tool, ToolContext } from './tool.ts';

const MAX_LINES = 1000;
const MAX_LINE_CHARS = 2000;
const MAX_BYTES = 100_000;
const SNIFF_BYTES = 8192;
const NOTE_CHARS = 100;
const LINE_CUT = '… [line cut]';

type Args = ArgumentsOf<typeof readTool>;

export const read: Tool<Args> = async (args, context) => {
  const path = resolve(context.cwd, args.path);
  // First, so that a change during the reading counts as unseen.
  const seen = sight(path);
  const result = await withRegularFile(path, (fd, size) => {
    if (isBinary(fd)) return toolError(`${args.path} is a binary file of ${size} bytes. Read shows only text.`);
    return readPage(chunksOf(fd, size, context.signal), args, context);
  });
  return { ...result, file: seen };
};

const isBinary = (fd: number): boolean => readAt(fd, Buffer.allocUnsafe(SNIFF_BYTES), 0).includes(0);

async function readPage(chunks: AsyncIterable<Buffer>, args: Args, context: ToolContext): Promise<ToolResult> {
  const first = args.line_offset || 1;
  const maxLines = Math.min(args.n_lines ?? MAX_LINES, MAX_LINES);
  // A text never has more characters than bytes, so one budget keeps both limits.
  let bytesLeft = Math.min(MAX_BYTES, context.maxChars) - NOTE_CHARS;
  const lineChars = Math.min(MAX_LINE_CHARS, bytesLeft - NOTE_CHARS);
  const rows: string[] = [];

  const lineCount = await scanLines(chunks, { first, maxBytes: MAX_LINE_CHARS * 4 }, (line, number) => {
    if (rows.length === maxLines) return false;
    const text = line.replace(/^\uFEFF|\r$/g, '');
    const row = `${number}\t${text.length > lineChars ? head(text, lineChars) + LINE_CUT : text}`;
    bytesLeft -= Buffer.byteLength(row) + 1;
    if (bytesLeft < 0 && rows.length > 0) return false;
    rows.push(row);
    return true;
  });

  if (lineCount === 0) return { content: '[The file is empty.]' };
  if (rows.length === 0) return toolError(`${args.path} ends at line ${lineCount}. Use a smaller line_offset.`);
  if (lineCount === null) rows.push(`[More lines follow. Continue with line_offset=${first + rows.length}.]`);
  return { content: rows.join('\n') };
}
