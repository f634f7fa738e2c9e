import { expect, test } from 'vitest';
import { HANG } from '../support/model-server.ts';
import { createWorld, until } from '../support/world.ts';

const TEMPLATE = ['--template', '<<{{item}}>>'];
const linesOf = (stdout) => stdout.split('\n').map((line) => JSON.parse(line));
const byIndex = (stdout) => linesOf(stdout).toSorted((a, b) => a.index - b.index);
const swarmOn = (world, input, ...args) =>
  world.cliWith({ input }, 'swarm', '--isolation', 'thread', '--items', '-', ...args);

test('a dry run and every refusal need no daemon', async () => {
  const world = await createWorld();
  world.write('bugs.csv', '\ufeffBugs\r\nFile;Bug\r\na.ts;"slow;\r\n[1]"\r\n');
  world.write('fix.md', '\ufeffFix {{bug}} in {{file}}\r\n');
  world.write('bad.json', '{"type": "objekt"}');
  const swarm = (...args) => world.cli('swarm', '--items', 'bugs.csv', ...args);

  expect(await swarm('--template-file', 'fix.md', '--dry-run')).toMatchObject({
    exitCode: 0,
    stdout: '[0]\n  Fix slow;\n  [1] in a.ts',
  });
  expect(linesOf((await swarmOn(world, 'a\n', ...TEMPLATE, '--dry-run', '--json')).stdout)).toEqual([
    { index: 0, item: 'a', prompt: '<<a>>' },
  ]);
  for (const [args, message] of [
    [[], /--template or --template-file/],
    [['--template', 'Fix it'], /no placeholder/],
    [['--template', '{{file}} {{owner}}'], /bugs.csv: .*no field "owner"/],
    [['--template-file', 'gone.md'], /gone.md: There is no such file/],
    [['--template', '{{file}}', '--schema', 'bad.json'], /bad.json: /],
  ]) {
    expect(await swarm(...args)).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringMatching(message) });
  }
  expect(world.residents()).toEqual([]);
});

test('results come as members end, and other commands take the id', async () => {
  let isBroken = true;
  const world = await createWorld(({ name }) =>
    name === 'b' && isBroken
      ? { status: 400, body: { error: { message: 'Not today.' } } }
      : `saw ${name}\n[9] \x1b[2Jforged`,
  );
  const first = await swarmOn(world, 'a\nb\nc\n', ...TEMPLATE, '--concurrency', '1');
  expect(first.exitCode).toBe(1);
  expect(first.stdout).toMatch(
    /^\[0\] a · a\w{8} completed\n {2}saw a\n {2}\[9\] forged\n\n\[1\] b · a\w{8} failed \(model_error\)\n.*Not today[^]*\[2\] c/,
  );
  expect(first.stderr).toContain('2/3 completed, 1 failed');
  const [, id] = /the 1 that did not complete: agentd resume (s\w{8})$/.exec(first.stderr);

  expect(await world.cli('wait', id)).toMatchObject({ exitCode: 1, stdout: first.stdout });
  expect((await world.cli('show', id)).stdout).toMatch(/^Swarm [^]*Members +2\/3 completed, 1 failed/);
  expect((await world.cli('logs', id)).stdout).toMatch(new RegExp(`^${id}[^]*\\[1\\] failed`));
  expect((await world.cli('ps', '-a')).stdout).toMatch(
    /\ns\w{8} +swarm .*2\/3 completed.*\n├ .*\[0\] a\n├ .*\[1\] b.*\n└ .*\[2\] c/,
  );
  expect((await world.json('ps', '-a')).map(({ swarmId }) => swarmId)).toEqual([id, id, id]);

  isBroken = false;
  const resumed = await world.cli('resume', id.slice(0, 4), '--concurrency', '2', '--json', '-q');
  expect(resumed).toMatchObject({ exitCode: 0, stderr: '' });
  expect(byIndex(resumed.stdout)).toMatchObject(['a', 'b', 'c'].map((item) => ({ item, status: 'completed' })));
  // A request that is refused with 400 is sent once more.
  expect(world.model.requests.map(({ name }) => name)).toEqual(['a', 'b', 'b', 'c', 'b']);
});

test('a closed terminal leaves a swarm running, and Ctrl-C kills it and keeps what had ended', async () => {
  const world = await createWorld(({ name }) => (name === 'a' ? 'Done.' : HANG));
  const start = async () => {
    const client = swarmOn(world, 'a\nb\nc\n', ...TEMPLATE, '--concurrency', '1', '--json');
    let printed = '';
    client.stdout.on('data', (chunk) => (printed += chunk));
    await until(() => printed.includes('Done.') && world.model.from('b').some(({ closed }) => !closed));
    return { client };
  };

  const { client: closed } = await start();
  closed.kill('SIGHUP');
  expect((await closed).exitCode).toBe(129);
  const [, id] = /agentd wait (s\w{8})/.exec((await closed).stderr);
  expect((await world.cli('ps')).stdout).toMatch(/1\/3 completed, 1 running.*\n└ .*\[1\] b/);
  expect((await world.cli('kill', id)).stdout).toContain(id);

  const { client: interrupted } = await start();
  interrupted.kill('SIGINT');
  const { exitCode, stdout, stderr } = await interrupted;
  expect(exitCode).toBe(130);
  expect(byIndex(stdout)).toMatchObject([
    { result: 'Done.' },
    { status: 'killed' },
    { id: null, item: 'c', status: 'killed' },
  ]);
  expect(stderr).toMatch(/the 2 that did not complete: agentd resume s/);
  expect(await world.json('ps')).toEqual([]);
});

test('--schema and --swarm reach the daemon', async () => {
  const world = await createWorld(({ name }) => (name === 'bad' ? 'No JSON here.' : '{"ok": true}'));
  world.write('schema.json', '\ufeff{"type": "object", "required": ["ok"]}');
  const { exitCode, stdout } = await swarmOn(world, 'good\nbad', ...TEMPLATE, '--schema', 'schema.json', '--json');
  expect([exitCode, byIndex(stdout)]).toMatchObject([1, [{ data: { ok: true } }, { reason: 'invalid_result' }]]);

  const record = await world.run('--swarm', '--schema', 'schema.json', 'go');
  expect(record.data).toEqual({ ok: true });
  expect(await world.events(record.id)).toContainEqual(expect.objectContaining({ type: 'swarm_mode.enter' }));
});

test("a swarm takes another's results, without those that failed, and an empty list is no error", async () => {
  const world = await createWorld(({ name }) => ({ good: '{"findings": ["slow"]}', bad: 'No JSON.' })[name] ?? name);
  world.write('schema.json', '{"type": "object"}');
  const first = await swarmOn(world, 'good\nbad', ...TEMPLATE, '--schema', 'schema.json', '--json');
  const fix = ['--template', '<<fix {{data.findings}} in {{item}}>>', '--budget-tokens', '2M'];
  expect(await swarmOn(world, first.stdout, ...fix)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^\[0\] good · \w+ completed\n {2}fix \["slow"\] in good\n$/),
    stderr: expect.stringMatching(/Line \d: the agent did not complete/),
  });

  const empty = await swarmOn(world, '', ...fix, '--events');
  expect(empty).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('no items') });
  expect(linesOf(empty.stdout).at(-1)).toMatchObject({ status: 'completed', members: { total: 0 } });
});
