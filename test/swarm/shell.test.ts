// The daemon's side of a swarm with no parent model.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../shared/client/connect.ts';
import { ENTRIES } from '../../shared/node/package.ts';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';

const names = (count) => Array.from({ length: count }, (_, index) => `m${index}`);
const NO_CREDIT = { status: 403, body: { error: { code: 'insufficient_quota', message: 'Your balance is used up.' } } };

async function createSwarmWorld(script, options) {
  const world = await createConnectedWorld(script, options);
  const caller = { cwd: world.cwd, env: world.env };
  return {
    ...world,
    swarm: async (items, options) =>
      (await world.request('swarm', { caller, template: '<<{{item}}>>', items, options: { mode: 'yolo', ...options } }))
        .id,
    resume: (id, options) => world.request('resume', { caller, id, options }),
    async members(id) {
      const all = [];
      for (let page = { more: true, cursor: 0 }; page.more; all.push(...page.records)) {
        page = await world.request('members', { id, cursor: page.cursor, wait: true });
      }
      return all.toSorted((a, b) => a.index - b.index);
    },
  };
}

test('an empty wallet fails the rest at once, and resume pays only for what did not complete', async () => {
  let credit = 10;
  const world = await createSwarmWorld(({ name }) => (credit-- > 0 ? `done ${name}` : NO_CREDIT));
  const id = await world.swarm(names(60));
  const first = await world.members(id);
  const completed = first.filter(({ status }) => status === 'completed');
  expect(first.filter(({ reason }) => reason === 'quota')).toHaveLength(60 - completed.length);
  expect(first.at(-1)).toMatchObject({ id: null, item: 'm59', error: expect.stringContaining('balance') });

  credit = Infinity;
  await world.resume(id);
  expect((await world.members(id)).map(({ result }) => result)).toEqual(names(60).map((name) => `done ${name}`));
  for (const { item } of completed) expect(world.model.from(item)).toHaveLength(1);
  expect(await world.request('show', { id })).toMatchObject({
    status: 'completed',
    members: { completed: 60, running: 0 },
  });
});

test('queued members are no agents yet, and pause, kill and rm take the whole swarm', async () => {
  const world = await createSwarmWorld(() => call('Bash', { command: world.sleep.command }));
  const id = await world.swarm(names(50_000), { concurrency: 3 });
  await until(() => world.sleep.pids().length === 3);
  await world.request('pause', { id });
  expect((await world.records()).map(({ activity }) => activity)).toEqual(['paused', 'paused', 'paused']);

  await world.request('kill', { ids: [id] });
  expect(world.sleep.pids()).toEqual([]);
  expect(await world.request('show', { id })).toMatchObject({ reason: 'user', members: { total: 50_000, killed: 3 } });
  expect((await world.request('remove', { ids: [id] })).removed).toHaveLength(4);
  expect(await world.request('list', { all: true })).toMatchObject({ records: [], swarms: [] });
});

test('a daemon that is never idle still lets a swarm grow', async () => {
  const alter = { [ENTRIES.daemon[1]]: (code) => `${code}\n(function spin() { setImmediate(spin); })();` };
  const world = await createSwarmWorld(() => HANG, { alter });
  const id = await world.swarm(names(7));
  await until(() => world.model.requests.length === 7);
  expect((await world.request('show', { id })).members.running).toBe(7);
});

test('a member that a person has finished alone is not run again', async () => {
  const script = ({ name, text }) => (name === 'm1' && !text.includes('stopped') ? HANG : 'done');
  const world = await createSwarmWorld(script, { alter: cuedClock });
  const id = await world.swarm(names(2), { timeoutMs: CUED.ms });
  await until(async () => world.model.from('m1').length && (await world.request('show', { id })).members.completed);
  timeIsUp(world);
  const [, late] = await world.members(id);
  expect(late.reason).toBe('timeout');
  await world.resume(late.id, { timeoutMs: 60_000 });
  await world.request('wait', { id: late.id });
  const paid = world.model.requests.length;
  expect(await world.request('show', { id })).toMatchObject({
    status: 'completed',
    error: null,
    members: { completed: 2, failed: 0 },
  });
  expect(await world.cli('wait', id)).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('2/2 completed') });

  await world.resume(id);
  expect((await world.members(id)).map(({ status }) => status)).toEqual(['completed', 'completed']);
  expect(world.model.requests).toHaveLength(paid);
});

test('a member that fails alone after it had completed counts as failed, and the swarm runs it again', async () => {
  let isRefused = true;
  const world = await createSwarmWorld(({ text }) => (isRefused && text.includes('More.') ? NO_CREDIT : 'done'));
  const id = await world.swarm(names(2));
  const [first] = await world.members(id);
  await world.request('say', { id: first.id, text: 'More.', caller: { cwd: world.cwd, env: world.env } });
  await world.request('wait', { id: first.id });
  const failed = { status: 'failed', error: '1 of 2 members did not complete.', members: { completed: 1, failed: 1 } };
  expect(await world.request('show', { id })).toMatchObject(failed);
  isRefused = false;
  await world.resume(id);
  expect(await world.request('wait', { id })).toMatchObject({
    status: 'completed',
    members: { completed: 2, failed: 0 },
  });
});

test('one budget covers all members, and a wrong key stops a swarm long before its end', async () => {
  const world = await createSwarmWorld(({ name }) =>
    name.startsWith('m') ? 'done' : { status: 401, body: { error: { message: 'Bad key.' } } },
  );
  const spent = await world.request('wait', { id: await world.swarm(names(500), { budgetTokens: 1000 }) });
  expect(spent).toMatchObject({ reason: 'budget', treeUsage: { input: 1000 } });

  const refused = await world.request('wait', { id: await world.swarm(names(500).map((name) => `x${name}`)) });
  expect(refused).toMatchObject({ reason: 'model_error', error: expect.stringContaining('No member got a reply') });
  expect(refused.members.failed).toBeLessThan(100);
});

test('with a schema a result is JSON that fits it, after at most one repair', async () => {
  const schema = {
    type: 'object',
    required: ['n'],
    properties: { n: { type: 'integer' } },
    additionalProperties: false,
  };
  const answers = {
    fenced: ['Here:\n```json\n{"n": 1}\n```'],
    repaired: ['{"n":"two"}', '{"n":2}'],
    hopeless: ['three', '{"m":3}', '{"n":3}'],
  };
  const world = await createSwarmWorld(({ name, step }) => answers[name][step]);
  expect(await world.members(await world.swarm(Object.keys(answers), { schema }))).toMatchObject([
    { result: '{"n": 1}', data: { n: 1 }, steps: 1 },
    { result: '{"n":2}', data: { n: 2 }, steps: 2 },
    { reason: 'invalid_result', error: expect.stringContaining("required property 'n'"), steps: 2 },
  ]);
  expect(world.model.from('fenced')[0].text).toContain(JSON.stringify(schema));
  expect(world.model.from('repaired')[1].last).toContain('/n must be integer');
});

test('a reader keeps its place across runs, and members that are removed, damaged or unasked are told truly', async () => {
  let isBroken = true;
  const world = await createSwarmWorld(({ name }) =>
    isBroken && name < 'm3' ? { status: 400, body: { error: { message: 'No.' } } } : `done ${name}`,
  );
  const id = await world.swarm(names(5), { concurrency: 1 });
  await world.request('wait', { id });
  const { records, cursor } = await world.request('members', { id });
  await world.request('remove', { ids: [records[0].id, records[3].id] });
  await world.cli('stop');
  const wireOf = (index) => join(records[index].dir, 'wire.jsonl');
  writeFileSync(wireOf(1), 'damaged\n{}\n');
  // As a crash leaves it between its creation and its first turn.
  writeFileSync(wireOf(2), `${readFileSync(wireOf(2), 'utf8').split('\n')[0]}\n`);

  isBroken = false;
  const { stdout } = await world.cli('resume', id, '--json');
  expect(stdout.split('\n').map((line) => JSON.parse(line))).toMatchObject([
    { index: 3, id: null, status: 'completed', error: expect.stringContaining('removed') },
    { index: 4, result: 'done m4' },
    { index: 0, result: 'done m0' },
    { index: 1, status: 'failed', error: expect.stringContaining('damaged line') },
    { index: 2, result: 'done m2' },
  ]);
  const client = await connect(world.env);
  expect((await client.request('members', { id, cursor })).records.map(({ index }) => index)).toEqual([0, 1, 2]);

  const huge = { template: '{{item}}'.repeat(1000), items: ['a', 'x'.repeat(1_000_000)] };
  const caller = { cwd: world.cwd, env: world.env };
  await expect(client.request('swarm', { caller, ...huge })).rejects.toThrow('Item 2 makes a prompt of over');
  client.close();
  world.write('items.txt', huge.items.join('\n'));
  expect(await world.cli('swarm', '--template', huge.template, '--items', 'items.txt', '--dry-run')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('Line 2 makes a prompt of over'),
  });
});

test('members that always fail do not keep the others from their turn in every run', async () => {
  let isRefused = () => true;
  const world = await createSwarmWorld(({ name }) =>
    isRefused(name) ? { status: 400, body: { error: { message: 'No.' } } } : 'done',
  );
  const id = await world.swarm(names(34), { concurrency: 1 });
  const again = () => world.resume(id).then(() => world.request('wait', { id }));
  await world.request('wait', { id });
  await again();
  isRefused = (name) => name !== 'm33';
  expect((await again()).members.completed).toBe(1);
});
