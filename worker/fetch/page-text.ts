import { isUtf8 } from 'node:buffer';
import { MIMEType } from 'node:util';
import { TextDecoder } from '@exodus/bytes/encoding.js';
import sniffEncoding from 'html-encoding-sniffer';
import type { Page } from './download.ts';

const HTML = /^(text\/html|application\/xhtml\+xml)$/;
const TEXT = /^text\/|[/+](json|xml|javascript|yaml|toml|x-ndjson|x-sh)$/;

function typeOf({ contentType, bytes }: Page): MIMEType {
  try {
    return new MIMEType(contentType.split(',')[0] ?? '');
  } catch {
    return new MIMEType(
      /^\s*<(!doctype )?html/i.test(bytes.toString('utf8', 0, 100)) ? 'text/html' : 'application/octet-stream',
    );
  }
}

export async function textOf(page: Page): Promise<string> {
  const { url, bytes } = page;
  const { essence, params } = typeOf(page);
  // Servers give source files all sorts of types, such as video/mp2t for TypeScript.
  if (!TEXT.test(essence) && (bytes.includes(0) || !isUtf8(bytes)))
    throw new Error(`${url.href} is ${essence}, and only text and web pages can be read. Try another source.`);
  const isHtml = HTML.test(essence);
  // Outside HTML, only a byte-order mark counts, and no <meta> that the text quotes.
  const encoding = sniffEncoding(isHtml ? bytes : bytes.subarray(0, 3), {
    transportLayerEncodingLabel: params.get('charset') ?? undefined,
    defaultEncoding: 'UTF-8',
  });
  const text = new TextDecoder(encoding).decode(bytes);
  if (!isHtml) return `URL: ${url.href}\n\n${text}`;

  const { mainText } = await import('./main-text.ts');
  const { title, content } = await mainText(text, url);
  return `URL: ${url.href}\n${title ? `Title: ${title}\n` : ''}\n${content.trim() || '[The page has no text without its scripts.]'}`;
}
