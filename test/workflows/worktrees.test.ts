import { expect, test } from 'vitest';
import { createWorkflowWorld } from './world.ts';

const APART =
  "const apart = (command, more) => agent('$ ' + command, { isolation: 'worktree', details: true, ...more });";
const landed = (world) => world.git('log', '--format=', '--name-only').split('\n').filter(Boolean).toSorted();

test("later steps work in an agent's worktree, and merge lands what is not discarded, once", async () => {
  const world = await createWorkflowWorld();
  const record = await world.flow(
    `${APART}
     const [a, b, c] = await parallel(['a', 'b', 'c'].map((name) => () => apart('echo ' + name + ' > ' + name)));
     const seen = await agent('$ cat a; echo guest > guest', { in: a });
     const { stdout } = await sh('ls', { in: a });
     await agent('$ echo more >> b', { resume: b });
     await discard(c);
     const patch = await diff(b);
     return { seen, stdout, patch, files: b.files, merged: await merge({ verify: 'test ! -e c' }) };`,
  );
  expect(record.data).toMatchObject({
    seen: 'a',
    stdout: 'a\nguest\nnotes.txt\n',
    patch: expect.stringContaining('+b\n+more\n'),
    files: ['b'],
    merged: { ok: true, left: [], landed: [{}, {}] },
  });
  expect(landed(world)).toEqual(['a', 'b', 'guest', 'notes.txt']);
  expect((await world.resume(record.id)).data).toEqual(record.data);
  const members = (await world.records()).filter(({ kind }) => kind === 'agent');
  expect(members.filter(({ usage, treeUsage }) => usage.input !== treeUsage.input)).toEqual([]);

  expect((await world.merge(record.id)).merged).toEqual([]);
  await world.undo(record.id);
  expect([landed(world), world.git('status', '--porcelain')]).toEqual([['notes.txt'], '']);
  await world.request('remove', { ids: [record.id], force: true });
  expect(await world.records()).toEqual([]);
});

test('an agent is sent back until its check passes, and what fails the queue is left with a reason', async () => {
  const world = await createWorkflowWorld();
  const { data } = await world.flow(
    `${APART}
     const good = await apart('echo x >> good', { verify: 'test $(wc -l < good) = 2' });
     const hopeless = await apart('touch hopeless', { verify: 'false', verifyTries: 1 });
     const bad = await apart('touch bad');
     return { hopeless, merged: await merge([good, hopeless, bad], { verify: 'test ! -e bad' }) };`,
  );
  expect(data.hopeless).toMatchObject({ ok: false, result: null, error: expect.stringContaining('check') });
  expect(data.merged.left.map(({ reason }) => reason)).toEqual([
    expect.stringContaining('check fails'),
    expect.stringContaining('failed'),
  ]);
  expect([landed(world), world.read('good')]).toEqual([['good', 'notes.txt'], 'x\nx\n']);
});

test('diff and merge of a run leave out the agents that its edited script no longer asks for', async () => {
  const world = await createWorkflowWorld();
  const { id } = await world.flow(`${APART} await apart('echo ' + args + ' > file')`, { args: 'old' });
  await world.resume(id, { args: 'new' });
  expect(await world.diff(id)).toEqual(['+new']);
  await world.resume(id, { args: 'old' });
  await world.merge(id);
  expect([world.read('file'), world.asked().length]).toEqual(['old\n', 4]);
});

test('a run in a worktree keeps all of its stages there until it is merged', async () => {
  const world = await createWorkflowWorld();
  const { id, data } = await world.flow(
    `${APART}
     await agent('$ echo one > one');
     await merge(await apart('cp one two'));
     return (await sh('cat two; touch three')).stdout`,
    { worktree: true },
  );
  expect([data, world.git('status', '--porcelain'), landed(world)]).toEqual(['one\n', '', ['notes.txt']]);
  expect((await world.merge(id)).files).toEqual(['one', 'three', 'two']);
});

test("a merge obeys the run's rules and mode", async () => {
  const world = await createWorkflowWorld();
  const script = `${APART} return merge(await apart('touch file'), { verify: 'touch ran' })`;
  const { id, error } = await world.flow(script, { deny: ['Bash(git commit *)'] });
  expect(error).toMatch(/may not commit/);
  expect((await world.resume(id, { deny: ['Bash(touch ran)'] })).error).toMatch(/touch ran/);

  const resumed = await world.reopen(id, { deny: [], mode: 'manual', allow: ['Bash(touch ran)'] });
  const request = await world.question();
  expect([request.summary, landed(world)]).toEqual(['Land the changes of 1 agent', ['notes.txt']]);
  await world.request('decide', { id: request.id, decision: { verdict: 'approved' } });
  expect([(await world.wait(resumed)).data.ok, landed(world)]).toEqual([true, ['file', 'notes.txt']]);
});

test('a diff shows no secret', async () => {
  const world = await createWorkflowWorld();
  world.write('.env', 'SERVICE_TOKEN=madeup-4f9c2b7e81d3a6\n');
  const { data } = await world.flow(`${APART} return diff(await apart('cp .env copy.txt'))`);
  expect(data).toMatch(/\+SERVICE_TOKEN=\[masked:/);
});
