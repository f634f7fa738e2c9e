import { expect, onTestFinished, test, vi } from 'vitest';
import { download } from '../../worker/fetch/download.ts';
import { textOf } from '../../worker/fetch/page-text.ts';
import { freePort, serve } from '../support/serve.ts';
import { serveSocks } from '../support/socks.ts';

const read = (contentType, body) =>
  textOf({ url: new URL('http://page.test/'), contentType, bytes: Buffer.from(body) });
const get = (host, path) => download(`http://${host}${path}`, { allowPrivate: [host], mayChangeHost: false });

test.each([
  ['', 'if a<b:\n  pass', 'if a<b:\n  pass'],
  ['text', 'hello', 'hello'],
  ['application/octet-stream', '# Read me', '# Read me'],
  ['video/mp2t', 'const a = 1;', 'const a = 1;'],
  ['text/plain', '<meta charset="windows-1252"> café', 'café'],
  ['text/html', 'just <b>words</b>', 'just **words**'],
  ['', '<!DOCTYPE html><title>Short</title><p>No <b>body</b> tag', 'No **body** tag'],
  ['text/html', '<html lang="en"><head><title>Short</title></head><p>No <b>body</b> tag</html>', 'No **body** tag'],
])('a page of type "%s" that holds %j is read', async (type, body, text) => {
  expect(await read(type, body)).toContain(text);
});

test('binary content with no type is refused', async () => {
  await expect(read('', [1, 0, 2])).rejects.toThrow('only text and web pages');
});

test('a redirect in UTF-8 is followed, and a damaged body is named', async () => {
  vi.stubEnv('no_proxy', '*');
  onTestFinished(() => void vi.unstubAllEnvs());
  const host = await serve(({ url }, response) => {
    if (url === '/moved') response.writeHead(302, { location: Buffer.from('/café').toString('latin1') });
    if (url === '/damaged') response.writeHead(200, { 'content-encoding': 'gzip' });
    response.end(url);
  });
  expect((await get(host, '/moved')).bytes.toString()).toBe('/caf%C3%A9');
  await expect(get(host, '/damaged')).rejects.toThrow('broke off or is damaged');
});

test('a proxy needs no scheme and no tunnel for HTTP, and is suspected when it is dead', async () => {
  const host = await serve((_request, response) => response.end('direct'));
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('no_proxy', '');
  vi.stubEnv('http_proxy', await serve(({ url }, response) => response.end(`proxied ${url}`)));
  expect((await get(host, '/a')).bytes.toString()).toBe(`proxied http://${host}/a`);
  vi.stubEnv('http_proxy', `127.0.0.1:${await freePort()}`);
  await expect(get(host, '/a')).rejects.toThrow(/ECONNREFUSED.*HTTP_PROXY/);
});

test('ALL_PROXY stands in for the others, and may name a SOCKS proxy', async () => {
  const host = await serve((_request, response) => response.end('direct'));
  const other = await serve((_request, response) => response.end('proxied'));
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['no_proxy', 'NO_PROXY', 'http_proxy', 'HTTP_PROXY']) vi.stubEnv(name, '');
  vi.stubEnv('all_proxy', (await serveSocks(other.split(':')[1])).url);
  expect((await get(host, '/a')).bytes.toString()).toBe('proxied');
  vi.stubEnv('all_proxy', 'socks4://127.0.0.1:1');
  await expect(get(host, '/a')).rejects.toThrow('ALL_PROXY is no address');
});
