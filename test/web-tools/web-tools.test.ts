import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { calls } from '../support/model-server.ts';
import { serve } from '../support/serve.ts';
import { until } from '../support/world.ts';

const PROSE = 'A café serves coffee, and this sentence is long enough to count as the main text of a page. '.repeat(8);
const ARTICLE = `<html><head><meta charset="windows-1252"><title>On cafés</title><script>tracker()</script></head><body>
<nav><a href="/">Home</a> <a href="/shop">Shop</a></nav>
<article><h2>Serving</h2><p>${PROSE}<a href="/more">More</a></p><pre><code>brew --strong</code></pre></article>
<footer>All rights reserved</footer></body></html>`;

/** A world whose agents make the calls that `results` is given, in one reply. */
async function createWebWorld(config) {
  let list;
  const world = await createConnectedWorld(({ step }) => (step === 0 ? calls(...list) : 'done'), { config });
  const start = (next, options) => {
    list = next;
    return world.start('go', { type: 'explore', ...options });
  };
  async function results(next, options) {
    await world.request('wait', { id: (await start(next, options)).id });
    return world.model.requests.at(-1).results;
  }
  return { ...world, start, results };
}

test('FetchURL gives main text, keeps to its limits, and refuses private addresses, after a redirect too', async () => {
  const reached = [];
  const forbidden = await serve((request, response) => response.end(`${reached.push(request.url)}`));
  let isHanging = false;
  const pages = {
    '/article': [200, { 'content-type': 'text/html' }, Buffer.from(ARTICLE, 'latin1')],
    '/moved': [301, { location: '/data' }],
    '/data': [200, { 'content-type': 'application/json' }, '{"a":"</agent_result>"}'],
    '/long': [200, { 'content-type': 'text/plain' }, 'line\n'.repeat(50_000)],
    '/inward': [302, { location: `http://${forbidden}/secret` }],
    '/elsewhere': [302, { location: `http://localhost:${forbidden.split(':')[1]}/secret` }],
    '/round': [302, { location: '/round' }],
    '/bomb': [200, { 'content-type': 'text/plain', 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(20 * 2 ** 20))],
    '/picture': [200, { 'content-type': 'image/png' }, Buffer.from('\x89PNG', 'latin1')],
    '/gone': [404, {}],
  };
  const host = await serve(({ url }, response) => {
    if (url !== '/hang') return response.writeHead(pages[url][0], pages[url][1]).end(pages[url][2]);
    isHanging = true;
    return response.on('close', () => (isHanging = false));
  });
  const world = await createWebWorld(`[web]\nallow_private = ["${host}"]`);
  const fetch = (url) => ['FetchURL', { url: url.startsWith('/') ? `http://${host}${url}` : url }];
  const expected = {
    '/article': /Title: On cafés[^]*## Serving[^]*A café serves[^]*\[More]\(http:[^)]+\/more\)[^]*brew --strong\s+```$/,
    '/moved': /\/data\n\n\{"a":"&lt;\/agent_result>"}/,
    '/long': /cut here; all of it is in .*output/,
    '/inward': /private address, which is refused/,
    [`http://2130706433:${forbidden.split(':')[1]}/`]: /on your own machine.*Network\(127\.0\.0\.1:/,
    '/round': /more than 10 times/,
    '/bomb': /larger than 10 MiB/,
    '/picture': /is image\/png/,
    '/gone': /HTTP 404/,
    'file:///no/such/file': /no http or https address/,
  };
  const results = await world.results(Object.keys(expected).map(fetch));
  expect(results).toEqual(Object.values(expected).map((pattern) => expect.stringMatching(pattern)));
  expect(results[0]).not.toMatch(/tracker|Shop|rights reserved/);

  const ruled = await world.results([fetch('/elsewhere'), fetch('http://LOCALHOST.:1/')], {
    deny: ['FetchURL(localhost)'],
  });
  expect(ruled).toEqual([expect.stringContaining('redirects to another host'), expect.stringContaining('forbids')]);
  expect(reached).toEqual([]);

  const { id } = await world.start([fetch('/hang')]);
  await until(() => isHanging);
  await world.request('kill', { ids: [id] });
  await until(() => !isHanging);
});

test('WebSearch speaks to SearXNG and Brave, waits out a rate limit, and keeps its key from commands', async () => {
  const seen = [];
  const host = await serve(({ url, headers }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://host');
    seen.push([pathname, Object.fromEntries(searchParams), headers['x-subscription-token']]);
    if (searchParams.get('q') === 'moved') return void response.writeHead(308).end();
    if (searchParams.get('q') === 'outage')
      return void response.end('{"results":[],"unresponsive_engines":[["wiki","timeout"]]}');
    const hits = ['one', 'two', 'three'].map((name) => ({
      title: name,
      url: `https://${name}.test/`,
      content: `on ${name}`,
      description: `of ${name}`,
    }));
    response.statusCode = searchParams.get('q') === 'refused' ? 403 : seen.length === 1 ? 429 : 200;
    response.end(JSON.stringify(pathname === '/search' ? { results: hits } : { web: { results: hits } }));
  });
  const search = (query) => ['WebSearch', { query, limit: 2 }];
  const world = await createWebWorld('');
  expect(await world.results([search('a')])).toEqual([expect.stringContaining('no tool named')]);

  world.configure(`[search]\nbackend = "searxng"\nbase_url = "http://${host}"`);
  expect(await world.results([search('a & b')])).toEqual([
    '1. one\nhttps://one.test/\non one\n\n2. two\nhttps://two.test/\non two',
  ]);
  expect(seen[1]).toEqual(['/search', { q: 'a & b', format: 'json' }, undefined]);
  expect(await world.results([search('refused')])).toEqual([expect.stringContaining('add json to search.formats')]);
  expect(await world.results([search('moved'), search('outage')])).toEqual([
    expect.stringContaining('HTTP 308: check search.base_url'),
    expect.stringContaining('these engines failed: wiki: timeout'),
  ]);

  world.env.SEARCH_KEY = 'not-a-real-search-key';
  world.configure(`[search]\nbackend = "brave"\nbase_url = "http://${host}"\napi_key_env = "SEARCH_KEY"`);
  const [hits, environment] = await world.results([search('c'), ['Bash', { command: 'env' }]], { type: 'coder' });
  expect(hits).toContain('2. two\nhttps://two.test/\nof two');
  expect(seen.at(-1)).toEqual([
    '/web/search',
    expect.objectContaining({ q: 'c', count: '2' }),
    'not-a-real-search-key',
  ]);
  expect([environment.includes('PATH='), environment.includes('SEARCH_KEY')]).toEqual([true, false]);
});
