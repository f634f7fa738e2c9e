import { expect, test } from 'vitest';
import { delegate } from '../support/world.ts';
import { createStage, sh, write } from './stage.ts';

test('requests of foreground and background children queue, show the diff or command, and are answered in any order', async () => {
  const stage = await createStage();
  Object.assign(stage.plays, {
    root: [[delegate('editor', { run_in_background: true }), delegate('runner'), delegate('doomed')]],
    editor: [['Edit', { path: 'notes.txt', old_string: 'walnut', new_string: 'pecan' }]],
    runner: [sh('touch made \x1b]0;; touch hidden\x07')],
    doomed: [write('doomed.txt')],
  });
  const { id } = await stage.start('<<root>>', { mode: 'manual' });
  const requests = await stage.open(3);
  const of = (tool) => requests.find((request) => request.tool === tool);
  expect(await stage.request('show', { id: of('Edit').agentId })).toMatchObject({
    activity: 'approval',
    deadlineAt: null,
    requests: [of('Edit')],
  });
  expect((await stage.request('show', { id })).deadlineAt).toBeNull();

  const { stdout } = await stage.cli('approvals');
  expect(stdout).toContain('-the password is walnut');
  expect(stdout).toContain('touch made \\u{1b}]0;; touch hidden\\u{7}');

  await stage.request('kill', { ids: [of('Write').agentId] });
  expect(await stage.cli('approve', of('Write').id)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('No open request'),
  });
  expect((await stage.cli('answer', of('Bash').id, 'yes')).stderr).toContain('is no question');
  await stage.cli('deny', of('Bash').id, 'use', 'make');
  await stage.cli('approve', of('Edit').agentId);

  expect((await stage.request('wait', { id })).status).toBe('completed');
  expect(stage.resultsOf('runner')).toEqual(['The user denied this call, and said: use make']);
  expect([stage.read('notes.txt').includes('pecan'), stage.exists('made'), stage.exists('doomed.txt')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('"always" settles its like throughout the session and after a resume, and in no other session', async () => {
  const stage = await createStage();
  Object.assign(stage.plays, {
    root: [[delegate('one'), delegate('two')], write('three'), undefined, write('four')],
    one: [write('one')],
    two: [write('two')],
    other: [write('other')],
  });
  const { id } = await stage.start('<<root>>', { mode: 'manual' });
  const [first] = await stage.open(2);
  const other = await stage.start('<<other>>', { mode: 'manual' });
  await stage.open(3);
  await stage.decide(first, 'approved', { always: true });
  await stage.request('wait', { id });
  expect(await stage.open()).toMatchObject([{ agentId: other.id }]);

  await stage.crashDaemon();
  await stage.cli('resume', id, 'one more');
  expect(['one', 'two', 'three', 'four', 'other'].filter(stage.exists)).toEqual(['one', 'two', 'three', 'four']);
  expect(await stage.json('approvals')).toEqual([]);
  expect(await stage.json('show', other.id)).toMatchObject({ reason: 'interrupted', requests: [] });
});

test('a running child follows its parent when that is tightened or loosened', async () => {
  const stage = await createStage('[permissions]\nask = ["Bash(echo gate)"]');
  Object.assign(stage.plays, {
    root: [delegate('child')],
    child: [sh('echo gate'), write('a'), write('b'), sh('touch c')],
  });
  const { id } = await stage.start('<<root>>');
  const [gate] = await stage.open();
  await stage.cli('permit', id, '--mode', 'manual');
  await stage.decide(gate, 'approved');
  expect(await stage.open()).toMatchObject([{ summary: 'Write a' }]);

  await stage.request('permissions', { id, mode: 'yolo', deny: ['Edit(a)'] });
  await stage.request('wait', { id });
  expect(['a', 'b', 'c'].filter(stage.exists)).toEqual(['b', 'c']);
});

test('a question is answered from any client, by number or in words, and is not offered with nobody to ask', async () => {
  const stage = await createStage();
  const options = [{ label: 'Postgres' }, { label: 'SQLite' }, { label: 'Redis' }];
  stage.plays.root = [
    [
      'AskUserQuestion',
      { questions: [{ question: 'Which stores?', options, multi_select: true }, { question: 'Named?' }] },
    ],
  ];
  const { id } = await stage.start('<<root>>');
  const [request] = await stage.open();
  expect((await stage.cli('approve', request.id)).stderr).toContain('agentd answer');
  await stage.cli('answer', request.id, '1,3', 'orders');
  await stage.request('wait', { id });
  expect(stage.resultsOf('root')).toEqual([
    'Which stores?\nThe user answered: Postgres, Redis\n\nNamed?\nThe user answered: orders',
  ]);

  await stage.finish('<<alone>>', { onAsk: 'deny' });
  expect(Object.keys(stage.model.from('alone')[0].tools).filter((name) => /Question|PlanMode/.test(name))).toEqual([]);
});

test('in plan mode nothing changes, through children either and even in yolo, until a person accepts a plan', async () => {
  const stage = await createStage();
  Object.assign(stage.plays, {
    root: [
      ['EnterPlanMode', {}],
      [write('early'), sh('touch early'), sh('cat notes.txt')],
      delegate('child'),
      ['ExitPlanMode', { plan: 'Plan A' }],
      write('early'),
      ['ExitPlanMode', { plan: 'Plan B' }],
      write('late'),
    ],
    child: [[write('early'), sh('touch early')]],
  });
  const { id } = await stage.start('<<root>>');
  const [planA] = await stage.open();
  await stage.decide(planA, 'denied', { reason: 'too big' });
  const [planB] = await stage.open();
  expect([planA.detail, planB.detail, (await stage.request('show', { id })).planMode]).toEqual([
    'Plan A',
    'Plan B',
    true,
  ]);
  await stage.decide(planB, 'approved');

  expect((await stage.request('wait', { id })).planMode).toBe(false);
  expect(['early', 'late'].filter(stage.exists)).toEqual(['late']);
  expect(stage.resultsOf('root')[3]).toContain('walnut');
  expect(stage.resultsOf('root')[5]).toContain('too big');
  expect(stage.model.from('child')[0].text).toContain('Plan mode is on');
  expect(await stage.fates([write('planned')], { plan: true })).toEqual(['refused']);
});

test('a project is trusted only as its files were shown, and until they change', async () => {
  const stage = await createStage();
  stage.write('.mcp.json', '{"mcpServers":{"a":{"command":"first"}}}');
  expect(await stage.cli('trust')).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('"first"') });
  const caller = { cwd: stage.cwd, env: {} };
  const shown = await stage.request('trust', { caller });
  expect(shown.state).toBe('untrusted');
  await stage.cli('trust', '--yes');
  expect((await stage.request('trust', { caller })).state).toBe('trusted');

  stage.write('.mcp.json', '{"mcpServers":{"a":{"command":"second"}}}');
  expect((await stage.request('trust', { caller })).state).toBe('changed');
  await expect(stage.request('trust', { caller, grant: shown.digest })).rejects.toThrow(
    'changed since they were shown',
  );
  expect((await stage.request('trust', { caller, revoke: true })).state).toBe('untrusted');
});
