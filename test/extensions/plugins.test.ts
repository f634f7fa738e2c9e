import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { BIN, relay } from '../support/world.ts';

const GUARD = { type: 'command', command: "sh '${CLAUDE_PLUGIN_ROOT}/guard.sh'", timeout: 50 };
const FILES = {
  '.claude-plugin/plugin.json': JSON.stringify({ name: 'kit', version: '1.0.0', hooks: './hooks/hooks.json' }),
  'hooks/hooks.json': JSON.stringify({
    hooks: { PreToolUse: [{ matcher: 'Write', hooks: [GUARD] }], Setup: [] },
  }),
  'hooks.toml': '[[hooks]]\nevent = "SessionStart"\ncommand = "cat $AGENTD_PLUGIN_ROOT/shared.txt"\n',
  'guard.sh': 'echo The kit says no. >&2; exit 2',
  'shared.txt': 'Shared words.',
  'agents/auditor.md': '---\nname: auditor\ndescription: Audits.\n---\nYou audit.',
  'skills/audit/SKILL.md': '---\ndescription: For audits.\n---\nRead ${CLAUDE_PLUGIN_ROOT}/shared.txt.',
  '.mcp.json': JSON.stringify({ mcpServers: { ledger: { command: 'true', env: { TOKEN: 'walnut' } } } }),
};

test('a plugin is shown, added whole or not at all, used, replaced and removed', async () => {
  let wanted = [];
  const world = await createConnectedWorld((request) => relay(request, ...wanted));
  const source = join(world.root, 'source');
  const plugins = join(world.env.AGENTD_HOME, 'plugins');
  const kit = join(plugins, 'kit');
  const stage = (more) => world.request('stagePlugin', { caller: { cwd: world.cwd, env: world.env }, source, ...more });
  for (const [name, content] of Object.entries(FILES)) world.write(join(source, name), content);
  for (const words of ['init -q', 'add -A', 'commit -qm Begin', 'tag v1']) world.git('-C', source, ...words.split(' '));

  const unasked = await world.cli('plugin', 'add', source);
  expect(unasked).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('--yes') });
  for (const shown of [GUARD.command, 'SessionStart', '"command":"true"', 'Agents: auditor', 'Skills: audit', 'Setup'])
    expect(unasked.stdout).toContain(shown);
  await expect.poll(() => readdirSync(plugins)).toEqual([]);

  wanted = [['Bash', { command: `"${process.execPath}" "${BIN}" plugin add --yes ${source}` }]];
  expect((await world.finish('Add it')).result).toContain("An agent's own commands");

  symlinkSync('../repo/notes.txt', join(source, 'link'));
  await expect(stage()).rejects.toThrow('link is a link that leaves the plugin');
  rmSync(join(source, 'link'));
  world.write(join(source, 'hooks/hooks.json'), '{');
  await expect(stage()).rejects.toThrow(/^hooks\/hooks\.json is not valid JSON/);
  await expect(stage({ name: '../up' })).rejects.toThrow('cannot name a plugin');
  await expect(stage({ source: '.' })).rejects.toThrow('brings nothing');
  await expect(stage({ source: world.root })).rejects.toThrow("holds agentd's home");
  await expect(stage({ source: `file://${world.root}/absent` })).rejects.toThrow('could not be cloned');
  await expect(world.request('addPlugin', {})).rejects.toThrow('No plugin is staged');
  expect(readdirSync(plugins)).toEqual([]);

  expect(await world.cli('plugin', 'add', '--yes', `file://${source}#v1`)).toMatchObject({ exitCode: 0 });
  wanted = [
    ['Write', { path: 'a.txt', content: '' }],
    ['Skill', { skill: 'audit' }],
    ['Read', { path: join(kit, 'shared.txt') }],
    ['Read', { path: join(kit, '.mcp.json') }],
  ];
  await world.finish('<<user>>', { type: 'auditor', mode: 'auto', onAsk: 'deny' });
  expect(world.model.from('user')[0].last).toContain('Shared words.');
  expect(world.resultsOf('user')).toEqual(
    ['The kit says no.', `Read ${kit}/shared.txt.`, 'Shared words.', 'needs approval'].map((text) =>
      expect.stringContaining(text),
    ),
  );

  await expect(stage()).rejects.toThrow('--replace');
  await expect(stage({ replace: true })).rejects.toThrow('not valid JSON');
  expect(await world.json('plugin', 'list')).toMatchObject([{ name: 'kit', from: `file://${source}#v1` }]);
  world.write(join(source, 'hooks/hooks.json'), '{"hooks": {}}');
  await stage({ replace: true });
  world.write(join(source, 'hooks.toml'), 'changed after it was shown');
  await world.request('addPlugin', {});
  expect((await world.request('plugins', {})).plugins).toMatchObject([{ hooks: [{ event: 'SessionStart' }] }]);

  world.write(join(kit, 'hooks.toml'), 'broken');
  await expect(world.start('Hello')).rejects.toThrow('agentd plugin rm kit');
  await expect(world.request('removePlugin', { name: '..' })).rejects.toThrow('There is no plugin');
  expect(await world.cli('plugin', 'rm', 'kit')).toMatchObject({ exitCode: 0 });
  expect(readdirSync(plugins)).toEqual([]);
});
