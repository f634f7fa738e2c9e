import { existsSync, readdirSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { Relocation } from '../../daemon/machine/dependencies/relocate.ts';
import { delegate } from '../support/world.ts';
import { CHANGE_CODE, IMPORTS, install, SITE } from './installed.ts';
import { contentsOf, createTreeWorld } from './support.ts';

const bash = (command) => ['Bash', { command }];

test("a worktree's dependencies are its own, lead to its code, and are no part of its work", async () => {
  const world = await createTreeWorld();
  install(world);
  Object.assign(world.env, { VIRTUAL_ENV: world.path('env'), PATH: `${world.path('env/bin')}:${world.env.PATH}` });
  const before = contentsOf(world.cwd);
  world.plays.root = [
    ['Edit', { path: 'node_modules/dep/index.js', old_string: 'installed', new_string: 'edited' }],
    bash(
      `${CHANGE_CODE}; ${IMPORTS}; node -p "require('./packages/app') + require('sibling')"; node_modules/.bin/tool`,
    ),
    bash(`script; echo $VIRTUAL_ENV; cat ${SITE}/*.pth`),
    bash('touch env/new; git add -A; git status --short'),
  ];
  world.plays.root.unshift(['Read', { path: 'node_modules/dep/index.js' }]);
  const { id, worktree, changedFiles } = await world.finish('<<root>>', { worktree: true });
  const { root } = worktree;
  expect(world.resultsOf('root').slice(1)).toEqual([
    expect.stringContaining('will not be merged'),
    'ours,ours,ours,edited\nourssibling\nours\n',
    `${root}/env\n${root}/env\n${root}/packages\n${world.cwd}-other\n`,
    'M  packages/lib/index.js\n',
  ]);
  expect(changedFiles).toEqual([join(root, 'packages/lib/index.js')]);
  expect(contentsOf(world.cwd)).toEqual(before);

  expect(await world.merge(id)).toMatchObject({ files: ['packages/lib/index.js'], saved: [], warnings: [] });
  expect([world.read('node_modules/dep/index.js'), readdirSync(dirname(root))]).toEqual([
    'module.exports = "installed"',
    [],
  ]);
});

test('a fork and a subagent get what was installed in the worktree, and only what is needed is copied', async () => {
  const world = await createTreeWorld();
  install(world);
  world.write('../home/agents/apart.md', '---\ndescription: Works apart\nisolation: worktree\n---\nDo the task.\n');
  world.plays.root = [
    bash(`echo 'module.exports = "upgraded"' > node_modules/dep/index.js; rm -r env; touch a`),
    delegate('child', { subagent_type: 'apart' }),
    delegate('idle', { subagent_type: 'apart' }),
  ];
  world.plays.child = [bash(`${CHANGE_CODE}; ${IMPORTS}; ls`)];
  world.plays.idle = [['Write', { path: 'b', content: '' }]];
  const { id } = await world.finish('<<root>>', { worktree: true });
  expect(world.resultsOf('child')).toEqual(['ours,ours,ours,upgraded\na\nnode_modules\nnotes.txt\npackages\n']);

  const idle = await world.child('idle');
  expect(existsSync(join(idle.worktree.root, 'node_modules'))).toBe(false);
  const { stdout: root } = await world.cli('worktree', idle.id);
  expect([root, world.sh(IMPORTS, root)]).toEqual([idle.worktree.root, 'original,original,original,upgraded']);

  world.plays.root.push(undefined, bash(`${CHANGE_CODE}; ${IMPORTS}`));
  const fork = await world.json('fork', id, '--worktree', 'Go on');
  expect(world.resultsOf('root').at(-1)).toBe('ours,ours,ours,upgraded\n');
  await world.merge(fork.id);
  expect(await world.cli('worktree', fork.id)).toMatchObject({ exitCode: 2, stderr: /has no worktree/ });
});

test('a hook and a person find the dependencies, though the agent ran no command', async () => {
  const world = await createTreeWorld();
  install(world);
  world.plays.root = [['Write', { path: 'packages/lib/extra.js', content: '' }]];
  const { worktree } = await world.finish('<<root>>', { worktree: true });
  expect(world.sh(IMPORTS, worktree.root)).toBe('original,original,original,installed');

  world.plays.member = world.plays.root;
  const [, member] = await world.swarm('<<member>> 1', '<<member>> 2');
  expect(readdirSync(member.worktree.root)).toEqual(['.git', 'notes.txt', 'packages']);

  world.configure(`[[hooks]]\nevent = "SessionStart"\ncommand = "./env/bin/script > ${world.root}/seen"\n`);
  const hooked = await world.finish('<<root>>', { worktree: true });
  expect(world.read('../seen')).toBe(`${hooked.worktree.root}/env\n`);
});

test('what the agent installs anew is no work of its own either, unlike a fixture, and the copy can be turned off', async () => {
  const world = await createTreeWorld();
  install(world);
  const vendored = await world.apart('git add -f node_modules/dep/index.js');
  expect((await world.merge(vendored.id)).warnings).toEqual([expect.stringMatching(/is kept, .*: node_modules\. /)]);

  world.configure('[worktrees]\ndependencies = false\n');
  const files =
    'a/node_modules/.package-lock.json a/node_modules/x.js v/pyvenv.cfg v/bin/pip w/pyvenv.cfg w/bin/pip w/app.py fixture/node_modules/x.js';
  const { id, result } = await world.apart(`ls; mkdir -p $(dirname ${files}); touch ${files}`);
  expect(result).toMatch(/^notes.txt\npackages\n/);
  expect(await world.merge(id)).toMatchObject({
    files: ['fixture/node_modules/x.js', 'w/app.py'],
    saved: [],
    warnings: [],
  });
});

test("an editable install in an environment outside the checkout gives way to the worktree's code", async () => {
  const world = await createTreeWorld();
  const site = '../outside/lib/python3.12/site-packages';
  world.write(`${site}/a.pth`, `import os\n${world.path('src')}\n/elsewhere\n`);
  world.write(`${site}/__editable___b_finder.py`, `MAPPING: dict[str, str] = {'b': '${world.path('lib/b')}'}\n`);
  world.write('../pyenv/shims/python3', '');
  world.write('../pyenv/versions/3.12.1/lib/python3.12/site-packages/c.pth', world.path('shimmed'));
  world.write(`${world.env.HOME}/.local/lib/python3.12/site-packages/d.pth`, world.path('user'));
  symlinkSync(world.cwd, world.path('../alias'));
  Object.assign(world.env, {
    VIRTUAL_ENV: world.path('../outside'),
    PYTHONPATH: `/mine:${world.path('../alias')}`,
    PATH: `${world.path('../pyenv/shims')}:${world.env.PATH}`,
  });
  const { result, worktree } = await world.apart('echo $PYTHONPATH $VIRTUAL_ENV');
  const { root } = worktree;
  expect(result).toContain(
    `/mine:${root}:${root}/lib:${root}/src:${root}/user:${root}/shimmed ${world.path('../outside')}\n`,
  );
});

test("uv's record of a build holds for the worktree only while the build files are the same", async () => {
  const world = await createTreeWorld();
  install(world);
  const timeOf = (file) => {
    const { ctimeNs } = statSync(file, { bigint: true });
    return { secs_since_epoch: Number(ctimeNs / 10n ** 9n), nanos_since_epoch: Number(ctimeNs % 10n ** 9n) };
  };
  for (const name of ['app', 'lib']) {
    const [project, info] = [world.path(`packages/${name}`), `${SITE}/${name}-1.dist-info`];
    world.write(`${project}/pyproject.toml`, '[project]\n');
    world.write(`${info}/direct_url.json`, JSON.stringify({ url: `file://${project}` }));
    world.write(`${info}/uv_cache.json`, JSON.stringify({ timestamp: timeOf(`${project}/pyproject.toml`) }));
  }
  world.plays.root = [['Write', { path: 'packages/app/setup.cfg', content: '[metadata]\n' }]];
  const { root } = (await world.finish('<<root>>', { worktree: true })).worktree;
  const noted = (name) => JSON.parse(world.read(`${root}/${SITE}/${name}-1.dist-info/uv_cache.json`)).timestamp;
  expect(noted('lib')).toEqual(timeOf(`${root}/packages/lib/pyproject.toml`));
  expect(noted('app')).toEqual(timeOf(world.path('packages/app/pyproject.toml')));
});

test('no link that takes the place of a folder is followed, in the checkout or in the worktree', async () => {
  const world = await createTreeWorld();
  install(world);
  world.write('../private/node_modules/key', 'secret');
  const swap = (path, target) => {
    renameSync(path, `${path}-moved`);
    symlinkSync(target, path);
  };
  world.plays.root = [
    () => {
      swap(world.path('packages/app'), world.path('../private'));
      swap(world.path('env'), world.path('../private'));
      return bash('ls . packages/app');
    },
  ];
  await world.finish('<<root>>', { worktree: true });
  expect(world.resultsOf('root')).toEqual(['.:\nnode_modules\nnotes.txt\npackages\n\npackages/app:\nindex.js\n']);

  world.sh('rm packages/app; mv packages/app-moved packages/app; mkdir ../empty');
  world.plays.root = [['Write', { path: 'a', content: '' }], () => plant()];
  const started = world.start('<<root>>', { worktree: true });
  async function plant() {
    const { worktree } = (await world.records()).find((record) => record.worktree?.state === 'open');
    swap(join(worktree.root, 'packages/app'), world.path('../empty'));
    return bash('true');
  }
  await world.request('wait', { id: (await started).id });
  expect(readdirSync(world.path('../empty'))).toEqual([]);
});

test('launchers and links are moved exactly, whatever the paths hold', () => {
  const moving = new Relocation('/p', '/p/w t');
  const text = (path, content) => moving.text(`venv/${path}`, content);
  expect(text('bin/activate', 'A="/p/venv" B=/p:/p2:/q/p C="/p/w t/venv"')).toBe(
    'A="/p/w t/venv" B=/p/w t:/p2:/q/p C="/p/w t/venv"',
  );
  expect(text('bin/pip', '#!/p/venv/bin/python3\ngo()')).toBe(
    `#!/bin/sh\n'''exec' "/p/w t/venv/bin/python3" "$0" "$@"\n' '''\ngo()`,
  );
  expect(text('direct_url.json', '{"url": "file:///p"}')).toBe('{"url": "file:///p/w%20t"}');
  expect(text('pyvenv.cfg', 'home = /p/.python/bin')).toBe('home = /p/.python/bin');
  expect(text('bin/ruff', '\0/p/x')).toBe('\0/p/x');
  expect(moving.link('venv/bin/python', '/p/.python/bin/python')).toBe('/p/.python/bin/python');
});
