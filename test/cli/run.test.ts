import { once } from 'node:events';
import { expect, test } from 'vitest';
import { call, HANG, report } from '../support/model-server.ts';
import { createWorld, delegate, relay, until } from '../support/world.ts';

test('progress goes to stderr and only the answer to stdout; ps, show and logs tell the same story', async () => {
  const world = await createWorld((request) => {
    if (request.name === 'root') return request.step ? 'All done.' : relay(request, delegate('child'));
    return request.step ? report('Walnut.') : call('Read', { path: 'notes.txt' });
  });
  const { exitCode, stdout, stderr } = await world.cliWith({ input: '<<root>>' }, 'run', '-');
  const [root, child] = await world.json('ps', '-a');
  expect([exitCode, stdout]).toEqual([0, 'All done.']);
  expect(stderr.split('\n').map((line) => line.replace(/ +/g, ' ').replace(/ after .*/, ''))).toEqual([
    `${root.id} agent started <<root>>`,
    `${root.id} agent Agent be child`,
    `${child.id} coder started be child`,
    `${child.id} coder Read notes.txt`,
    `${child.id} coder completed`,
    `${root.id} agent completed`,
  ]);
  expect((await world.cli('ps', '-a')).stdout).toMatch(
    new RegExp(`^└ ${child.id} +coder +completed .* 220 .* be child$`, 'm'),
  );
  expect((await world.cli('ps', '-aq')).stdout).toBe(`${root.id}\n${child.id}`);
  expect((await world.cli('ps')).stdout).toBe('');
  expect((await world.cli('show', child.id.slice(0, 7))).stdout).toMatch(/consumed 220 tokens[^]*Result\nWalnut/);
  expect((await world.cli('logs', child.id)).stdout).toMatch(/→ Read notes.txt\n.*← Read\n[^]*walnut[^]*completed/);
  expect(await world.cli('wait', root.id)).toMatchObject({ exitCode: 0, stdout: 'All done.', stderr: '' });
});

test('a brake gives its exit code, its name and the partial result', async () => {
  const world = await createWorld(({ step }) => (step ? HANG : { text: 'So far.', ...call('Glob', { pattern: '*' }) }));
  const { exitCode, stdout, stderr } = await world.cli('run', '--quiet', '--max-steps', '1', 'go');
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining('So far.')]);
  expect(stderr).toMatch(/^warning: .*partial.*\n.*failed \(max_steps\).*\n.*agentd resume a/);
  expect((await world.cli('run', '--timeout', '300ms', 'go')).exitCode).toBe(124);
  expect((await world.cli('ps', '-a')).stdout).toMatch(/failed \(max_steps\)[^]*failed \(timeout\)/);
});

test('resume, fork, rm and prune', async () => {
  const world = await createWorld((request) => `Heard ${request.last}`);
  const { id } = await world.run('one');
  expect(await world.cli('resume', id, 'two')).toMatchObject({
    stdout: expect.stringMatching(/^Heard .*two/s),
    stderr: expect.stringMatching(/^.* started .*\n.* completed after .*$/),
  });
  const fork = await world.json('fork', id, 'three');
  expect([fork.forkOf, fork.status]).toEqual([id, 'completed']);
  expect((await world.cli('rm', id)).stdout).toBe(id);
  expect((await world.cli('prune', '--older-than', '1d')).stdout).toBe('');
  expect((await world.cli('prune', '--dry-run')).stdout).toBe(fork.id);
  expect((await world.cli('prune')).stdout).toBe(fork.id);
  expect(await world.json('ps', '-a')).toEqual([]);
});

test('pause, send, unpause and kill reach a detached agent, which logs -f follows to its end', async () => {
  const world = await createWorld(() => HANG);
  const id = await world.detach('go');
  const logs = world.cli('logs', '-f', '--json', id);
  await until(() => world.model.requests.length);
  await world.cli('pause', id);
  expect((await world.cli('ps')).stdout).toContain('paused');
  await world.cli('send', id, 'a new plan');
  await world.cli('unpause', id);
  expect((await world.cli('ps')).stdout).not.toContain('paused');
  expect(await world.cli('kill', '--all')).toMatchObject({ exitCode: 0, stdout: id });
  expect(await world.cli('kill', id)).toMatchObject({ exitCode: 0, stdout: '' });
  expect((await logs).stdout).toMatch(/a new plan[^]*turn\.ended/);
  expect((await world.cli('wait', id)).exitCode).toBe(130);
});

test('a big answer arrives whole, and a reader that leaves early is no error', async () => {
  const answer = 'A line of the answer.\n'.repeat(100_000);
  const world = await createWorld(() => answer);
  const { stdout } = await world.cliWith({ stripFinalNewline: false }, 'run', 'go');
  expect(stdout.trimEnd() === answer.trimEnd()).toBe(true);
  const [{ id }] = await world.json('ps', '-a');
  for (const args of [['wait'], ['show'], ['logs'], ['logs', '--json']]) {
    const command = world.cli(...args, id);
    await once(command.stdout, 'data');
    command.stdout.destroy();
    expect(await command).toMatchObject({ exitCode: 0, stderr: '' });
  }
});

test('escapes reach only the piped answer', async () => {
  const loud = 'a\x1b[2Jb\x1b]0;title\x07c\x9b\r\x08d';
  const world = await createWorld(({ step }) =>
    step
      ? loud
      : {
          text: loud,
          calls: [
            ['Read', { path: 'loud.txt' }],
            ['Read', { path: loud }],
            [loud, loud],
          ],
        },
  );
  world.write('loud.txt', loud);
  const run = await world.cli('run', loud);
  expect(run.stdout).toBe(loud);
  const { id, result } = await world.agent(() => true);
  expect(result).toBe(loud);
  const views = [
    ['ps', '-a'],
    ['show', id],
    ['show', id, '--json'],
    ['show', loud],
    ['logs', id, '--full'],
  ];
  const shown = await Promise.all(views.map((args) => world.cli(...args)));
  for (const text of [run.stderr, ...shown.map(({ stdout, stderr }) => stdout + stderr)]) {
    expect(text).toMatch(/abc|a\\u001b/);
    expect(text).not.toMatch(/[^\P{Cc}\n\t]/u);
  }
});

test('notes follow the answer, on stderr', async () => {
  const world = await createWorld(({ step }) =>
    step === 0 ? call('Bash', { command: 'sleep 60', run_in_background: true, description: 'nap' }) : 'Done.',
  );
  const { stdout, stderr } = await world.cli('run', '--mode', 'yolo', '--quiet', 'go');
  expect([stdout, stderr]).toEqual(['Done.', expect.stringMatching(/^note: .*command/)]);
});
