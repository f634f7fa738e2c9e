import { toolError, type ToolResult } from '../../domain/message.ts';
import { oneLine } from '../../domain/truncate.ts';
import { lineMasker } from '../../node/masking/stream.ts';
import type { FileContext } from '../file-tool.ts';
import { PARSER_TIMEOUT_SECONDS, parserLaunch } from '../parser-launch.ts';
import type { NumberedPage } from './numbered-page.ts';

const MAX_PDF_BYTES = 64 * 1024 * 1024;
const ADVICE = 'Try a command such as pdftotext.';

export const isPdf = (start: Buffer): boolean => /^%PDF-\d/.test(start.toString('latin1', 0, 6));

export async function readPdf(
  { named, path, size }: { named: string; path: string; size: number },
  page: NumberedPage,
  { readRecords, signal, masker }: FileContext,
): Promise<ToolResult> {
  if (size > MAX_PDF_BYTES)
    return toolError(`${named} is over the limit of ${MAX_PDF_BYTES / 2 ** 20} MiB for a PDF. ${ADVICE}`);
  const launch = parserLaunch('pdf', [path], signal);
  const masked = lineMasker(masker);
  let count = 0;
  const { code, stderr, stopped } = await readRecords(launch, '\n', (line) => page.add(masked(line), ++count));
  signal.throwIfAborted();
  if (stopped === 'timeout')
    return toolError(`${named} could not be read within ${PARSER_TIMEOUT_SECONDS} seconds. ${ADVICE}`);
  if (stopped || code === 0) return page.result(stopped ? null : count, 'The PDF has no pages.');
  return toolError(
    `${named} cannot be read as a PDF: ${code === 1 ? oneLine(stderr, 200) : 'it is too complex.'} ${ADVICE}`,
  );
}
