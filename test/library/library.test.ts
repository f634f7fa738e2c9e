import { expect, onTestFinished, test } from 'vitest';
import { AgentdError, connect } from '../../dist/library.js';
import { call, calls, HANG, report } from '../support/model-server.ts';
import { createWorld, delegate, relay, until } from '../support/world.ts';

async function open({ cwd, env }, tools) {
  const agentd = await connect({ cwd, env, tools });
  onTestFinished(() => agentd.close());
  return agentd;
}

async function collect(iterable) {
  const all = [];
  for await (const each of iterable) all.push(each);
  return all;
}

const finish = async (agentd, prompt, options) => agentd.wait((await agentd.run(prompt, options)).id);

test('signals, iterators and mistakes', async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const world = await createWorld((request) => {
    if (request.name === 'parent') return relay(request, delegate('child'));
    if (request.name === 'child') return released.then(() => report('Found.'));
    return request.name === 'sleeper' ? call('Bash', { command: world.sleep.command }) : HANG;
  });
  const agentd = await open(world);

  const parent = await agentd.run('<<parent>>');
  const streamed = [];
  for await (const { agentId, event } of agentd.watch(parent.id)) {
    release();
    if (event.type === 'delta' && agentId !== parent.id) streamed.push(event.text);
  }
  expect(streamed.join('')).toBe(report('Found.'));
  const seqs = (await collect(agentd.events(parent.id))).map(({ seq }) => seq);
  expect(seqs).toEqual(seqs.map((_, place) => place + 1));
  expect(await collect(agentd.requests(parent.id))).toEqual([]);
  expect(await agentd.answer('r00000000', { verdict: 'approved' })).toBe(false);

  const killing = new AbortController();
  const { id } = await agentd.run('<<sleeper>>', { mode: 'yolo', signal: killing.signal });
  await until(() => world.sleep.pids().length);
  const briefly = () => ({ signal: AbortSignal.timeout(50) });
  await expect(agentd.wait(id, briefly())).rejects.toMatchObject({ name: 'TimeoutError' });
  for (const method of ['events', 'watch', 'requests'])
    await expect(collect(agentd[method](id, briefly()))).rejects.toMatchObject({ name: 'TimeoutError' });
  expect((await agentd.show(id)).status).toBe('running_foreground');

  for (const method of ['events', 'watch', 'requests', 'members'])
    await expect(collect(agentd[method]('wizard'))).rejects.toMatchObject({ code: 'unknown' });
  await expect(agentd.run('go', { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' });
  await expect(agentd.run('go', { denny: [] })).rejects.toThrow(/no option "denny"/);
  await expect(agentd.run('go', { budgetTokens: '2M', budgetCost: '$5' })).rejects.toThrow(/No price is known/);
  await expect(agentd.run('go', { budgetCost: 0 })).rejects.toThrow(/budgetCost must be an amount above 0/);
  await expect(agentd.run('go', { schema: { type: 'word' } })).rejects.toThrow(/no valid JSON Schema/);
  await expect(agentd.swarm('{{item}}', 'abc')).rejects.toBeInstanceOf(AgentdError);
  await expect(open(world, [{ name: 'a b', description: 'x', run() {} }])).rejects.toThrow(/name: must be/);

  const orphaned = collect(agentd.events((await agentd.run('<<hanging>>')).id)).catch((error) => error.code);
  killing.abort();
  await agentd.close();
  expect([world.sleep.pids(), await orphaned]).toEqual([[], 'unavailable']);
  expect((await world.json('ps')).map(({ description }) => description)).toEqual(['<<hanging>>']);
});

test("a program's tools: inherited, judged, cancelled and outlived", async () => {
  const world = await createWorld((request) => {
    const { name, step, results } = request;
    if (name === 'parent') return relay(request, delegate('look', { subagent_type: 'explore' }));
    if (name === 'odd')
      return relay(request, ['program__look', { n: 'x' }], ['program__look', { n: -1 }], ['program__look', { n: 1e5 }]);
    if (name === 'stall' && step < 2) return call('program__stall', {});
    if (name === 'stall') return 'Done.';
    return step ? report(results.join('|')) : calls(['program__look', { n: 3 }], ['program__deploy', {}]);
  });
  const [deployers, stalls] = [[], []];
  const tools = [
    {
      name: 'look',
      description: 'Looks.',
      parameters: { type: 'object', properties: { n: { type: 'integer' } } },
      effect: 'none',
      run: ({ n }) => 'z'.repeat(n),
    },
    { name: 'deploy', description: 'Deploys.', run: (_, { agentId }) => void deployers.push(agentId) },
    {
      name: 'stall',
      description: 'Stalls.',
      effect: 'none',
      run: (_, { signal }) => new Promise(() => stalls.push(signal)),
    },
  ];
  const agentd = await open(world, tools);

  expect((await finish(agentd, '<<parent>>', { mode: 'yolo' })).result).toMatch(/zzz\|You have no tool named/);
  expect((await finish(agentd, '<<coder>>', { mode: 'auto' })).result).toMatch(/zzz\|This needs approval/);
  expect((await finish(agentd, '<<coder>>', { deny: ['program__look'] })).result).toMatch(/^The user's rule/);
  expect(deployers).toEqual([]);
  const swarm = await agentd.swarm('<<{{item}}>>', new Set(['a', 'b']), { allow: ['program__deploy'] });
  const members = await collect(agentd.members(swarm.id));
  expect(new Set(deployers)).toEqual(new Set(members.map(({ id }) => id)));
  expect(deployers).toHaveLength(2);
  await finish(agentd, '<<odd>>');
  expect(world.model.from('odd')[1].results).toEqual([
    expect.stringContaining('/n must be integer'),
    expect.stringContaining('Invalid count'),
    expect.stringContaining('characters left out; the whole text is in'),
  ]);

  const killed = await agentd.run('<<stall>>');
  await until(() => stalls[0]);
  await agentd.kill(killed.id);
  await until(() => stalls[0].aborted);

  const left = await agentd.run('<<stall>>');
  await until(() => stalls[1]);
  await agentd.close();
  const other = await open(world);
  expect([(await other.wait(left.id)).result, stalls[1].aborted]).toEqual(['Done.', true]);
  expect(world.model.from('stall').at(-1).results).toEqual([
    expect.stringMatching(/has gone.*all, part or none/),
    expect.stringMatching(/has gone.*not run/),
  ]);
  await other.wait((await other.resume(left.id, 'More.')).id);
  expect(world.model.from('stall').at(-1).tools).not.toHaveProperty('program__stall');
});

test("a program sees an agent's changes, takes them back and brings them back", async () => {
  const world = await createWorld(({ step }) => (step ? 'Done.' : call('Bash', { command: 'echo new > notes.txt' })));
  const agentd = await open(world);
  const { id } = await finish(agentd, 'go', { mode: 'yolo' });
  const { patch, files } = await agentd.diff(id, { turn: 1 });
  expect([patch.toString(), files]).toEqual([
    expect.stringContaining('\n+new\n'),
    [{ path: 'notes.txt', added: 1, removed: 3 }],
  ]);
  expect(await agentd.undo(id)).toMatchObject({ isApplied: true, files: [world.path('notes.txt')] });
  expect(world.git('status', '--short')).toBe('');
  await agentd.redo(id);
  expect(world.read('notes.txt')).toBe('new\n');
});
