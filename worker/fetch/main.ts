// Reads `{url, reach}` on stdin and prints the page's text, or on stderr why it cannot.
import { json } from 'node:stream/consumers';
import { messageOf } from '../../shared/domain/errors.ts';
import type { Reach } from '../../shared/protocol/link.ts';
import { download } from './download.ts';
import { textOf } from './page-text.ts';

// The extractor reports on pages that it finds odd, which is no part of the result.
Object.assign(console, { log() {}, warn() {}, error() {} });

try {
  const { url, reach } = (await json(process.stdin)) as { url: string; reach: Reach };
  process.stdout.write(await textOf(await download(url, reach)), () => process.exit(0));
} catch (error) {
  process.stderr.write(messageOf(error), () => process.exit(1));
}
