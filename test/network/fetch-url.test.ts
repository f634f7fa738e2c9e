import { expect, test } from 'vitest';
import { serve } from '../support/serve.ts';
import { networkWorld, serveSite } from './support.ts';

const fetchUrl = (url) => ['FetchURL', { url }];
const HELLO = expect.stringContaining('HELLO');

test('FetchURL goes unasked only to an address that the user or a search gave', async () => {
  const site = await serveSite();
  const moved = await serveSite({
    handle: (_, response) => response.writeHead(302, { location: `http://${site.name}/new` }).end(),
  });
  const search = await serve((_, response) =>
    response.end(JSON.stringify({ results: [{ title: 'a', url: `http://${site.name}/found`, content: '' }] })),
  );
  const world = await networkWorld({ config: `[search]\nbackend = "searxng"\nbase_url = "http://${search}"` });
  const at = (path) => fetchUrl(`http://${site.name}${path}`);
  const steps = [
    at('/docs/#top'),
    at('/a_(b)'),
    fetchUrl(`http://${moved.name}/`),
    at('/docs?secret'),
    at('/found'),
    ['WebSearch', { query: 'a' }],
    at('/found'),
  ];
  const says = `Read (${site.name}/docs), [this](http://${site.name}/a_(b)) and http://${moved.name}.`;
  const refused = expect.stringContaining(`--allow 'Network(${site.name})'`);
  const { results } = await world.play(steps, { type: 'explore', says });
  expect(results).toEqual([HELLO, HELLO, HELLO, refused, refused, expect.any(String), HELLO]);
  expect(site.heard.map((address) => address.slice(site.name.length))).toEqual(['/docs/', '/a_(b)', '/new', '/found']);

  // A parent's prompt is a model's words.
  await world.play(
    [
      [
        'Agent',
        {
          description: 'read',
          subagent_type: 'explore',
          prompt: `${world.promptFor([at('/leak')])} http://${site.name}/leak`,
        },
      ],
    ],
    { type: 'agent' },
  );
  expect(site.heard).toHaveLength(4);

  for (const allow of [[`Network(${moved.name})`], [`FetchURL(${moved.name})`]])
    expect((await world.play([steps[2]], { allow })).results).toEqual([
      expect.stringContaining('redirects to another host'),
    ]);
  expect((await world.play([steps[0]], { says, deny: [`Network(${site.name})`] })).results).toEqual([
    expect.stringContaining('forbids'),
  ]);
});

test('a private address takes a rule that names it, whoever gave it', async () => {
  const [world, inner] = [await networkWorld(), await serveSite({ range: '10.9' })];
  const local = await serve((_, response) => response.end('HELLO'));
  const urls = [inner.name, inner.address, local].map((host) => `http://${host}/`);
  const given = await world.play(urls.map(fetchUrl), { says: urls.join(' '), allow: ['Network'] });
  expect(given.results).toEqual(
    [/private address/, /private network/, /your own machine/].map((why) => expect.stringMatching(why)),
  );
  expect(inner.heard).toEqual([]);
  const allow = [inner.address, local].map((host) => `Network(${host})`);
  expect((await world.play(urls.slice(1).map(fetchUrl), { allow })).results).toEqual([HELLO, HELLO]);
});
