import undici, { type Response } from 'undici';
import { destinationOf } from '../../shared/domain/destination.ts';
import { errnoOf, messageOf } from '../../shared/domain/errors.ts';
import { addressOf } from '../../shared/domain/web-address.ts';
import { addressesOf, isListed, isPublic, pinnedTo } from '../../shared/node/addresses.ts';
import { VERSION } from '../../shared/node/package.ts';
import { proxyIn } from '../../shared/node/proxy.ts';
import type { Reach } from '../../shared/protocol/link.ts';

const MAX_REDIRECTS = 10;
/** After decompression. */
const MAX_BYTES = 10 * 2 ** 20;
const HEADERS = {
  'user-agent': `agentd/${VERSION}`,
  accept: 'text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5',
};

export interface Page {
  url: URL;
  contentType: string;
  bytes: Buffer;
}

/** Follows redirects itself, so that each address is checked. Its errors are worded for the model. */
export async function download(address: string, reach: Reach): Promise<Page> {
  let url = httpUrl(addressOf(address), 'That');
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await get(url, reach);
    const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
    if (!location) {
      if (!response.ok)
        throw new Error(`${url.href} answered with HTTP ${response.status}. Check the address, or try another source.`);
      return { url, contentType: response.headers.get('content-type') ?? '', bytes: await readBody(response) };
    }
    await response.body?.cancel();
    // Headers arrive as Latin-1, and browsers read this one as UTF-8.
    const next = httpUrl(
      URL.parse(Buffer.from(location, 'latin1').toString(), url.href),
      'It redirects to something that',
    );
    if (next.host !== url.host && !reach.mayChangeHost) {
      throw new Error(`It redirects to another host. To go there, call FetchURL with ${next.href}`);
    }
    url = next;
  }
  throw new Error(`It redirects more than ${MAX_REDIRECTS} times. Try another source.`);
}

function httpUrl(url: URL | null, subject: string): URL {
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new Error(`${subject} is no http or https address without a password. Give one that is.`);
}

async function get(url: URL, { allowPrivate }: Reach): Promise<Response> {
  const addresses = await addressesOf(url.hostname);
  if (!addresses.every((address) => isPublic(address) || isListed(destinationOf(url), address, allowPrivate))) {
    throw new Error(
      `${url.host} is a loopback or private address, which is refused. The user can allow it with web.allow_private in config.toml.`,
    );
  }
  const [httpProxy, httpsProxy] = [proxyFor('http'), proxyFor('https')];
  // Proxies commonly refuse a tunnel to any port but 443, so plain HTTP asks for none.
  const dispatcher = new undici.EnvHttpProxyAgent({
    httpProxy,
    httpsProxy,
    proxyTunnel: false,
    connect: { lookup: pinnedTo(addresses) },
  });
  try {
    return await undici.fetch(url, { dispatcher, redirect: 'manual', headers: HEADERS });
  } catch (error) {
    const suspects =
      httpProxy || httpsProxy ? 'the address and the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY' : 'the address';
    throw new Error(`${url.host} cannot be reached (${rootCause(error)}). Check ${suspects}, or try another source.`);
  }
}

function proxyFor(scheme: 'http' | 'https'): string {
  const proxy = proxyIn(process.env, scheme);
  if (!proxy || /^(https?|socks5?):$/.test(URL.parse(proxy)?.protocol ?? '')) return proxy;
  throw new Error(
    `${scheme.toUpperCase()}_PROXY or ALL_PROXY is no address of an HTTP or SOCKS5 proxy. Go on without the page, and tell the user.`,
  );
}

function rootCause(error: unknown): string {
  const { cause } = error as Error;
  return cause ? rootCause(cause) : messageOf(error) || `${errnoOf(error)}`;
}

async function readBody({ body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of body ?? []) {
      if ((size += chunk.length) > MAX_BYTES) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new Error(`The page broke off or is damaged (${rootCause(error)}). Try again, or try another source.`);
  }
  if (size > MAX_BYTES) throw new Error(`It is larger than ${MAX_BYTES / 2 ** 20} MiB. Try a smaller page.`);
  return Buffer.concat(chunks);
}
