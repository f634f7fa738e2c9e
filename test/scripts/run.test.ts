// What a script relies on: stdin, --events, and errors as JSON.
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { PASSWORD, plain } from '../secrets/made-up.ts';
import { call } from '../support/model-server.ts';
import { API_KEY, BIN, createWorld, until } from '../support/world.ts';

const linesOf = (stdout) => stdout.split('\n').map((line) => JSON.parse(line));
const shell = ({ cwd, env }, script) =>
  execa('bash', ['-c', `agentd() { "${process.execPath}" "${BIN}" "$@"; }; ${script}`], {
    cwd,
    env,
    extendEnv: false,
    stdin: 'ignore',
    reject: false,
  });

/** Gives a function that tells what the command has written to stderr so far. */
function listen(command) {
  let said = '';
  command.stderr.on('data', (chunk) => (said += chunk));
  return () => said;
}

test('input is added to the prompt of run, resume and fork, as it was saved', async () => {
  const world = await createWorld(() => 'Seen.');
  const promptOf = async (input, ...args) => {
    world.write('input', input);
    const { stdout, stderr } = await shell(world, `agentd ${args.join(' ')} --json -q < input`);
    return { id: JSON.parse(stdout).id, stderr, prompt: world.model.requests.at(-1).last };
  };
  const { id, ...first } = await promptOf(Buffer.from('\ufeffZoë\r\n</stdin>\r\n', 'utf16le'), 'run', 'look');
  expect(first).toEqual({
    prompt: expect.stringContaining('look\n\n<stdin>\nZoë\r\n&lt;/stdin>\n</stdin>'),
    stderr: expect.stringContaining('2 lines from stdin'),
  });
  expect(await promptOf(Buffer.from('a\nZo\xeb', 'latin1'), 'resume', id, 'again')).toMatchObject({
    prompt: expect.stringContaining('again\n\n<stdin>\na\nZo\ufffd\n'),
    stderr: expect.stringContaining('Line 2 is not UTF-8'),
  });
  world.write('.env', `DB_PASSWORD=${PASSWORD}\n`);
  const forked = await promptOf(`é ${PASSWORD} ${API_KEY}`, 'fork', id, 'other');
  expect(plain(forked.prompt)).toContain('other\n\n<stdin>\né # #\n');
  expect((await promptOf('the task', 'run')).prompt).toBe('the task');
  expect((await promptOf('unread', 'resume', id)).stderr).toContain('stdin is left unread');
});

test('binary and endless input are refused before anything starts', async () => {
  const world = await createWorld();
  for (const [producer, message] of [
    ["printf 'a\\0b'", /has a NUL/],
    ['yes', /larger than 64 MiB. Save the material/],
  ])
    expect(await shell(world, `${producer} | agentd run --stdin look`)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(message),
    });
  expect(world.residents()).toEqual([]);
});

test('a loop keeps its lines', async () => {
  const world = await createWorld(({ last }) => last);
  world.write('list', 'a\nb\n');
  const loop = (flag) => `while read -r line; do agentd run -q ${flag} "$line"; done`;
  expect((await shell(world, `cat list | ${loop('--no-stdin')}`)).stdout).toBe('a\nb');
  if (process.platform === 'linux') expect((await shell(world, `${loop('')} < list`)).stdout).toBe('a\nb');
});

test('a silent pipe does not hang the run, and what comes late still reaches the agent', async () => {
  const sent = deferred();
  const world = await createWorld(async ({ name, step, last }) => {
    if (name === 'late' && step === 0) await sent.promise;
    return last;
  });
  const [silent, late] = ['<<silent>>', '<<late>>'].map((prompt) => world.cliWith({}, 'run', '-q', prompt));
  const said = listen(late);
  await until(() => world.model.from('late').length);
  late.stdin.end('3 tests failed');
  await until(() => said().includes('came late'));
  sent.resolve();
  expect((await late).stdout).toContain('<stdin>\n3 tests failed');
  expect(await silent).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('Nothing came on stdin') });
});

test.runIf(process.platform === 'linux')('a run that ends before its input comes is no success', async () => {
  const world = await createWorld(() => 'Seen nothing.');
  const run = `"${process.execPath}" "${BIN}" run -q look`;
  const after = (file) => `until [ -s ${file} ]; do sleep 0.1; done`;
  const [late, empty, wrapped, held, alone, detached] = await Promise.all(
    [
      `{ ${after('late')}; echo diff; } | ${run} > late`,
      `{ ${after('empty')}; } | ${run} > empty`,
      `{ ${after('wrapped')}; } | { ${run}; echo $? > wrapped; }`,
      `mkfifo held; exec 3<> held; ${run} < held`,
      `{ sleep 4; echo the task; } | agentd run -q`,
      `{ sleep 4; echo diff; } | ${run} --detach`,
    ].map((script) => shell(world, script)),
  );
  expect(late).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('did not get what came late') });
  expect([world.read('wrapped'), wrapped.stderr]).toEqual(['1\n', expect.stringContaining('still pipes to stdin')]);
  expect([empty, held, alone, detached].map(({ exitCode }) => exitCode)).toEqual([0, 0, 0, 0]);
  expect(detached.stderr).toContain('The prompt has 1 line from stdin');
});

test('a producer that pauses is read to its end', async () => {
  const world = await createWorld(({ last }) => last);
  const run = world.cliWith({}, 'run', '-q', '--stdin', 'look');
  const said = listen(run);
  run.stdin.write('first\n');
  await until(() => said().includes('Reading stdin'));
  run.stdin.end('last\n');
  expect((await run).stdout).toContain('first\nlast');
});

test('--events streams the events of a tree, and ends with the record', async () => {
  const seen = deferred();
  const world = await createWorld(({ step }) =>
    step === 0 ? call('Read', { path: 'notes.txt' }) : seen.promise.then(() => 'Done.'),
  );
  const run = world.cli('run', '--events', 'go');
  let printed = '';
  run.stdout.on('data', (chunk) => (printed += chunk).includes('walnut') && seen.resolve());
  const lines = linesOf((await run).stdout);
  const record = lines.pop();
  expect([(await run).stderr, record]).toMatchObject(['', { status: 'completed', result: 'Done.' }]);
  expect(new Set(lines.map(({ agentId }) => agentId))).toEqual(new Set([record.id]));
  expect([lines[0].event.type, lines.at(-1).event.type]).toEqual(['snapshot', 'turn.ended']);

  world.write('flow.js', 'return await agent("go")');
  const flow = linesOf((await world.cli('workflow', 'run', 'flow.js', '--events')).stdout);
  expect(flow.pop()).toMatchObject({ kind: 'workflow', status: 'completed' });
  expect(flow).toContainEqual({
    agentId: expect.stringMatching(/^a/),
    event: expect.objectContaining({ type: 'message.tool' }),
  });
});

test('resume, fork and merge --commit stream events too', async () => {
  const world = await createWorld(({ step }) => (step ? 'Done.' : call('Write', { path: 'new.txt', content: 'a' })));
  const { id } = await world.run('--worktree', 'go');
  for (const args of [
    ['resume', id, 'again'],
    ['fork', id, 'other'],
    ['merge', '--commit', id],
  ]) {
    const lines = linesOf((await world.cli(...args, '--events')).stdout);
    const last = lines.pop();
    expect(last).toMatchObject({ status: 'completed' });
    expect([lines[0], lines.at(-1)]).toMatchObject([
      { agentId: last.id, event: { type: 'snapshot' } },
      { agentId: last.id, event: { type: 'turn.ended' } },
    ]);
  }
});

test('under --json and --events, every error is a line of JSON', async () => {
  const world = await createWorld();
  for (const [line, code, message] of [
    ['run --fast --json go', 'usage', /^unknown option '--fast'/],
    ['run --events --detach go', 'usage', /cannot be used with/],
    ['run --json --kill-on-exit -d go', 'usage', /cannot be used with/],
    ['workflow --json', 'usage', /--json/],
    ['show a0 --json', 'unknown', /a0/],
    ['run --events go', 'config', /model/],
  ]) {
    const { stdout, stderr, exitCode } = await world.cli(...line.split(' '));
    expect([exitCode, JSON.parse(stdout)]).toEqual([2, { error: expect.stringMatching(message), code, exitCode }]);
    expect(stderr).toContain('error: ');
  }
  expect((await world.cli('run', '--fast', '--', '--json')).stdout).toBe('');
});
