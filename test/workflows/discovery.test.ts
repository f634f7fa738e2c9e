import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model-server.ts';
import { createWorkflowWorld } from './world.ts';

const returning = (value, name) => `${name ? `export const meta = { name: '${name}' };` : ''} return '${value}';`;

async function createSavedWorld() {
  const world = await createWorkflowWorld();
  const from = (folder = '.') => ({ cwd: world.path(folder), env: world.env });
  return {
    ...world,
    list: (folder) => world.request('workflows', { caller: from(folder) }),
    /** What the script of that name returns. */
    named: async (name, folder) =>
      (await world.wait(await world.request('workflow', { caller: from(folder), script: { name }, options: {} }))).data,
  };
}

test("a name means the user's script, then a plugin's, then the shipped one, and a project's hides none", async () => {
  const world = await createSavedWorld();
  world.write('../kit/workflows/review.js', returning('plugin'));
  expect((await world.cli('plugin', 'add', '../kit')).stdout).toMatch(/Workflows.*review/);
  const folders = { '.agentd': 'project', '.claude': 'project', '../home': 'user', '../user/.claude': 'user' };
  for (const folder of Object.keys(folders)) world.write(`${folder}/workflows/review.js`, returning(folder));
  const listed = async () => (await world.list()).workflows.filter(({ name }) => name.endsWith('review'));
  expect((await listed()).map(({ name }) => name)).toEqual([
    'project:review',
    'user:review',
    'kit:review',
    'agentd:review',
  ]);
  expect(await world.named('kit:review')).toBe('plugin');

  for (const [folder, origin] of Object.entries(folders)) {
    if (origin === 'user') expect(await world.named('review')).toBe(folder);
    else await expect(world.named('review')).rejects.toThrow(/Say which: project:review for .*, or user:review for /);
    expect(await world.named(`${origin}:review`)).toBe(folder);
    rmSync(world.path(`${folder}/workflows/review.js`));
  }
  expect(await world.named('review')).toBe('plugin');
  await world.cli('plugin', 'rm', 'kit');
  expect(await listed()).toMatchObject([{ name: 'review', origin: 'builtin' }]);
});

test("a script answers to its meta's name and its file's, in any case and from any folder of the project", async () => {
  const world = await createSavedWorld();
  world.write('.claude/workflows/first.workflow.mjs', returning('first', 'Tidy'));
  world.write('.claude/workflows/a-copy.js', returning('copy', 'ship'));
  world.write('.claude/workflows/ship.js', returning('original', 'ship'));
  world.write('src/.claude/workflows/inner.js', returning('inner'));
  const found = ['tidy', 'first.workflow', 'ship', 'a-copy'].map((name) => world.named(name, 'src'));
  expect(await Promise.all(found)).toEqual(['first', 'first', 'original', 'copy']);
  await expect(world.named('inner', 'src')).rejects.toThrow(/no workflow "inner".*Tidy.*review\.\n.*src.*not searched/);
});

test('a broken script is named in the list, hides no other, and lets no other run in its place', async () => {
  const world = await createSavedWorld();
  const files = {
    'good.js': "export const meta = { description: 'Red \\x1b[31mtext', phases: ['One'] }; return 1",
    'review.js': '\nconst = 1',
    'binary.js': Buffer.from([0x7f, 0x45, 0, 0, 1, 0, 0, 2, 3]),
    'empty.js': '',
    'typed.ts': 'return 1',
    'agentd.d.ts': '',
    'jsconfig.json': '{}',
    'README.md': 'Ours.',
    'shared/helper.js': 'not a script',
  };
  for (const [name, text] of Object.entries(files)) world.write(`.agentd/workflows/${name}`, text);
  symlinkSync(world.path('notes.txt'), world.path('.agentd/workflows/link.js'));
  symlinkSync('gone.js', world.path('.agentd/workflows/dangling.js'));

  const { stdout, stderr, exitCode } = await world.cli('workflow', 'list');
  expect([exitCode, stdout.match(/^\S+/gm)]).toEqual([0, ['good', 'best-of', 'migrate', 'agentd:review']]);
  expect(stdout).not.toContain('\x1b');
  expect(stderr.match(/(?<=workflows\/)[\w.]+/g).toSorted()).toEqual([
    'binary.js',
    'dangling.js',
    'empty.js',
    'link.js',
    'review.js',
    'typed.ts',
  ]);
  expect(stderr).toMatch(/link\.js: it links to a file that is not JavaScript/);
  await expect(world.named('project:review')).rejects.toThrow(/review\.js, line 2/);
  expect(await world.named('good')).toBe(1);
});

test('a script runs however an editor has saved it', async () => {
  const world = await createSavedWorld();
  const text = "export const meta = { description: 'é' };\r\nreturn `é\r\n`;\r\n";
  world.write('.agentd/workflows/marked.js', `\uFEFF#!/usr/bin/env agentd\r\n${text}`);
  world.write('.agentd/workflows/wide.js', Buffer.from(`\uFEFF${text}`, 'utf16le'));
  for (const name of ['marked', 'wide']) {
    expect(await world.named(name)).toBe('é\n');
    expect((await world.json('workflow', 'run', `.agentd/workflows/${name}.js`)).data).toBe('é\n');
  }
});

test('no agent changes a saved workflow unasked, even through a link or from a worktree', async () => {
  const world = await createSavedWorld();
  // The user's own are kept in this repository, as with dotfiles.
  for (const [folder, link] of [
    ['dotfiles/agentd', join(world.env.AGENTD_HOME, 'workflows')],
    ['dotfiles/claude', join(world.env.HOME, '.claude/workflows')],
  ]) {
    world.write(`${folder}/keep`, '');
    mkdirSync(join(link, '..'), { recursive: true });
    symlinkSync(world.path(folder), link);
  }
  world.write('tools/keep', '');
  mkdirSync(world.path('.agentd'));
  symlinkSync('../tools', world.path('.agentd/workflows'));
  world.write('scripts/linked.js', returning('mine'));
  mkdirSync(world.path('.claude/workflows'), { recursive: true });
  symlinkSync('../../scripts/linked.js', world.path('.claude/workflows/linked.js'));

  const write = async (path, options) => {
    const prompt = `write ${path}`;
    const steps = [call('Read', { path }), call('Write', { path, content: 'return 1' })];
    world.replies[prompt] = ({ step, last }) => steps[step] ?? last;
    const { changedFiles } = await world.finish(prompt, { mode: 'auto', onAsk: 'deny', ...options });
    return changedFiles?.length ? path : [];
  };
  const guarded = ['.agentd/workflows', '.claude/workflows', '.Claude/Workflows', 'dotfiles/agentd', 'dotfiles/claude'];
  const written = [];
  for (const folder of [...guarded, 'tools', 'scripts']) written.push(await write(`${folder}/new.js`));
  written.push(await write('scripts/linked.js'), await write('.claude/workflows/new.js', { worktree: true }));
  expect(written.flat()).toEqual(['scripts/new.js']);
  expect(await write('.claude/workflows/new.js', { allow: ['Edit(.claude/workflows/new.js)'] })).not.toEqual([]);
});
