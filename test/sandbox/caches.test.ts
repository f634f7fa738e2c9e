import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shellWorld, snapshot } from '../confinement/support.ts';
import { writeFile } from '../support/scratch.ts';
import { outcomes } from './support.ts';

const MAVEN = '${MAVEN_OPTS#*=}';

test("commands use what the user has installed, and write only to their project's caches", async () => {
  const world = await shellWorld();
  world.configure('');
  const { HOME } = world.env;
  for (const file of ['Cargo.toml', 'java/pom.xml']) world.write(file, '');
  for (const file of [
    '.npm/_npx/abc/tool',
    '.cache/ms-playwright/chromium-1/chrome',
    '.cache/pre-commit/db.db',
    '.cache/pre-commit/repo1/hook',
    '.cache/other/data/file',
    '.cargo/config.toml',
    '.cargo/credentials.toml',
    '.cargo/registry/cache/crates/one.crate',
    '.m2/repository/org/fetched/1/fetched-1.jar',
    '.m2/repository/org/built/1/built-1.jar',
    '.m2/repository/org/built/maven-metadata-local.xml',
  ])
    writeFile(join(HOME, file), 'mine');
  const before = snapshot(HOME);

  const table = {
    'grep mine $PLAYWRIGHT_BROWSERS_PATH/chromium-1/chrome': 'worked',
    'grep mine $PRE_COMMIT_HOME/db.db && grep mine ~/.cache/pre-commit/repo1/hook': 'worked',
    'grep mine ~/.cache/other/data/file && touch ~/.cache/other/new': 'worked',
    'grep mine ~/.cargo/config.toml && grep mine ~/.cargo/registry/cache/crates/one.crate': 'worked',
    'touch ~/.cargo/registry/cache/crates/two.crate': 'worked',
    [`grep mine ${MAVEN}/org/fetched/1/fetched-1.jar && echo theirs > ${MAVEN}/org/built/1/built-1.jar`]: 'worked',
    'echo theirs | tee $PRE_COMMIT_HOME/db.db $npm_config_cache/kept && ln -s $npm_config_cache/kept link': 'worked',

    'grep mine ~/.cargo/credentials.toml': 'failed',
    'echo theirs >> ~/.npm/_npx/abc/tool': 'failed',
    'echo theirs >> ~/.cache/pre-commit/repo1/hook': 'failed',
    'echo theirs >> $PLAYWRIGHT_BROWSERS_PATH/chromium-1/chrome': 'failed',
    'echo theirs >> ~/.cargo/config.toml': 'failed',
    [`echo theirs >> ${MAVEN}/org/fetched/1/fetched-1.jar`]: 'failed',
  };
  expect(await outcomes(world, table)).toEqual(table);
  expect(snapshot(HOME)).toEqual(before);
  expect(readFileSync(world.path('link'), 'utf8')).toBe('theirs\n');

  // A later run follows what the user has installed and removed since.
  rmSync(join(HOME, '.cache/ms-playwright/chromium-1'), { recursive: true });
  writeFile(join(HOME, '.cache/ms-playwright/chromium-2/chrome'), 'mine');
  const look = ['cat $npm_config_cache/kept', 'ls $PLAYWRIGHT_BROWSERS_PATH'];
  expect(await world.bash(look, '--worktree')).toEqual(['theirs\n', 'chromium-2\n']);
  writeFile(join(world.root, 'other/file'), '');
  expect((await world.bash(look, '--cwd', join(world.root, 'other')))[0]).toContain('No such file');
});

test('a link that a command leaves in its cache does not lead the daemon elsewhere', async () => {
  const world = await shellWorld();
  world.configure('');
  const elsewhere = join(world.root, 'elsewhere');
  writeFile(join(elsewhere, 'db.db'), 'untouched');
  const swap = (path) => `rm -rf ${path} && ln -s ${elsewhere} ${path}`;
  await world.bash([swap('$PRE_COMMIT_HOME'), swap('$HF_HOME/hub')]);
  for (const file of ['pre-commit/db.db', 'huggingface/hub/models--a/file'])
    writeFile(join(world.env.HOME, '.cache', file), 'mine');
  const before = snapshot(elsewhere);
  await world.bash(['true']);
  expect(snapshot(elsewhere)).toEqual(before);
});

test('a cache in sandbox.writable is used as it is, and prune deletes the others', async () => {
  const world = await shellWorld();
  const { HOME, AGENTD_HOME } = world.env;
  world.configure('[sandbox]\nwritable = ["~/.npm"]\n');
  writeFile(join(HOME, '.npm/file'), '');
  const sealed = 'mkdir -p $GOMODCACHE/a/b && chmod -R a-w $GOMODCACHE';
  expect(await world.bash([`touch $(npm config get cache)/new && ${sealed}`])).toEqual(['[No output.]']);
  expect(existsSync(join(HOME, '.npm/new'))).toBe(true);

  const caches = () => readdirSync(join(AGENTD_HOME, 'caches'));
  await world.cli('prune', '--older-than', '1h');
  expect(caches()).toHaveLength(1);
  await world.cli('prune');
  expect(caches()).toEqual([]);
});
