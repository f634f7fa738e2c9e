import { statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../dist/library.js';
import { recordPath } from '../../shared/node/home.ts';
import { HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createWorkflowWorld, REFUSAL } from './world.ts';

/** Its phases are declared in one order, and begun in another. */
const STAGES = String.raw`export const meta = { name: 'stages', description: 'Two of them', phases: ['Audit', 'Test'] }
const { code } = await sh('echo out; echo err >&2\nexit 3', { phase: 'Test', label: 'check' })
phase('Audit')
const found = [await agent('good'), await agent('bad')]
log('found \x1b]2;taken\x07one\ncompleted')
return { code, found, args }`;

const run = (world, ...args) => world.cli('workflow', 'run', '--mode', 'yolo', ...args);
const idIn = (text, letter = 'w') => new RegExp(`\\b${letter}[0-9a-f]{8}\\b`).exec(text)[0];

test('a run tells its phases, steps and log, and each command that reads it groups them', async () => {
  const world = await createWorkflowWorld();
  world.replies.bad = REFUSAL;
  world.write('stages.js', STAGES);
  const { stdout, stderr, exitCode } = await run(world, 'stages.js', '--args', '[1]');
  expect([exitCode, JSON.parse(stdout)]).toEqual([0, { code: 3, found: ['did good', null], args: [1] }]);
  const [id, command] = [idIn(stderr), idIn(stderr, 'c')];
  expect(stderr.split('\n').map((line) => line.replace(/^[acw][0-9a-f]{8} /, ''))).toEqual([
    'workflow started stages: Two of them',
    'sh      Test › check failed: Its command ended: exit code 3.',
    'workflow phase Audit',
    expect.stringMatching(/^coder +Audit › good completed after 1 step, 110 tokens/),
    expect.stringMatching(/^coder +Audit › bad failed: .*Not today/),
    'workflow │ found one',
    'workflow │ completed',
    expect.stringMatching(/^workflow completed: 1 completed, 2 failed · .*110 tokens$/),
    expect.stringContaining(`agentd resume ${id} --retry`),
  ]);

  const printed = async (...args) => (await world.cli(...args)).stdout;
  const inOrder = /Audit › good.*\n.*Audit › bad.*\n.*Test › check/;
  expect(await printed('ps', '-a')).toMatch(inOrder);
  expect(await printed('show', id)).toMatch(/Phases +× Audit: 1 completed, 1 failed\n +× Test: 1 failed/);
  expect(await printed('logs', id)).toMatch(/Phase Audit\n {2}→ Audit › agent good[^]*│ found one\n[^]*"code": 3/);
  expect(await printed('logs', '--full', id)).toContain(String.raw`"stderr": "err\n"`);
  // A workflow's stdout and stderr are two pipes, so either may be read first.
  expect(await printed('logs', command)).toMatch(
    /Command\n {2}echo out; echo err >&2\n {2}exit 3[^]*Output\n {2}(out\n {2}err|err\n {2}out)/,
  );
  expect(await printed('show', command)).not.toContain('agentd resume');
  expect((await world.cli('send', command, 'hi')).stderr).toContain('takes no message');
  const exported = await printed('export', id);
  expect(exported).toMatch(inOrder);
  expect(exported).toMatch(new RegExp(`found one[^]*did good[^]*## ${command}[^]*exit 3[^]*(out\nerr|err\nout)`));

  delete world.replies.bad;
  expect((await world.cli('resume', id)).stderr).toMatch(/^.*started.*\n.*3 steps replayed\n/);
  const retried = await world.json('resume', id, '--retry', '--args', '2');
  expect(retried).toMatchObject({ data: { found: ['did good', 'did bad'], args: 2 }, workflow: { replayed: 1 } });
});

test('exit codes tell a throw, a deadline and a kill from what never started', async () => {
  const world = await createWorkflowWorld();
  world.replies.slow = HANG;
  world.write('throws.js', "await agent('one')\nmissing()");
  world.write('fixed.js', "return agent('one')");
  world.write('slow.js', "await agent('slow')");
  world.write('broken.js', '\nreturn (');
  for (const [cause, ...args] of [
    ['line 2', 'broken.js'],
    ['no such file', 'absent.js'],
    ['no workflow "absent"', 'absent'],
    ['--args: Line 1', 'fixed.js', '--args', 'word'],
    ['absent.json', 'fixed.js', '--args', '@absent.json'],
    ['Only one', '-', '--args', '@-'],
  ])
    expect(await run(world, ...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
  expect(await world.records()).toEqual([]);

  const thrown = await run(world, 'throws.js');
  expect(thrown).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/line 2[^]*--script FILE/) });
  const fixed = await world.cli('resume', idIn(thrown.stderr), '--script', 'fixed.js');
  expect([fixed.exitCode, fixed.stdout, world.asked()]).toEqual([0, 'did one', ['one']]);

  const attached = run(world, 'slow.js');
  await until(() => world.asked().includes('slow'));
  attached.kill('SIGINT');
  expect(await attached).toMatchObject({ exitCode: 130, stderr: expect.stringContaining('To continue') });
  expect((await run(world, 'slow.js', '--timeout', '1s')).exitCode).toBe(124);
});

test('a dry run lists steps by phase, fails where a part throws, and starts nothing', async () => {
  const world = await createWorkflowWorld();
  world.write('flow.js', "phase('Many')\nawait parallel(args.map((n) => () => agent(n.toFixed())))\nawait merge()");
  const many = await run(world, 'flow.js', '--dry-run', '--args', JSON.stringify([...Array(30).keys()]));
  expect(many.exitCode).toBe(0);
  expect(many.stdout).toMatch(/Many: 31 steps\n {2}agent 0\n[^]*agent 19\n {2}… 11 more/);
  const bad = await run(world, 'flow.js', '--dry-run', '--args', '[null]');
  expect(bad).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('line 2') });
  expect([await world.records(), world.asked()]).toEqual([[], []]);
});

test("a detached run's question is shown whole, and answered by a command", async () => {
  const world = await createWorkflowWorld();
  world.write('flow.js', "return ask('Land it?\\n3. all\\n' + 'x'.repeat(3000) + ' end', { options: ['yes', 'no'] })");
  const { stdout: id } = await run(world, 'flow.js', '--detach');
  await world.question();
  expect((await world.cli('approvals')).stdout).toMatch(/Land it\?\n {2}│ 3\. all\n {2}│ x+ end\n {4}1\. yes/);
  await world.cli('answer', id, '2');
  expect((await world.cli('wait', id)).stdout).toBe('no');
});

test('a large phase is counted and sampled, with its failures, and hides no other', async () => {
  const world = await createWorkflowWorld();
  world.replies['item 40'] = REFUSAL;
  world.write(
    'flow.js',
    "phase('Many')\nawait parallel([...Array(45).keys()].map((n) => () => agent('item ' + n)))\nphase('Last')\nawait agent('last')",
  );
  const { stderr } = await run(world, 'flow.js', '--isolation', 'thread');
  const { stdout: listed } = await world.cli('ps', '-a');
  for (const text of [stderr, listed]) expect(text).toMatch(/Many › item 40[^]*Last › last/);
  expect([stderr, listed].map((text) => text.match(/Many ›/g).length)).toEqual([21, 20]);
  expect(stderr.match(/Many: \d+ completed/g)).toEqual(['Many: 30 completed', 'Many: 40 completed']);
});

test('a diff reads the members of an ended run, and writes none of their records', async () => {
  const world = await createWorkflowWorld();
  const { id } = await world.flow("await agent('$ echo new > made.txt')");
  const member = (await world.records()).find(({ swarmId }) => swarmId === id);
  await world.cli('stop');
  const written = () => statSync(recordPath(member.dir)).mtimeMs;
  const before = written();
  expect((await world.cli('diff', id)).stdout).toContain('+new');
  await world.cli('stop');
  expect(written()).toBe(before);
});

test('Tab offers saved workflows and then files, and a command only where its id works', async () => {
  const world = await createWorkflowWorld();
  world.write('.agentd/workflows/mine.js', "export const meta = { description: 'My own' }");
  const complete = async (...words) => (await world.cli('__complete', 'fish', '--', ...words)).stdout;
  // What has not come within three seconds is not offered, and then a person presses Tab again.
  await expect.poll(() => complete('workflow', 'run', 'min')).toBe('words\nmine\tMy own');
  await expect.poll(() => complete('resume', 'w', '--script', 'min')).toBe('words\nmine\tMy own');
  expect(await complete('workflow', 'run', './')).toBe('files');

  await world.flow("await sh('true')");
  const letters = async (command) => (await complete(command, '')).match(/^[cw](?=[0-9a-f]{8})/gm).sort();
  expect([await letters('logs'), await letters('resume')]).toEqual([['c', 'w'], ['w']]);
});

test('a program lists, tries, starts, answers and retries a workflow', async () => {
  const world = await createWorkflowWorld();
  world.replies.blue = REFUSAL;
  const path = '.agentd/workflows/mine.js';
  world.write(path, '\ufeffreturn agent(await ask(args))');
  const agentd = await connect({ cwd: world.cwd, env: world.env });
  onTestFinished(() => agentd.close());

  expect((await agentd.workflows()).workflows).toContainEqual(expect.objectContaining({ name: 'mine' }));
  const { steps } = await agentd.dryRun({ path }, { args: 'Colour?' });
  expect(steps).toMatchObject([{ kind: 'ask', label: 'Colour?' }, { kind: 'agent' }]);
  world.write('wide.js', Buffer.from(world.read(path), 'utf16le'));
  expect((await agentd.dryRun({ path: 'wide.js' }, { args: 'Colour?' })).steps).toEqual(steps);
  for (const script of ['mine', {}, { name: 'mine', text: '' }, { path: 'absent.js' }, { text: '(' }])
    await expect(agentd.workflow(script)).rejects.toMatchObject({ code: 'usage' });

  const { id } = await agentd.workflow({ name: 'mine' }, { args: 'Colour?', onAsk: 'wait' });
  for await (const request of agentd.requests(id))
    await agentd.answer(request.id, { verdict: 'answered', answers: ['blue'] });
  expect(await agentd.wait(id)).toMatchObject({ status: 'failed', reason: 'model_error' });
  delete world.replies.blue;
  await agentd.resume(id, undefined, { retry: true });
  expect((await agentd.wait(id)).data).toBe('did blue');
});
