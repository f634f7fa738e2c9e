import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createWorkflowWorld, REFUSAL } from './world.ts';

test('equal calls stay distinct, and an edited script pays only for what is new', async () => {
  const world = await createWorkflowWorld();
  let count = 0;
  world.replies.same = () => `number ${++count}`;
  const first = await world.flow("log('hello'); return [await agent('same'), await agent('same'), await agent('a')]");
  const script = `log('hello'); phase('New');
    const [a, added] = await parallel([() => agent('a', { label: 'A', timeout: 9 }), () => agent('added')]);
    return [await agent('same'), await agent('same'), await agent('same'), a, added]`;
  const { data } = await world.resume(first.id, { script });
  expect(data).toEqual(['number 1', 'number 2', 'number 3', 'did a', 'did added']);
  expect((await world.resume(first.id)).data).toEqual(data);
  expect(world.asked()).toEqual(['same', 'same', 'a', 'added', 'same']);
  expect(await world.logOf(first.id)).toHaveLength(1);
});

test('a resume gives results in their first order, so a prompt made of them is not paid for again', async () => {
  const world = await createWorkflowWorld();
  const turns = { a: deferred(), b: deferred() };
  Object.assign(world.replies, {
    a: () => turns.a.promise,
    b: () => turns.b.promise,
    'after c': () => turns.b.resolve(),
    'after b': () => turns.a.resolve(),
  });
  const { id, data } = await world.flow(
    `const seen = [];
     await pipeline(['a', 'b', 'c'], (name) => agent(name), (_, name) => (seen.push(name), agent('after ' + name)));
     return agent(seen.join(''))`,
  );
  expect([data, (await world.resume(id)).data]).toEqual(['did cba', 'did cba']);
  expect(world.asked()).toHaveLength(7);
});

test('after a kill, an agent goes on from its history, also one that was being continued', async () => {
  const world = await createWorkflowWorld();
  world.replies['$ echo once >> marks'] = ({ results }) => (results.length > 0 ? HANG : undefined);
  const { id } = await world.begin(
    `const work = await agent('begin', { details: true });
     return [work.result, await agent('$ echo once >> marks', { resume: work })]`,
  );
  await until(() => world.asked().length === 3);
  await world.kill(id);
  world.replies['$ echo once >> marks'] = 'marked';
  expect((await world.resume(id)).data).toEqual(['did begin', 'marked']);
  expect(world.read('marks')).toBe('once\n');
  expect(world.model.requests.at(-1).messages.filter(({ content }) => content?.includes?.('$ echo'))).toHaveLength(1);
  expect((await world.records()).filter(({ kind }) => kind === 'agent')).toHaveLength(1);
});

test('failed steps stay failed at a resume, and run again with retry', async () => {
  const world = await createWorkflowWorld();
  world.replies.flaky = REFUSAL;
  const { id, data } = await world.flow(
    "return [await agent('fine'), await agent('flaky'), (await sh('test -e fixed')).code]",
  );
  expect(data).toEqual(['did fine', null, 1]);
  delete world.replies.flaky;
  world.write('fixed', '');
  expect((await world.resume(id)).data).toEqual(data);

  const retried = await world.resume(id, { retry: true });
  expect(retried).toMatchObject({ data: ['did fine', 'did flaky', 0], notes: [] });
  expect(retried.workflow.phases).toMatchObject([{ completed: 3, failed: 0 }]);
  expect(world.asked().filter((prompt) => prompt === 'fine')).toHaveLength(1);
});

test('an agent that the user kills gives null, and the run goes on', async () => {
  const world = await createWorkflowWorld();
  world.replies.stuck = HANG;
  const record = await world.begin("return [await agent('stuck'), await agent('next')]");
  await until(() => world.asked().length);
  await world.kill((await world.records()).find(({ kind }) => kind === 'agent').id);
  expect((await world.wait(record)).data).toEqual([null, 'did next']);
});

test('a command that keeps its result after new agents have run is named, and a key renews it', async () => {
  const world = await createWorkflowWorld();
  const script = (key) =>
    `await agent('$ echo ' + args + ' > file'); return (await sh('cat file', { key: ${key} })).stdout`;
  const { id } = await world.flow(script('undefined'), { args: 'old' });
  expect(await world.resume(id, { args: 'new' })).toMatchObject({
    data: 'old\n',
    notes: [expect.stringContaining('kept its earlier result: cat file')],
  });
  expect(await world.resume(id, { script: script('args') })).toMatchObject({ data: 'new\n', notes: [] });
});

test('a script that does not parse leaves the run as it was', async () => {
  const world = await createWorkflowWorld();
  const { id } = await world.flow('return 1');
  await expect(world.reopen(id, { script: 'return (' })).rejects.toThrow(/line 1/);
  expect((await world.resume(id)).data).toBe(1);
  const agent = await world.finish('hello');
  await expect(world.reopen(agent.id, { script: 'return 1' })).rejects.toThrow(/is no workflow/);
});

test('after an undo of the run, only the steps whose changes were taken back run anew', async () => {
  const world = await createWorkflowWorld();
  const { id } = await world.flow(
    `await agent('audit');
     await merge(await agent('$ echo a > landed', { isolation: 'worktree', details: true }));
     await sh('echo b >> direct')`,
  );
  const files = () => ['landed', 'direct'].map((name) => world.exists(name) && world.read(name));
  await world.undo(id);
  await world.request('redo', { id, caller: { cwd: world.cwd, env: world.env } });
  expect((await world.resume(id)).notes).toEqual([]);

  await world.undo(id);
  expect(files()).toEqual([false, false]);
  expect((await world.resume(id)).notes).toEqual([expect.stringContaining('undone were run anew')]);
  expect((await world.resume(id)).notes).toEqual([]);
  expect(files()).toEqual(['a\n', 'b\n']);
  expect(world.asked().filter((prompt) => prompt === 'audit')).toHaveLength(1);
});

test('an edited script that throws at once takes no work out of the run', async () => {
  const world = await createWorkflowWorld();
  const { id } = await world.flow("await agent('$ echo kept > file', { isolation: 'worktree' })");
  expect((await world.resume(id, { script: 'missing()' })).reason).toBe('script');
  expect(await world.diff(id)).toEqual(['+kept']);
});

test('the keys of steps stay as they are, since stored runs are resumed by them', async () => {
  const world = await createWorkflowWorld();
  const { id } = await world.flow(
    `await agent('a', { schema: { type: 'object' }, agentType: 'explore' }); await agent('b'); await agent('b');
     await sh('true'); await ask('Go?', { default: 'yes' }); await merge([])`,
    { onAsk: 'deny' },
  );
  const { events } = await world.request('log', { id });
  expect(events.flatMap(({ type, key }) => (type === 'step.ended' ? key : []))).toEqual([
    'ebebae911ba5cc05.1',
    'ae6d6f661706de22.1',
    'ae6d6f661706de22.2',
    'e6fded03da0c60d5.1',
    '83ecd22f4effd47d.1',
    'bfa41a9ff6fb6282.1',
  ]);
});

test("a person's answer is kept, unless new work now comes before the question", async () => {
  const world = await createWorkflowWorld();
  const run = await world.begin("await agent(args); return ask('Land it?')", { args: 'old', onAsk: 'wait' });
  await world.answer(await world.question(), 'yes');
  expect([(await world.wait(run)).data, (await world.resume(run.id)).data]).toEqual(['yes', 'yes']);

  await world.reopen(run.id, { args: 'new' });
  await world.answer(await world.question(), 'no');
  expect([(await world.wait(run)).data, (await world.resume(run.id)).data]).toEqual(['no', 'no']);
});

test('a retry leaves a failed step alone if a later one has continued its agent', async () => {
  const world = await createWorkflowWorld();
  world.replies.first = REFUSAL;
  const { id, data } = await world.flow(
    "const a = await agent('first', { details: true }); return [a.result, await agent('second', { resume: a })]",
  );
  const asked = world.asked();
  expect(data).toEqual([null, expect.stringMatching(/second$/)]);
  expect([(await world.resume(id, { retry: true })).data, world.asked()]).toEqual([data, asked]);
});

test('a repeatable command runs again once the files have changed', async () => {
  const world = await createWorkflowWorld();
  const script =
    "await agent('$ echo ' + args + ' > file'); return (await sh('cat file', { repeatable: true })).stdout";
  const { id } = await world.flow(script, { args: 'old' });
  expect(await world.resume(id, { args: 'new' })).toMatchObject({ data: 'new\n', notes: [] });
});
