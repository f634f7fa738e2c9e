import { expect, test } from 'vitest';
import { createWorkflowWorld, REFUSAL } from './world.ts';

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

test.each([
  ['fails the check of its host', 'echo bad > file'],
  ['edits what is protected', 'echo more >> notes.txt'],
])('a worktree does not land after a guest that %s, until another has put it right', async (_, damage) => {
  const world = await createWorkflowWorld();
  const script = (last) => `${APART}
    const fix = await apart('echo good > file', { verify: 'grep -q good file', protect: ['notes.txt'] });
    const guest = await agent('$ ${damage}', { in: fix, details: true });
    await agent('look', { in: fix, agentType: 'explore' });
    ${last}`;
  const first = await world.flow(script('return [guest.ok, await merge(), await merge(fix)]'), { verifyTries: 1 });
  expect(first.data).toMatchObject([false, { landed: [] }, { ok: false, landed: [], left: [{}] }]);
  expect((await world.merge(first.id)).merged).toEqual([]);

  const repair = "await agent('$ echo good again > file; git checkout -q notes.txt', { in: fix }); return merge()";
  expect((await world.resume(first.id, { script: script(repair) })).data.ok).toBe(true);
  expect([world.read('file'), landed(world)]).toEqual(['good again\n', ['file', 'notes.txt']]);
});

test('a guest can rescue a failed agent, which a retry then leaves alone', async () => {
  const world = await createWorkflowWorld();
  const { id, data, notes } = await world.flow(
    `${APART}
     const fix = await apart('echo bad > file', { verify: 'grep -q good file', verifyTries: 1 });
     await agent('$ echo good > file', { in: fix });
     return merge()`,
  );
  const asked = world.asked();
  expect([data.ok, notes, world.read('file')]).toEqual([true, [], 'good\n']);
  expect([(await world.resume(id, { retry: true })).data, world.asked()]).toEqual([data, asked]);
});

test('tests, diffs and verdicts on a worktree are renewed once a retry has changed it', async () => {
  const world = await createWorkflowWorld();
  world.replies['$ echo bad > file'] = REFUSAL;
  const { id, data } = await world.flow(
    `${APART}
     const [fix, other] = [await apart('echo good > file'), await apart('touch other')];
     await agent('$ echo bad > file', { resume: fix });
     await agent('$ echo once >> marks', { in: fix });
     await agent('elsewhere', { in: other });
     return [(await sh('cat file', { in: fix })).stdout, await diff(fix), await agent('$ cat file', { in: fix })]`,
  );
  expect(data).toEqual(['good\n', expect.stringContaining('+good'), 'good']);
  delete world.replies['$ echo bad > file'];
  const retried = await world.resume(id, { retry: true });
  expect(retried.data).toEqual(['bad\n', expect.stringMatching(/\+bad\n[^]*\+once\n$/), 'bad']);
  expect(retried.workflow.phases).toMatchObject([{ completed: 8, failed: 0 }]);
  const asked = world.asked();
  expect(asked.filter((prompt) => prompt === 'elsewhere')).toHaveLength(1);
  expect([(await world.resume(id)).data, world.asked()]).toEqual([retried.data, asked]);
});

test('a yes does not cover what a new command has changed', async () => {
  const world = await createWorkflowWorld();
  const script = (added) => `${APART} const fix = await apart('echo good > file'); ${added}; return ask('Land?')`;
  const run = await world.begin(script(''), { onAsk: 'wait' });
  await world.answer(await world.question(), 'yes');
  await world.wait(run);
  await world.reopen(run.id, { script: script("await sh('echo bad > file', { in: fix })") });
  await world.answer(await world.question(), 'no');
  expect((await world.wait(run)).data).toBe('no');
});

test('merge lands nothing by mistake', async () => {
  const world = await createWorkflowWorld();
  const { data } = await world.flow(
    `${APART}
     const fix = await apart('touch file');
     const missed = [await merge(undefined), await merge(undefined, { verify: 'true' })];
     const wrong = await (async () => merge({ approved: true }))().catch((error) => error.message);
     await discard(await agent('look', { in: fix, details: true }));
     return [...missed, await merge(), wrong]`,
  );
  expect(data).toMatchObject([
    { landed: [] },
    { landed: [] },
    { landed: [] },
    expect.stringContaining('details: true'),
  ]);
  expect(landed(world)).toEqual(['notes.txt']);
});

test('a resume says so if its merge has been undone', async () => {
  const world = await createWorkflowWorld();
  const { id, data } = await world.flow(`${APART} return merge(await apart('touch file'))`);
  await world.undo(data.id);
  expect((await world.resume(id)).notes).toEqual([expect.stringContaining(`agentd redo ${data.id}`)]);
});
