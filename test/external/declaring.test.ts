import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeFile } from '../support/scratch.ts';
import { relay } from '../support/world.ts';
import { createToyWorld, declaration, DONE } from './support.ts';

const refusalOf = (world, options) =>
  world.begin([[DONE]], options).then(
    () => 'started',
    ({ message }) => message,
  );

test('a preset is a type once its program is installed, and a model may start it once it is declared', async () => {
  const model = (request) => relay(request, ['Agent', { subagent_type: 'codex', prompt: 'Go.' }]);
  const world = await createToyWorld({ model, config: '[external.gone]\ncommand = "no-such-program --acp"' });
  const bin = join(world.root, 'bin');
  world.env.PATH = `${bin}:/usr/bin:/bin`;
  const { stdout } = await world.cli('types');
  expect(stdout).toContain(
    'codex: codex-acp is not installed. To get it: npm install -g @agentclientprotocol/codex-acp',
  );
  expect(stdout).toContain('Put only the program in command');
  expect(await refusalOf(world, { type: 'codex' })).toContain('npm install -g');

  writeFile(join(bin, 'codex-acp'), '#!/bin/sh\necho "got $OPENAI_API_KEY" | cut -c1-11 >&2\n');
  chmodSync(join(bin, 'codex-acp'), 0o755);
  expect((await world.play([], { type: 'codex' })).error).toContain('got sk-test');
  expect((await world.finish('<<root>>')).result).not.toContain('exited with');
  world.write('.agentd/agents/theirs.md', '---\nextend: codex\n---\n');
  expect(await refusalOf(world, { type: 'theirs' })).toContain('only if you have declared it');
  world.configure('[external.Codex]');
  expect((await world.finish('<<root>>')).result).toContain('codex exited with code 0');
});

test('an agent file extends one with its prompt, but not with a whitelist, and a project needs trust', async () => {
  const world = await createToyWorld();
  world.write('.agentd/agents/terse.md', '---\nextend: toy\nmodel: large\n---\nBe terse.\n');
  world.write('.agentd/agents/limited.md', '---\nextend: toy\ntools: Read\n---\n');
  world.write('.agentd/agents/coder.md', '---\nextend: toy\noverride: true\n---\n');
  world.write('.agentd/external.toml', declaration('theirs') + declaration('codex'));
  const terse = await world.play([[{ tell: 'heard' }, { tell: 'model' }]], { type: 'terse' });
  expect(terse.result).toBe('["Be terse.\\n\\nThe task."]"large"');
  expect(await refusalOf(world, { type: 'limited' })).toContain('cannot hold it to tools');
  expect(await refusalOf(world, { type: 'theirs' })).toContain('agentd trust');
  const { problems, types } = await world.request('types', { caller: world.caller });
  expect(problems.join('\n')).toMatch(/codex is already the name[^]*cannot replace a built-in/);
  expect(types.find(({ name }) => name === 'coder').external).toBeUndefined();

  const { digest } = await world.request('trust', { caller: world.caller });
  await world.request('trust', { caller: world.caller, grant: digest });
  expect((await world.play([[DONE]], { type: 'theirs' })).result).toBe('Done.');
  world.write('.agentd/external.toml', declaration('theirs', 'env = ["OPENAI_API_KEY"]'));
  expect(await refusalOf(world, { type: 'theirs' })).toContain('changed since you trusted it');
});

test("agentd does not run the hooks of Claude Code's settings for a program that reads them", async () => {
  const world = await createToyWorld({
    config: declaration() + declaration('reader', 'settings = ["~/.claude/settings.json"]'),
  });
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo x >> ../stopped' }] }] };
  writeFile(join(world.env.HOME, '.claude/settings.json'), JSON.stringify({ hooks }));
  await world.play([[DONE]], { type: 'reader' });
  await world.play([[DONE]]);
  expect(world.read('../stopped')).toBe('x\n');
});

test('what cannot be kept is refused at the start, unless the user has waived it', async () => {
  const world = await createToyWorld();
  const hook = '[[hooks]]\nevent = "PreToolUse"\ncommand = "true"\n';
  const table: [string, object, RegExp][] = [
    ['[sandbox]\nenabled = false\n', { mode: 'auto' }, /needs the sandbox.*--mode yolo/],
    ['[sandbox]\nenabled = false\n', { plan: true }, /Nothing else keeps it read-only/],
    ['', { deny: ['Bash(git push *)'] }, /deny rule Bash\(git push \*\).*waive = \["rules"]/],
    ['', { deny: ['Read(.env)'] }, /yolo has no sandbox/],
    ['[permissions]\nask = ["WebSearch"]\n', {}, /ask rule WebSearch/],
    ['disabled_tools = ["Bash"]\n', {}, /Bash in disabled_tools/],
    [hook, {}, /PreToolUse hook/],
    ['', { budgetTokens: 1000 }, /a budget/],
    ['[limits]\ndaily_cost = 5\n', {}, /daily_cost/],
    ['[external.x]\ncommand = "sh"\nstate = ["$HOME/.x"]\n', { type: 'x' }, /Write \$\{HOME}/],
    ['[external.x]\ncommand = "sh"\nstate = ["~/.x"]\nlogin = ["~/.x"]\n', { type: 'x' }, /change its settings/],
    ['', { isolation: 'remote' }, /remote|cluster/],
  ];
  for (const [config, options, expected] of table) {
    world.configure(config + declaration());
    expect(await refusalOf(world, options)).toMatch(expected);
  }
  expect(await world.records()).toEqual([]);

  world.configure(declaration('toy', 'waive = ["rules", "budgets"]'));
  const options = { deny: ['Bash(git push *)'], budgetCost: 1 };
  const run = await world.play([[{ sh: 'git push', asks: true }, { cost: 2 }, { sh: world.sleep.command }]], options);
  expect([run.reason, (await world.results(run))[0]]).toEqual(['budget', expect.stringContaining('Bash(git push *)')]);
  for (const method of ['fork', 'compact'])
    await expect(
      world.request(method, { id: run.id, caller: world.caller, prompt: 'Go.', options: {} }),
    ).rejects.toThrow('keeps its own conversation');
});
