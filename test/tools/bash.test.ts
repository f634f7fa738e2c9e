import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Leftovers } from '../../worker/tools/shell/leftovers.ts';
import { splitAtEndMark, startShell } from '../../worker/tools/shell/shell.ts';
import { killAll, uniqueSleep } from '../support/processes.ts';
import { toolbox } from './toolbox.ts';

test('gives stdout and stderr in order, with the exit code', async () => {
  const command = 'echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; printf 5; exit 7';
  expect(await toolbox().run('Bash', { command })).toEqual({
    content: '1\n2\n3\n4\n5\n[Command ended: exit code 7.]',
    exitCode: 7,
    isError: true,
  });
});

test.each([
  ['if', /syntax error.*exit code 2/s],
  ['-x', /not found.*exit code 127/s],
  ['kill -KILL $$', /exit code 137/],
  ['echo bye; kill 0', /killed by SIGTERM/],
  ['cat; read line; echo $?', /^1\n$/],
  ['sleep 0.01 & wait; yes | head -1', /^y\n$/],
  ['echo \0', /NUL/],
])('runs %j', async (command, result) => {
  expect(await toolbox().text('Bash', { command })).toMatch(result);
});

test("has only the turn's environment, its mark and settings against prompts", async () => {
  const { text, mark, cwd } = toolbox({}, { GIVEN: 'yes', PAGER: 'less' });
  const variables = (await text('Bash', { command: 'env' })).split('\n');
  const expected = ['GIVEN=yes', 'PAGER=cat', 'GIT_TERMINAL_PROMPT=0', `PWD=${cwd}`, `${mark.variable}=a1.1/1`];
  expect(variables).toEqual(expect.arrayContaining(expected));
  expect(variables.join()).not.toContain('VITEST');
});

test('runs a command too long for an argument, with stdin still closed', async () => {
  const command = `cat; wc -c <<'END'\n${'x'.repeat(3e6)}\nEND`;
  expect(Number(await toolbox().text('Bash', { command }))).toBe(3e6 + 1);
});

test('a long command that a signal ends gives only its own output', async () => {
  const command = `: ${'x'.repeat(120_000)}; echo last; kill -KILL $$`;
  expect(await toolbox().text('Bash', { command })).toBe('last\n[Command ended: exit code 137.]');
});

test('says so when the working folder is gone', async () => {
  const { text, at } = toolbox();
  expect(await text('Bash', { command: 'true' }, { cwd: at('gone') })).toMatch(/no longer exists/);
});

test('runs in cwd, and runs nothing if that is no folder', async () => {
  const { run, text, at, cwd } = toolbox({ "-it's $here/file": '' }, { CDPATH: '/' });
  for (const folder of ["-it's $here", at("-it's $here")])
    expect(await text('Bash', { command: 'pwd; ls', cwd: folder })).toBe(`${cwd}/-it's $here\nfile\n`);
  for (const folder of ['usr', "-it's $here/file"]) {
    expect(await run('Bash', { command: `touch ${at('ran')}`, cwd: folder })).toEqual({
      exitCode: 1,
      content: expect.stringContaining(`Nothing was run: cwd ${at(folder)} is no folder`),
      isError: true,
    });
  }
  expect(existsSync(at('ran'))).toBe(false);
});

test("has the shipped rg, after the user's own programs", async () => {
  const { text, at } = toolbox({ 'a.txt': 'walnut\n' });
  mkdirSync(at('bin'));
  symlinkSync('/bin/bash', at('bin/bash'));
  const bare = toolbox({}, { PATH: at('bin') });
  expect(await bare.text('Bash', { command: `rg -c walnut ${at('a.txt')}; echo $PATH` })).toMatch(
    new RegExp(`^1\n${at('bin')}:.*ripgrep.*\n$`),
  );
  expect(await text('Bash', { command: 'rg walnut' })).toBe('a.txt:walnut\n');
});

test.each([
  'not ok 10000 - rounds half up',
  'FAILED tests/test_pay.py::test_total - assert 1 == 2',
  '--- FAIL: TestTotal (0.00s)',
  '\x1b[31m  ✖ adds the tax\x1b[0m',
  "src/pay.ts(3,1): error TS2304: Cannot find name 'x'.",
  'test pay::total ... FAILED',
  'TypeError: total is not a function',
  'the upload has failed',
])('a long output keeps %j from its middle', async (failure) => {
  const noise = (n) => [
    `ok ${n} handles errors like TypeError: ${n.toString(36)}`,
    `part ${n.toString(36)}: 8 passed, 0 failed, errors: 0`,
    `test_${n.toString(36)}_failure PASSED`,
    `warn: retry ${n} after an error`,
  ];
  const lines = Array.from({ length: 20_000 }, (_, n) => noise(n)[n % 4]);
  lines.splice(9999, 2, failure, '  expected: 3');
  const content = await toolbox({ log: lines.join('\n') }).text('Bash', { command: 'cat log; exit 1' });
  expect(content).toContain(`\n9999\t${lines[9998]}\n10000\t${failure}\n10001\t  expected: 3\n`);
  expect(content.match(/^\d+\t/gm).length).toBeLessThan(20);
  expect(content.startsWith(lines[0]) && content.endsWith(`${lines.at(-1)}\n[Command ended: exit code 1.]`)).toBe(true);
});

test.each([2000, 200_000])('many long failures stay within %i characters', async (maxChars) => {
  const log = Array.from({ length: 3000 }, (_, n) => `not ok ${n.toString(36)} ${'x'.repeat(500)}`).join('\n');
  const content = await toolbox({ log }).text('Bash', { command: 'cat log' }, { maxChars });
  expect(content.length).toBeLessThanOrEqual(Math.min(maxChars, 30_000));
  expect(content).toMatch(/all of it is in.*\n\d+\tnot ok/s);
});

test.each(['%s &', 'nohup %s >/dev/null 2>&1 &', 'setsid -f %s >/dev/null 2>&1; exit 3'])(
  'what `%s` leaves running becomes a task, until it is gone',
  async (form) => {
    const { run, at, backgroundEnds } = toolbox();
    const sleep = uniqueSleep();
    const spare = { taskId: 'b1', outputPath: at('b1.log') };
    expect(await run('Bash', { command: form.replace('%s', sleep.command) }, { spare })).toMatchObject({
      content: expect.stringContaining('task_id: b1'),
      leftRunning: 'b1',
    });
    expect(backgroundEnds).toEqual([]);
    killAll(sleep.pids());
    await expect.poll(() => backgroundEnds).toEqual([['b1', 'none of its processes is left']]);
  },
);

test("a task's later output is saved, and a command that leaves nothing is no task", async () => {
  const { run, at } = toolbox();
  const spare = { taskId: 'b1', outputPath: at('b1.log') };
  expect(await run('Bash', { command: 'echo a & wait' }, { spare })).toEqual({ content: 'a\n' });
  await run('Bash', { command: '(until [ -e go ]; do sleep 0.01; done; echo later) & echo now' }, { spare });
  await run('Bash', { command: 'touch go' });
  await expect.poll(() => readFileSync(spare.outputPath, 'utf8')).toBe('later\n');
});

test('a command that has left nothing is no task, however long it takes to see that', async () => {
  const tools = toolbox();
  const shell = await startShell({ command: 'true' }, undefined, tools, () => {});
  await shell.gone();
  const adopted = new Leftovers({ taskId: 'b1', outputPath: tools.at('b1.log') }, tools.commands).adopt(shell);
  // This process stalls for longer than what is left is given to settle.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 350);
  expect(await adopted).toBeUndefined();
});

test('returns when the shell exits, and what it left running can go on printing', async () => {
  const { text, at } = toolbox();
  const command = '(until [ -e go ]; do sleep 0.01; done; seq 300000 && touch survived) & echo ok';
  expect(await text('Bash', { command })).toBe('ok\n');
  await text('Bash', { command: 'touch go' });
  await expect.poll(() => existsSync(at('survived'))).toBe(true);
});

test("a timeout kills the command's whole tree and no other, and keeps the output", async () => {
  const { run, commands } = toolbox();
  const [doomed, bystander] = [uniqueSleep(), uniqueSleep()];
  await run('Bash', { command: `${bystander.command} &` });
  commands.setPaused(true);
  const running = run('Bash', { command: `echo so far; ${doomed.stubborn}`, timeout: 0.001 });
  await expect.poll(() => [doomed.pids().length, bystander.pids().length]).toEqual([4, 1]);
  commands.setPaused(false);
  expect(await running).toEqual({
    isError: true,
    stopped: 'timeout',
    content: expect.stringMatching(/^so far\n.*timed out.*larger/s),
  });
  expect([doomed.pids().length, bystander.pids().length]).toEqual([0, 1]);
});

test('a timeout beyond the longest timer does not fire at once', async () => {
  expect(await toolbox().text('Bash', { command: 'sleep 0.05; echo done', timeout: 1e9 })).toBe('done\n');
});

test('cancelling ends the command', async () => {
  const sleep = uniqueSleep();
  const abort = new AbortController();
  const running = toolbox().text('Bash', { command: sleep.command }, { signal: abort.signal });
  await expect.poll(sleep.pids).toHaveLength(1);
  abort.abort();
  expect([await running, sleep.pids()]).toEqual([expect.stringMatching(/cancelled/), []]);
});

test.each([
  [400, 600],
  [20_000, 200_000],
  [500_000, 200_000],
])('cuts %i emoji between characters to fit %i, and saves them all', async (count, maxChars) => {
  const whole = `start${'😀'.repeat(count)}end`;
  const { text, output, outputPath } = toolbox({ whole });
  const content = await text('Bash', { command: 'cat whole' }, { maxChars });
  expect(content.length).toBeLessThanOrEqual(Math.min(maxChars, 30_000));
  expect(content).toMatch(new RegExp(`^start😀+\n\\[.*${outputPath}\\.\\]\n😀+end$`, 'u'));
  expect(output() === whole).toBe(true);
});

test('the output file stops at 16 MiB, and both it and the result say so', async () => {
  const { text, output, outputPath } = toolbox();
  expect(await text('Bash', { command: 'yes | head -c 50000000; echo last' })).toMatch(/first 16 MiB.*last\n$/s);
  expect(statSync(outputPath).size).toBe(16 * 2 ** 20);
  expect(output().slice(-100)).toMatch(/stops at 16 MiB/);
});

test.runIf(existsSync('/dev/full'))('a full disk loses only the middle of the output', async () => {
  const content = await toolbox().text('Bash', { command: 'seq 100000' }, { outputPath: '/dev/full' });
  expect(content).toMatch(/^1\n.*the disk is full.*100000\n$/s);
});

test('a background command returns at once, streams to its file and reports its end', async () => {
  const { text, output, backgroundEnds, mark } = toolbox();
  const command = `echo $${mark.variable}; until [ -e go ]; do sleep 0.01; done; exit 4`;
  expect(await text('Bash', { command }, { taskId: 'b1' })).toMatch(/task_id: b1.*TaskOutput.*TaskStop/s);
  await expect.poll(output).toBe('a1.1/b1\n');
  expect(backgroundEnds).toEqual([]);
  await text('Bash', { command: 'touch go' });
  await expect.poll(() => backgroundEnds).toEqual([['b1', 'exit code 4']]);
});

test('a background command obeys a timeout that it was given', async () => {
  const { run, backgroundEnds } = toolbox();
  await run('Bash', { command: uniqueSleep().command, timeout: 0.05 }, { taskId: 'b1' });
  await expect.poll(() => backgroundEnds).toEqual([['b1', expect.stringMatching(/timed out/)]]);
});

test('the end of the output is found wherever chunks divide it', () => {
  const text = fc.string({ unit: fc.constantFrom('\x1e', '\x1ewor', 'x') });
  const property = fc.property(text, text, fc.integer({ min: 1, max: 12 }), (before, after, size) => {
    const bytes = Buffer.from(`${before}\x1eword042${after}`);
    const [pieces, codes] = [[], []];
    const onChunk = splitAtEndMark('word', pieces.push.bind(pieces), (code) => codes.push([code, pieces.join('')]));
    for (let at = 0; at < bytes.length; at += size) onChunk(bytes.subarray(at, at + size));
    expect([pieces.join(''), codes]).toEqual([before + after, [[42, before]]]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
