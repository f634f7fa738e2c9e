import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, calls, HANG, report } from '../support/model-server.ts';
import { scratchFolder } from '../support/scratch.ts';
import { delegate, until } from '../support/world.ts';
import { agentIdIn, gate, resultFrame, shareDaemon, steps } from './stage.ts';

const daemon = shareDaemon();

const READ = call('Read', { path: 'notes.txt' });
const MODELS = '[models.main]\n[models.cheap]\n[models.dear]\n';
const again = (request, more) => [
  'Agent',
  { description: 'go on', prompt: 'More.', resume: agentIdIn(request.results[0]), ...more },
];

test('a person resumes an agent with its history, its stored prompt and its options', async () => {
  const stage = await daemon.stage(steps({ root: [READ, 'First.', 'Second.'] }), MODELS);
  writeFileSync(join(stage.cwd, 'AGENTS.md'), 'The old rule.');
  const root = await stage.run('<<root>>', { model: 'dear' });
  writeFileSync(join(stage.cwd, 'AGENTS.md'), 'The new rule.');

  const resumed = await stage.resume(root, 'And then?');
  expect(resumed).toMatchObject({ id: root.id, result: 'Second.', steps: 3, mode: 'yolo', model: 'dear' });
  const [, before, after] = stage.model.requests;
  expect(after.system).toContain('The old rule.');
  expect(after.messages.slice(0, -2)).toEqual(before.messages);
  expect(after.last).toBe('And then?');

  await stage.resume(root, undefined, { model: 'cheap' });
  await stage.resume(root);
  expect(stage.model.requests.map(({ body }) => body.model)).toEqual(['dear', 'dear', 'dear', 'cheap', 'cheap']);
});

test("a model resumes its child, on the call's model, else the child's last, whatever the settings say by then", async () => {
  const stage = await daemon.stage(
    steps({
      root: [
        calls(delegate('kid')),
        'Done.',
        (request) => calls(again(request)),
        (request) => calls(again(request, { model: 'dear' })),
        (request) => calls(again(request)),
        calls(delegate('fresh'), ['Agent', { description: 'x', prompt: 'x', resume: 'a00000000' }]),
        'Done.',
      ],
      kid: [({ step }) => report(`Answer ${step}.`)],
      fresh: [report('Fresh.')],
    }),
    `subagent_model = "cheap"\n${MODELS}`,
  );
  const root = await stage.run('<<root>>');
  stage.configure(MODELS);
  await stage.resume(root);
  const [kid, fresh] = await stage.children(root);
  expect(stage.model.from('kid').map(({ body }) => body.model)).toEqual(['cheap', 'cheap', 'dear', 'dear']);
  expect(fresh.model).toBe('main');
  const { results } = stage.model.from('root').at(-1);
  expect(results[3]).toContain('Answer 3.');
  expect(results[5]).toMatch(new RegExp(`no agent "a00000000".*${kid.id}`));
});

test('of two resumes at once, one is refused, whether a model or a person asks', async () => {
  const second = gate(report('Second.'));
  const stage = await daemon.stage(
    steps({
      root: [calls(delegate('kid')), (request) => calls(again(request), again(request)), 'Done.', HANG],
      kid: [report('First.'), second],
    }),
  );
  const root = await stage.start('<<root>>');
  await until(async () => (await daemon.events(root.id)).some(({ message }) => message?.isError));
  second.open();
  await stage.wait(root);
  expect(stage.model.from('root')[2].results.slice(1)).toEqual([
    expect.stringContaining('Second.'),
    expect.stringContaining('already running'),
  ]);

  const resume = () => daemon.ask('resume', { caller: stage.caller, id: root.id });
  const outcomes = await Promise.allSettled([resume(), resume()]);
  expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['conflict']);
});

test('an agent that is resumed in another folder is told so once, since its stored prompt names the old one', async () => {
  const stage = await daemon.stage(() => 'Done.');
  const root = await stage.run('Hello.');
  const elsewhere = scratchFolder();
  for (const cwd of [elsewhere, elsewhere, stage.cwd]) await stage.resume(root, 'Go on.', { cwd });
  expect(stage.model.requests.map(({ last }) => last)).toEqual([
    'Hello.',
    expect.stringContaining(`working folder is now ${elsewhere}`),
    'Go on.',
    expect.stringContaining('working folder is again'),
  ]);
});

test('a resume that is refused changes nothing', async () => {
  const stage = await daemon.stage(() => 'Done.', MODELS);
  const root = await stage.run('Hello.');
  await expect(stage.resume(root, 'x', { model: 'nope' })).rejects.toThrow(/cheap/);
  await expect(stage.resume(root, 'x', { type: 'explore' })).rejects.toThrow(/Leave out --type/);
  await expect(stage.resume(root, 'x', { cwd: join(stage.cwd, 'gone') })).rejects.toThrow(/--cwd/);
  expect(await stage.show(root)).toEqual(root);
});

test('a person resumes a child, and its parent hears the new result when it next runs', async () => {
  const stage = await daemon.stage(
    steps({ root: [calls(delegate('kid')), 'Done.'], kid: [report('First.'), 'Short.'] }),
  );
  const root = await stage.run('<<root>>');
  const [kid] = await stage.children(root);
  expect(await stage.resume(kid, 'Again.')).toMatchObject({ result: 'Short.', steps: 2 });
  expect((await stage.resume(root, 'News?')).treeUsage.input).toBe(500);
  expect(stage.model.from('root').at(-1).last).toMatch(new RegExp(`${resultFrame(kid.id)}.*\nShort\\.[^]*News\\?`));
});

test('a person forks a running agent, which goes on undisturbed', async () => {
  const stage = await daemon.stage(
    steps({ root: [READ, () => call('Bash', { command: stage.sleep.command }), 'Forked.'] }),
  );
  const root = await stage.start('<<root>>');
  await until(() => stage.sleep.pids().length);
  const fork = await stage.fork(root, 'Try another way.');
  expect(fork).toMatchObject({ forkOf: root.id, parentId: null, result: 'Forked.', steps: 1, usage: { input: 100 } });
  const [, original, forked] = stage.model.requests;
  expect(forked.messages.slice(0, original.messages.length)).toEqual(original.messages);
  expect(forked.results[1]).toContain('belongs to the original');
  expect(forked.last).toBe('Try another way.');
  expect(await stage.show(root)).toMatchObject({ activity: 'tool', steps: 2 });
  expect(stage.sleep.pids()).toHaveLength(1);
});

test("a fork of another type gets that type's prompt as well as its tools", async () => {
  const stage = await daemon.stage(steps({ root: [READ, 'Done.'], plain: ['Done.'] }));
  await stage.fork(await stage.run('<<root>>'), 'Now only plan.', { type: 'plan' });
  await stage.run('<<plain>>', { type: 'plan' });
  const [forked, plain] = stage.model.requests.slice(-2);
  expect(forked.text).toContain('walnut');
  expect(forked.tools).toEqual(plain.tools);
  expect(forked.system).toBe(plain.system);
});

test('a model forks itself, if the setting allows; the fork knows what it knew and cannot delegate', async () => {
  const forking = calls(['Agent', { description: 'a fork', prompt: 'Say the password.', fork: true }]);
  const asRoot = steps({ root: [READ, forking, ({ last }) => last] });
  const asFork = steps({ root: [null, null, calls(delegate('grandchild')), report('It is walnut.')] });
  const isFork = ({ body }) => body.messages.some(({ role, content }) => role === 'user' && /Say the/.test(content));
  const stage = await daemon.stage((request) => (isFork(request) ? asFork : asRoot)(request));
  const root = await stage.run('<<root>>');
  const [fork] = await stage.children(root);
  expect(fork).toMatchObject({ forkOf: root.id, parentId: root.id, status: 'completed', steps: 2 });
  expect(root.result).toContain('It is walnut.');
  const { results } = stage.model.requests[3];
  expect(results[0]).toContain('the password is walnut');
  expect(results[2]).toContain('no tool named "Agent"');

  stage.configure('allow_fork = false');
  expect((await stage.run('<<root>>')).result).toContain('Forking is off');
  expect(JSON.stringify(stage.model.requests.at(-1).tools.Agent)).not.toContain('fork');
});

test('rm takes an ended agent with its descendants, and prune every run that has ended', async () => {
  const stage = await daemon.stage(
    steps({ root: [calls(delegate('kid'), delegate('kid')), 'Done.'], kid: [report('Done.')], busy: [HANG] }),
  );
  const [first, second, busy] = [
    await stage.run('<<root>>'),
    await stage.run('<<root>>'),
    await stage.start('<<busy>>'),
  ];
  const [kid, sibling] = await stage.children(first);
  await expect(daemon.ask('remove', { ids: [first.id, busy.id] })).rejects.toThrow(/nothing was removed/);
  expect(await daemon.ask('remove', { ids: [kid.id] })).toEqual({ removed: [kid.id] });
  expect([kid, sibling].map(({ dir }) => existsSync(dir))).toEqual([false, true]);
  expect(await daemon.ask('remove', { ids: [first.id] })).toEqual({ removed: [first.id, sibling.id] });
  await expect(stage.resume(sibling)).rejects.toThrow(/Nothing has the id/);

  expect(await daemon.ask('prune', { olderThanMs: 3_600_000 })).toEqual({ removed: [], unmerged: [] });
  const { removed } = await daemon.ask('prune', { dryRun: true });
  expect(removed).toContain(second.id);
  expect(await daemon.ask('prune')).toEqual({ removed, unmerged: [] });
  for (const folder of ['sessions', 'index']) expect(readdirSync(join(daemon.home, folder))).toEqual([busy.id]);
});
