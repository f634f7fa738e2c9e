import { Option } from 'commander';
import { expect, test } from 'vitest';
import { bashReplies, splitLine } from '../../cli/completions/bash.ts';
import { suggest } from '../../cli/completions/suggest.ts';
import { createProgram } from '../../cli/program.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';

async function offered(line, program = createProgram()) {
  const { kind, candidates } = await suggest(program, splitLine(line).words);
  return kind === 'words' ? candidates.map(({ value }) => value) : kind;
}

test.each([
  ['unp', ['unpause']],
  ['help unp', ['unpause']],
  ['_', []],
  ['nonsense ', []],
  ['run --isolation ', ['process', 'thread', 'remote']],
  ['run "a --mode" --isolation=t', ['--isolation=thread']],
  ['run --timeout ', []],
  ['run --model --isolation p', []],
  ['run -- --is', []],
  ['swarm --items ', 'files'],
  ['run --cwd=', 'folders'],
  ['swarm --template-file f --templ', ['--template-file']],
  ['kill --force --fo', []],
  ['completions ', ['bash', 'zsh', 'fish']],
  ['status ', ['--json', '--help']],
])('after "%s" comes %j', async (line, expected) => {
  expect(await offered(line)).toEqual(expected);
});

test('a new command needs nothing of its own', async () => {
  const program = createProgram();
  const inner = program.command('later').command('inner').argument('<file>');
  inner.addOption(new Option('--size <size>').choices(['big']));
  expect(await offered('later i', program)).toEqual(['inner']);
  expect(await offered('later inner --size ', program)).toEqual(['big']);
  expect(await offered('later inner --size big ', program)).toBe('files');
});

test.each([
  ['x --model q:', '', 'q:7b', ['7b']],
  ['x --type=a', 'a', '--type=a $(b)', ['a\\ \\$\\(b\\)']],
  ['x a\\ ', 'a\\ ', 'a b', ['a\\ b']],
  ['x "a', 'a', 'a b', ['a b']],
  ['x "a', 'a', 'a`b`', []],
])('bash gets only what it replaces, quoted: %s', (line, replaced, value, expected) => {
  expect(bashReplies([{ value, about: 'more' }], line, replaced, false)).toEqual(expected);
});

test('each command is offered its own kind of id, and no daemon is started', async () => {
  const replies = { done: 'Done.', asks: call('Bash', { command: 'touch made' }) };
  const world = await createConnectedWorld(({ name }) => replies[name] ?? HANG);
  const complete = async (...words) => (await world.cli('__complete', 'fish', '--', ...words)).stdout;
  const ids = async (...words) => new Set((await complete(...words, '')).match(/^[ar][0-9a-f]{8}/gm));
  const ended = await world.finish('<<done>> \x1b]0;title\x07one\ttwo');
  const paused = await world.start('<<hangs>>');
  await world.request('pause', { id: paused.id });
  const asking = await world.start('<<asks>>', { mode: 'manual', onAsk: 'wait' });
  const request = await until(async () => (await world.request('approvals', {})).requests[0]);

  expect(await complete('resume', '')).toBe(`words\n${ended.id}\tagent, completed: <<done>> one two`);
  expect(await ids('kill', paused.id)).toEqual(new Set([asking.id]));
  expect(await ids('unpause')).toEqual(new Set([paused.id]));
  expect(await ids('approve')).toEqual(new Set([request.id]));
  expect(await ids('answer')).toEqual(new Set());
  expect(await ids('show')).toEqual(new Set([ended.id, paused.id, asking.id]));

  await world.cli('stop');
  // What has not come within three seconds is not offered, and then a person presses Tab again.
  await expect.poll(() => ids('resume')).toEqual(new Set([ended.id, paused.id, asking.id]));
  await expect.poll(() => complete('run', '--type', 'exp')).toMatch(/^words\nexplore\t\S.*$/);
  await expect.poll(() => complete('run', '--model', '')).toBe('words\nscripted\tthe default');
  expect((await world.cli('status')).exitCode).toBe(3);
});
