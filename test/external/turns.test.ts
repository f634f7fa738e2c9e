// An external agent as an ordinary agent. These run in yolo: test/sandbox/external.test.ts has what confines it.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isStopped } from '../support/processes.ts';
import { delegate, relay, until } from '../support/world.ts';
import { createToyWorld, declaration, DONE, script } from './support.ts';

const waitFor = (file) => `touch ../waits; until [ -e ../${file} ]; do sleep 0.02; done`;

test('what it says, calls, plans and spends becomes ordinary events, with secrets masked', async () => {
  const world = await createToyWorld();
  world.write('.env', 'API_TOKEN=made-up-7c1e44a09b2f\n');
  const steps = [
    { think: 'Let me see.' },
    { say: ['I will ', 'look.'] },
    {
      plan: [
        ['Look', 'completed'],
        ['Write', 'in_progress'],
      ],
    },
    { together: [{ sh: 'until [ -e ../second ]; do sleep 0.02; done; cat .env' }, { sh: 'touch ../second; exit 3' }] },
    { write: ['notes.txt', 'one\n'] },
    { cost: 0.25 },
    { say: ['It is made-up-7c', '1e44a09b2f on ', ''] },
    { tell: 'model' },
  ];
  const { stdout, stderr } = await world.cli(
    'run',
    '--mode',
    'yolo',
    '--type',
    'toy',
    '--model',
    'large',
    script(steps),
  );
  const [record] = await world.records();
  expect(record).toMatchObject({
    status: 'completed',
    result: expect.stringMatching(/^It is \[masked:\w+] on "large"$/),
    usage: { input: 100, output: 10, cached: 30 },
    cost: 0.25,
    contextTokens: 1234,
    todos: [
      { title: 'Look', status: 'done' },
      { title: 'Write', status: 'in_progress' },
    ],
    changedFiles: [world.path('notes.txt')],
  });
  const messages = (await world.journal(record)).flatMap(({ message }) => message ?? []);
  expect(messages[0]).toMatchObject({ content: 'I will look.', thinking: 'Let me see.' });
  const results = messages.filter(({ role }) => role === 'tool');
  expect(results.map(({ name, isError = false }) => [name, isError]).sort()).toEqual([
    ['Bash', false],
    ['Bash', true],
    ['Edit', false],
  ]);
  expect(results[2].diff).toContain('-the password is walnut');
  expect(JSON.stringify([stdout, stderr, messages])).not.toContain('made-up-7c1e44a09b2f"');
  expect(results.map(({ content }) => content).join()).toMatch(/API_TOKEN=\[masked/);

  expect((await world.play([[DONE]], { model: 'huge' })).error).toBe(
    'toy has no model "huge". Choose from: small, large.',
  );
});

test('a message reaches it after its call, a pause freezes it, and a kill leaves nothing', async () => {
  const world = await createToyWorld();
  const run = await world.begin([
    [{ sh: waitFor('go') }, { untilCancelled: true }],
    [{ tell: 'heard' }, { sh: world.sleep.stubborn }],
  ]);
  await until(() => world.exists('../waits'));
  await world.request('send', { id: run.id, text: 'Use tabs.' });
  world.write('../go', '');
  await until(() => world.sleep.pids().length === 4);
  await until(async () => (await world.request('show', { id: run.id })).detail?.startsWith('Bash (trap'));
  await world.cli('pause', run.id);
  expect(world.sleep.pids().map(isStopped)).toEqual([true, true, true, true]);
  await world.request('kill', { ids: [run.id], force: true });
  expect(world.sleep.pids()).toEqual([]);
  expect(await world.ended(run)).toMatchObject({
    status: 'killed',
    partial: true,
    result: expect.stringMatching(/\["The task\.",".*You were told: The task\..*You called: Bash.*Use tabs\."]/),
  });
});

test('a call that stays open hides no later one, and holds up no message', async () => {
  const world = await createToyWorld();
  const server = { js: `void STEPS.sh('until [ -e ../go ]; do sleep 0.02; done; echo SERVED', {})` };
  const run = await world.begin([
    [server, { say: 'Next.' }, { sh: 'echo ONE' }, { sh: waitFor('sent') }, { untilCancelled: true }],
    [DONE],
  ]);
  await until(async () => world.exists('../waits') && (await world.results(run)).includes('ONE'));
  world.write('../go', '');
  await until(async () => (await world.results(run)).includes('SERVED'));
  await world.request('send', { id: run.id, text: 'Stop.' });
  world.write('../sent', '');
  expect([(await world.ended(run)).result, (await world.results(run))[0]]).toEqual([
    'Done.',
    expect.stringContaining('goes on'),
  ]);
});

test('a message does not cut short a command that runs beside another call', async () => {
  const world = await createToyWorld();
  const beside = {
    together: [{ sh: `${waitFor('go')}; echo BUILT` }, { sh: 'until [ -e ../sent ]; do sleep 0.02; done' }],
  };
  const noteCancel = {
    js: `METHODS['session/cancel'] = () => { isCancelled = true; session.early = !fs.existsSync('../go') }`,
  };
  const run = await world.begin([[noteCancel, beside, { untilCancelled: true }], [{ tell: 'early' }]]);
  await until(() => world.exists('../waits'));
  await world.request('send', { id: run.id, text: 'Also this.' });
  world.write('../sent', '');
  await until(async () => (await world.results(run)).includes('[No output.]'));
  await world.cli('ps');
  world.write('../go', '');
  expect((await world.ended(run)).result).toBe('false');
});

test('it is sent back by its check and its schema, and stopped by its limits', async () => {
  const world = await createToyWorld();
  const schema = { type: 'object', required: ['ok'] };
  const json = { say: '{"ok":true}' };
  const checked = await world.play([[DONE], [json], [{ write: ['made', ''] }, json]], {
    schema,
    verify: 'test -e made',
  });
  expect(checked).toMatchObject({ status: 'completed', data: { ok: true }, verified: { passed: true, tries: 2 } });
  const ends = await Promise.all([
    world.play([[DONE], [DONE]], { schema }),
    world.play([[{ sh: world.sleep.command }]], { timeoutMs: 1000 }),
    world.play([[{ sh: 'true' }, { sh: 'true' }, { sh: world.sleep.command }]], { maxSteps: 2 }),
  ]);
  expect(ends.map(({ reason }) => reason)).toEqual(['invalid_result', 'timeout', 'max_steps']);
  world.configure(`[limits]\nmemory = "150MiB"\n${declaration()}`);
  const greedy = await world.play([[{ js: 'globalThis.kept = Buffer.alloc(2e8, 1)' }, { sh: world.sleep.command }]]);
  expect([greedy.reason, world.sleep.pids()]).toEqual(['memory', []]);
});

test('a resume loads its session, also after a crash, and tells a new one what happened if that is gone', async () => {
  const world = await createToyWorld();
  const run = await world.begin([[{ say: 'Starting.' }, { sh: world.sleep.command }], [{ tell: 'heard' }]]);
  await until(async () => (await world.journal(run)).some(({ type }) => type === 'message.assistant'));
  await world.crashDaemon();
  await until(() => world.sleep.pids().length === 0);
  const { result, notes } = await world.json('resume', run.id);
  expect([JSON.parse(result), notes]).toEqual([['The task.', expect.stringContaining('You were stopped')], []]);

  rmSync(join(world.env.HOME, '.toy'), { recursive: true });
  const anew = await world.json('resume', run.id, `Again. ${script([{ tell: 'heard' }])}`);
  expect(JSON.parse(anew.result)).toEqual([
    expect.stringMatching(/You were told: The task\.\nYou said: Starting\.[^]*Again\.$/),
  ]);
  expect(anew.notes).toEqual([expect.stringContaining('began a new session')]);
});

test('each change goes to its own step, and undo leaves what a person did between its calls', async () => {
  const world = await createToyWorld();
  const idle = `(async () => { fs.writeFileSync('../waits', ''); while (!fs.existsSync('../go')) await new Promise((wake) => setTimeout(wake, 10)); })()`;
  const run = await world.begin([[...['a', 'b', 'c'].map((name) => ({ write: [name, ''] })), { js: idle }, DONE]]);
  const sets = async () => (await world.journal(run)).flatMap(({ set }) => set ?? []);
  await until(async () => world.exists('../waits') && (await sets()).flatMap(({ files }) => files).length === 3);
  // A file's time may lag the clock.
  const recorded = Date.now();
  await until(() => Date.now() > recorded + 50);
  world.write('mine', 'by hand');
  rmSync(world.path('notes.txt'));
  world.git('branch', 'feature');
  world.write('../go', '');
  await world.ended(run);
  const sure = (await sets()).filter(({ isUnsure }) => !isUnsure);
  expect(sure.map(({ files, moments }) => `${files} ${moments[run.id].step}`).sort()).toEqual(['a 1', 'b 2', 'c 3']);
  await world.cli('undo', run.id, '--unsure', 'leave');
  expect(['a', 'mine', 'notes.txt'].map(world.exists)).toEqual([false, true, false]);
  expect(world.git('branch', '--list', 'feature')).toContain('feature');
});

test('a swarm and a workflow need no model, and only so many programs run at once', async () => {
  const world = await createToyWorld({ config: `[limits]\nmax_external_agents = 1\n${declaration()}` });
  const alone = 'mkdir ~/busy && echo x > {{item}} && sleep 0.1 && rmdir ~/busy';
  world.write('../items', 'a\nb\n');
  const flags = ['--mode', 'yolo', '--type', 'toy', '--worktree'];
  const template = script([{ sh: alone }, DONE]);
  const swarm = await world.cli(
    'swarm',
    ...flags,
    '--verify',
    'test -e {{item}}',
    '--template',
    template,
    '--items',
    '../items',
  );
  expect(swarm.exitCode, swarm.stderr).toBe(0);
  const [{ swarmId: id }] = await world.records();
  expect(await world.cli('merge', id, '--commit')).toMatchObject({ exitCode: 0 });
  expect(world.git('ls-files')).toBe('a\nb\nnotes.txt');
  expect(world.git('log', '-1', '--format=%b')).toMatch(/Agent: \w+ \(toy\)/);

  world.write(
    '../flow.js',
    `return await agent(${JSON.stringify(script([{ tell: 'model' }]))}, { agentType: 'toy', model: 'large' });`,
  );
  expect((await world.json('workflow', 'run', '../flow.js', '--mode', 'yolo')).data).toBe('"large"');
});

test("a model starts one beside a built-in type, and it does not get that model's name", async () => {
  const model = (request) =>
    request.name === 'root'
      ? relay(request, ['Agent', { subagent_type: 'toy', prompt: script([{ tell: 'model' }]) }], delegate('child'))
      : 'The built-in child has looked at everything, and this is its report.';
  const world = await createToyWorld({ model });
  expect((await world.finish('<<root>>')).result).toMatch(/type="toy" status="completed">\n"small"[^]*built-in child/);
  expect((await world.finish('<<root>>', { budgetTokens: 1e6 })).result).toContain('cannot hold it to a budget');
});
