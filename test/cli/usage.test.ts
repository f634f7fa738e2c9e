import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MAX_PROMPT_CHARS } from '../../shared/protocol/version.ts';
import { createWorld } from '../support/world.ts';

test.each([
  [[], /Usage: agentd/],
  [['rnu'], /Did you mean run/],
  [['run'], /no prompt/],
  [['run', 'two', 'words'], /too many arguments/],
  [['run', ' '], /prompt is empty/],
  [['run', '--fast', 'go'], /unknown option '--fast'/],
  [['run', '--timeout', 'soon', 'go'], /90s, 5m/],
  [['run', '--max-steps', '1.5', 'go'], /whole number/],
  [['run', '--mode', 'wild', 'go'], /manual, auto, yolo/],
  [['kill'], /--all/],
  [['kill', 'a1', '--all'], /not both/],
  [['\x1b[2Jx'], /unknown command 'x'/],
])('%j is bad usage, and starts no daemon', async (args, message) => {
  const world = await createWorld();
  const { exitCode, stdout, stderr } = await world.cli(...args);
  expect(stderr).toMatch(message);
  expect([exitCode, stdout, existsSync(world.env.AGENTD_HOME)]).toEqual([2, '', false]);
});

test('help goes to stdout, with examples', async () => {
  const world = await createWorld();
  const { exitCode, stdout } = await world.cli('run', '--help');
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/--budget-tokens[^]*Examples:/);
});

test('an oversized prompt is refused', async () => {
  const world = await createWorld();
  const { exitCode, stderr } = await world.cliWith({ input: 'x'.repeat(MAX_PROMPT_CHARS + 1) }, 'run', '-');
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('longer than')]);
});

test('an unknown id, type or folder exits with 2 and one line that names it', async () => {
  const world = await createWorld(() => 'Unused.');
  const mistakes = [
    ...['show', 'logs', 'wait', 'kill', 'resume', 'pause', 'rm'].map((command) => [command, 'wizard']),
    ['run', '--type', 'wizard', 'go'],
    ['run', '--cwd', 'wizard', 'go'],
  ];
  for (const args of mistakes) {
    const { exitCode, stdout, stderr } = await world.cli(...args);
    expect([args, exitCode, stdout, stderr]).toEqual([args, 2, '', expect.stringMatching(/^error: .*wizard.*$/)]);
  }
});
