import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { inDaemon } from '../support/connected-world.ts';
import { delegate, until } from '../support/world.ts';
import { CHANGE_CODE, IMPORTS, install, SITE } from '../workspace/installed.ts';
import { contentsOf } from '../workspace/support.ts';
import { createSandboxed } from './played.ts';
import './support.ts';

const IN_WORKTREE = { worktree: true };
const KIND = 'stat -f -c %T node_modules env | grep -c overlay; true';
const UPGRADE = `echo 'module.exports = "upgraded"' > node_modules/dep/index.js; rm node_modules/dep/large.bin`;
const APART = '---\ndescription: Works apart\nisolation: worktree\n---\nDo the task.\n';

async function createInstalled() {
  const world = await createSandboxed();
  install(world);
  world.write('../home/agents/apart.md', APART);
  return world;
}

test('sandboxed commands get overlays that lead to their code, which a resume, a person and a merge all find right', async () => {
  const world = await createInstalled();
  const before = contentsOf(world.cwd);
  let mounts;
  world.children.child = [
    `${CHANGE_CODE}; ${UPGRADE}; git init -q node_modules/planted; ${KIND}`,
    () => {
      mounts = readFileSync('/proc/self/mountinfo', 'utf8');
      return `${IMPORTS}; node -p "require('./packages/app')"; node_modules/.bin/tool; env/bin/script; head -1 ${SITE}/*.pth`;
    },
    undefined,
    `${KIND}; ${IMPORTS}`,
  ];
  await world.play([delegate('child', { subagent_type: 'apart' })]);
  const { id, worktree } = await world.child('child');
  const { root } = worktree;
  const imported = 'ours,ours,ours,upgraded\n';
  expect(world.resultsOf('child')).toEqual(['2\n', `${imported}ours\nours\n${root}/env\n${root}/packages\n`]);
  expect([mounts.includes(world.root), existsSync(join(root, 'node_modules'))]).toEqual([false, false]);

  await world.json('resume', id, 'Go on');
  expect(world.resultsOf('child').at(-1)).toBe(`2\n${imported}`);

  await world.cli('worktree', id);
  expect(['dep', 'planted'].map((name) => readdirSync(join(root, 'node_modules', name)))).toEqual([['index.js'], []]);
  expect(contentsOf(world.cwd)).toEqual(before);
  expect(await world.merge(id)).toMatchObject({ files: ['packages/lib/index.js'], saved: [], warnings: [] });
  expect(readdirSync(dirname(root))).toEqual([]);
});

test('a server, a later command and a subagent share one mount, and a file tool then gets all that they wrote', async () => {
  const world = await createInstalled();
  const wait = (file) => `until [ -e node_modules/${file} ]; do sleep 0.02; done`;
  world.children.child = [`${KIND}; touch node_modules/asked; ${wait('answered')}`];
  const server = `${wait('asked')}; touch node_modules/answered; ${wait('written')}; touch node_modules/seen; sleep 600`;
  const { worktree } = await world.play(
    [
      `(${server}) >/dev/null 2>&1 & ${UPGRADE}`,
      delegate('child', { subagent_type: 'coder' }),
      ['Read', { path: 'node_modules/dep/index.js' }],
      ['Write', { path: 'node_modules/written', content: '' }],
      `${wait('seen')}; ${KIND}; ls node_modules/dep`,
    ],
    IN_WORKTREE,
  );
  const results = world.resultsOf('root');
  expect([world.resultsOf('child'), results[2], results[4]]).toEqual([
    ['2\n'],
    expect.stringContaining('upgraded'),
    '1\nindex.js\n',
  ]);
  expect([worktree.state, readdirSync(dirname(worktree.root))]).toEqual(['unchanged', []]);
});

test("the folders can be removed, and a subagent's worktree starts with its parent's installs", async () => {
  const world = await createInstalled();
  world.write('clean.sh', 'rm -rf env\n');
  world.children.child = [`${CHANGE_CODE}; ${IMPORTS}; ${KIND}`];
  await world.play(
    [`echo 'module.exports = "upgraded"' > node_modules/dep/index.js`, delegate('child', { subagent_type: 'apart' })],
    IN_WORKTREE,
  );
  expect(world.resultsOf('child')).toEqual(['ours,ours,ours,upgraded\n2\n']);

  await world.play([KIND, 'rm -rf node_modules && echo gone', 'sh clean.sh', 'sh clean.sh && ls'], IN_WORKTREE);
  expect(world.resultsOf('root')).toEqual([
    '2\n',
    'gone\n',
    expect.stringContaining('Run the command again'),
    'clean.sh\nnotes.txt\npackages\n',
  ]);
  expect(world.exists('node_modules/dep/large.bin') && world.exists('env/pyvenv.cfg')).toBe(true);
});

test('deny rules and the hiding of secret files hold for the copy', async () => {
  const world = await createInstalled();
  world.write('env/site.key', 'the word is quince');
  world.write('env/pip.conf', '[global]\nindex-url = https://me:made-up-password-1234@example.invalid/simple\n');
  const deny = ['Read(*.key)', 'Edit(node_modules/dep/**)'];
  await world.play(['cat env/site.key; touch node_modules/dep/new; ls node_modules/dep'], { ...IN_WORKTREE, deny: [] });
  expect(world.resultsOf('root')[0]).toMatch(/quince.*new/s);
  world.write('peek.sh', 'cat env/site.key; touch node_modules/dep/new; ls node_modules/dep; true');
  await world.play(['sh peek.sh 2>/dev/null'], { ...IN_WORKTREE, deny });
  expect(world.resultsOf('root')).toEqual(['index.js\nlarge.bin\n']);

  await world.play(['cat env/p*.conf | wc -c; ls env/bin'], { ...IN_WORKTREE, type: 'explore' });
  expect(world.resultsOf('root')).toEqual(['0\nscript\n']);
});

test('where no overlay can be mounted, a sandboxed command gets a copy', async () => {
  const world = await createSandboxed({
    alter: inDaemon((code) => code.replace('-t overlay', '-t unknown')),
  });
  install(world);
  await world.play([`${CHANGE_CODE}; ${KIND}; ${IMPORTS}`], IN_WORKTREE);
  expect(world.resultsOf('root')).toEqual(['0\nours,ours,ours,installed\n']);
});

test('what was installed outlasts a crash, and no mount does', async () => {
  const world = await createInstalled();
  const { id } = await world.begin([UPGRADE, world.sleep.command, `${KIND}; ${IMPORTS}`], IN_WORKTREE);
  await until(() => world.sleep.pids().length > 0);
  await world.crashDaemon();
  await until(() => world.sleep.pids().length === 0);
  expect(readFileSync('/proc/self/mountinfo', 'utf8')).not.toContain(world.root);
  await world.json('resume', id, 'Go on');
  expect(world.resultsOf('root').at(-1)).toBe('2\noriginal,original,original,upgraded\n');
});
