// Prints the text of the PDF that its argument names, a page at a time, or on stderr why it cannot.
import { readFile } from 'node:fs/promises';
import { getDocumentProxy } from 'unpdf';
import { messageOf } from '../../shared/domain/errors.ts';

// The parser reports on files that it finds odd, which is no part of the result.
Object.assign(console, { log() {}, info() {}, warn() {}, error() {} });

try {
  const pdf = await getDocumentProxy(new Uint8Array(await readFile(process.argv[2] ?? '')));
  for (let number = 1; number <= pdf.numPages; number++) {
    const { items } = await (await pdf.getPage(number)).getTextContent();
    const text = items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : ''));
    const body = text.join('').trim() || '[It has no text. It may be a scanned image.]';
    await new Promise((resolve) => process.stdout.write(`[page ${number} of ${pdf.numPages}]\n${body}\n`, resolve));
  }
  process.exit(0);
} catch (error) {
  process.stderr.write(messageOf(error), () => process.exit(1));
}
