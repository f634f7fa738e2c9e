import { readdirSync } from 'node:fs';
import { toolError, type ToolResult } from '../domain/message.ts';
import { maskedChunks } from '../node/masking/stream.ts';
import { defineFileTool, type FileContext } from './file-tool.ts';
import { BINARY_ADVICE, isBinary, bomEncoding, SNIFF_BYTES } from './files/encoding.ts';
import { asUtf8Lines, chunksOf, scanLines } from './files/lines.ts';
import { MAX_LINE_BYTES, NumberedPage } from './files/numbered-page.ts';
import { isPdf, readPdf } from './files/pdf.ts';
import { holdFolder, pathOfOpen, realPathOf, statReal } from './files/real-path.ts';
import { readAt, withRegularFile } from './files/regular-file.ts';
import { seenNow } from './files/seen.ts';
import { MAX_TEXT_BYTES, TextFile } from './files/text-file.ts';
import { isNotebookPath, linesOfNotebook, notebookIn } from './notebook/notebook.ts';

export const readTool = defineFileTool({
  name: 'Read',
  description:
    'Read a text file, notebook, PDF or folder as numbered lines, at most 1000 a call. Paths may be relative to the working folder.',
  parameters: (z) =>
    z.object({
      path: z.string().min(1),
      line_offset: z.int().min(0).optional().describe('First line, from 1'),
      n_lines: z.int().min(1).optional(),
    }),
  changesFiles: false,
  access: ({ path }) => [{ kind: 'read', path }],

  async run(args, context) {
    const path = realPathOf(context, args.path);
    const page = new NumberedPage(args, context.maxChars);
    if (statReal(path).isDirectory()) return page.fromLines(namesIn(path), 'The folder is empty.');
    // Taken before reading, so that a change made meanwhile counts as one that the agent has not seen.
    const seen = seenNow(path);
    return { ...(await readFile(args.path, path, page, context)), file: seen };
  },
});

function namesIn(real: string): string[] {
  const folder = holdFolder(real);
  try {
    return readdirSync(folder.path, { withFileTypes: true })
      .map((entry) => entry.name.replaceAll('\n', '\\n') + (entry.isDirectory() ? '/' : ''))
      .sort();
  } finally {
    folder.release();
  }
}

function readFile(named: string, path: string, page: NumberedPage, context: FileContext): Promise<ToolResult> {
  return withRegularFile(path, async (fd, size) => {
    const start = readAt(fd, Buffer.allocUnsafe(SNIFF_BYTES), 0);
    if (isPdf(start)) return readPdf({ named, path: pathOfOpen(fd, path), size }, page, context);
    const encoding = await bomEncoding(start);
    if (isBinary(start, encoding))
      return toolError(`${named} is a binary file of ${size} bytes, and Read shows only text. ${BINARY_ADVICE}`);
    const notebook = isNotebookPath(named) && size <= MAX_TEXT_BYTES && notebookIn(await TextFile.read(named, path));
    if (notebook) return page.fromLines(linesOfNotebook(notebook, context.masker.mask), 'The notebook has no cells.');

    const chunks = maskedChunks(asUtf8Lines(chunksOf(fd, size, context.signal), encoding), context.masker);
    const count = await scanLines(chunks, { first: page.first, maxBytes: MAX_LINE_BYTES }, (line, number) =>
      page.add(line, number),
    );
    return page.result(count, 'The file is empty.');
  });
}
