import { MIMEType } from 'node:util';
import { TextDecoder } from '@exodus/bytes/encoding.js';
import sniffEncoding from 'html-encoding-sniffer';
import type { Page } from './download.ts';

const HTML = /^(text\/html|application\/xhtml\+xml)$/;
const TEXT = /^text\/|[/+](json|xml|javascript|yaml|toml|x-ndjson|x-sh)$/;

export async function textOf({ url, contentType, bytes }: Page): Promise<string> {
  const { essence, params } = new MIMEType(contentType.split(',')[0] || 'text/html');
  if (!TEXT.test(essence))
    throw new Error(`${url.href} is ${essence}, and only text and web pages can be read. Try another source.`);
  const encoding = sniffEncoding(bytes, {
    transportLayerEncodingLabel: params.get('charset') ?? undefined,
    defaultEncoding: 'UTF-8',
  });
  const text = new TextDecoder(encoding).decode(bytes);
  if (!HTML.test(essence)) return `URL: ${url.href}\n\n${text}`;

  const { mainText } = await import('./main-text.ts');
  const { title, content } = await mainText(text, url);
  return `URL: ${url.href}\n${title ? `Title: ${title}\n` : ''}\n${content.trim() || '[The page has no text without its scripts.]'}`;
}
