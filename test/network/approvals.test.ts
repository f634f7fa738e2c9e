import { chmodSync, existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../support/world.ts';
import { curl, networkWorld, serveSite } from './support.ts';

test('one answer covers a swarm, also when the member that asked is killed', async () => {
  const [world, site] = [await networkWorld(), await serveSite()];
  const template = `${world.promptFor([curl(`https://${site.name}/`), curl(`http://${site.name}/`)])} {{item}}`;
  const caller = { cwd: world.cwd, env: world.env };
  const { id } = await world.request('swarm', { caller, template, items: ['a', 'b', 'c'], options: { type: 'coder' } });
  const first = await world.asked();
  expect(first).toMatchObject({
    tool: 'Network',
    summary: `Connect to ${site.name}:443`,
    rules: [`Network(${site.name})`],
    detail: expect.stringContaining('curl'),
  });
  const started = async () => (await world.events(id)).filter(({ type }) => type === 'member.started');
  const members = async () => Promise.all((await started()).map(({ id }) => world.request('show', { id })));
  await until(async () => (await members()).filter(({ activity }) => activity === 'approval').length === 3);
  expect((await world.request('approvals', {})).requests).toHaveLength(1);

  await world.request('kill', { ids: [first.agentId] });
  await world.decide(await world.asked(), { verdict: 'approved' });
  expect(await world.request('wait', { id })).toMatchObject({
    members: { completed: 2 },
    hosts: { contacted: [`${site.name}:443`, `${site.name}:80`] },
  });
  expect(site.heard).toHaveLength(4);
  // The answer was for that run alone.
  expect((await world.play([curl(`https://${site.name}/`)])).record.hosts.contacted).toEqual([]);
});

test('a denial is not asked again, and the model hears its reason', async () => {
  const [world, site] = [await networkWorld(), await serveSite()];
  const run = await world.begin([curl(`https://${site.name}/`), curl(`https://${site.name}/again`)]);
  await world.decide(await world.asked(), { verdict: 'denied', reason: 'use the copy in vendor' });
  expect((await run.ended()).results).toEqual(Array(2).fill(expect.stringContaining('use the copy in vendor')));
  expect(site.heard).toEqual([]);
});

test('an agent whose command gave up waits for the answer, which can be saved for good', async () => {
  const [world, site] = [await networkWorld(), await serveSite()];
  const impatient = `curl -sk https://${site.name}/ >/dev/null & until [ -e asked ]; do sleep 0.02; done; kill $!`;
  const run = await world.begin([impatient, curl(`https://${site.name}/`)]);
  const request = await world.asked();
  world.write('asked', '');
  await until(async () => (await world.events(run.id)).some(({ type }) => type === 'message.tool'));
  expect(world.model.requests).toHaveLength(1);
  expect((await world.cli('approve', request.id, '--save')).stderr).toContain(
    `Allowed for good: Network(${site.name})`,
  );
  const { results, text } = await run.ended();
  expect([results[1], text]).toEqual(['HELLO', expect.stringContaining('is allowed now')]);
  expect((await world.play([curl(`https://${site.name}/`)])).results).toEqual(['HELLO']);
});

test('a port that a program without a proxy found closed is asked about, and is open the next time', async () => {
  const [world, site] = [await networkWorld(), await serveSite()];
  const script = `net.connect(5432, "${site.name}").on("data", (text) => process.stdout.write(text, process.exit))`;
  const run = await world.begin(Array(2).fill(`node -e '${script}'`));
  const request = await world.asked();
  expect([request.rules, site.heard]).toEqual([[`Network(${site.name}:5432)`], []]);
  await world.decide(request, { verdict: 'approved' });
  const { results, text } = await run.ended();
  expect([results[1], text]).toEqual(['READY ', expect.stringContaining('run that again')]);
});

test("a command's timeout stands still while agentd decides, and until the answer, also after a pause", async () => {
  const [world, site] = [await networkWorld(), await serveSite()];
  // A package manager that takes longer than the timeout to name its registries.
  world.write('../bin/yarn', '#!/bin/sh\nsleep 4.5\n');
  chmodSync(world.path('../bin/yarn'), 0o755);
  world.env.PATH = `${world.path('../bin')}:${world.env.PATH}`;
  const outlast = '(until [ -e go ]; do sleep 0.02; done; sleep 4.5; touch late) &';
  const command = `${outlast} curl -sSk https://${site.name}/`;
  const run = await world.begin([{ command, timeout: 4 }]);
  const request = await world.asked();
  for (const command of ['pause', 'unpause']) await world.cli(command, run.id);
  world.write('go', '');
  await until(() => existsSync(`${world.cwd}/late`));
  await world.decide(request, { verdict: 'approved' });
  expect((await run.ended()).results).toEqual(['HELLO']);
});

test('a rule that is added meanwhile settles the question', async () => {
  const [world, site] = [await networkWorld(), await serveSite()];
  const run = await world.begin([curl(`https://${site.name}/`), ['Write', { path: '.env', content: '' }]]);
  const { id } = await world.asked();
  await world.request('permissions', { id: run.id, allow: ['Network(*.example.org)'] });
  const next = await until(async () => world.asked().then((request) => request.id !== id && request));
  expect(next.tool).toBe('Write');
  await world.decide(next, { verdict: 'denied' });
  expect((await run.ended()).results[0]).toBe('HELLO');
});
