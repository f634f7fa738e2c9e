import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { ENTRIES, packagePath } from '../../shared/node/package.ts';
import { shellWorld } from '../confinement/support.ts';
import { writeFile } from '../support/scratch.ts';
import { outcomes } from './support.ts';

test("a command has the user's whole environment, and bubblewrap itself does not", async () => {
  const world = await shellWorld();
  world.configure('');
  world.env.PATH = `${world.path('.venv/bin')}:${world.env.PATH}`;
  world.env.LD_LIBRARY_PATH = world.path('lib');
  // The first process is a copy of bubblewrap, with the environment that it was started with.
  const [path, libraries, outside] = await world.bash([
    'echo $PATH',
    'echo $LD_LIBRARY_PATH',
    `tr '\\0' '\\n' < /proc/1/environ | grep -c -e ^LD_LIBRARY_PATH= -e .venv/bin || true`,
  ]);
  expect([path, libraries, outside]).toEqual([
    expect.stringContaining(world.env.PATH),
    `${world.path('lib')}\n`,
    '0\n',
  ]);
});

test('an agentd that is installed in the workspace cannot be changed', async () => {
  const world = await shellWorld();
  world.configure('');
  const installed = world.path('node_modules/agentd');
  for (const part of ['package.json', 'dist', 'daemon', 'shared/node/read-only.bash'])
    cpSync(packagePath(part), join(installed, part), { recursive: true });
  symlinkSync(packagePath('node_modules'), join(installed, 'node_modules'));
  await execa(process.execPath, [join(installed, ENTRIES.cli[1]), 'start'], { env: world.env, extendEnv: false });

  const table = {
    [`echo >> node_modules/agentd/${ENTRIES.process[1]}`]: 'failed',
    'rm node_modules/agentd/node_modules': 'failed',
    'mv node_modules/agentd node_modules/old': 'failed',
    'mv node_modules old': 'failed',
    'mkdir node_modules/other': 'worked',
  };
  expect(await outcomes(world, table)).toEqual(table);
});

test('a workspace that is the home folder leaves out its hidden entries', async () => {
  const world = await shellWorld();
  const { HOME } = world.env;
  world.env.AGENTD_HOME = join(HOME, '.agentd');
  world.configure('');
  writeFile(join(HOME, '.npm/_npx/tool'), '');
  mkdirSync(join(HOME, '.nvm/bin'), { recursive: true });
  world.env.PATH = `${HOME}/.nvm/bin:${HOME}/.missing/bin:${world.env.PATH}`;
  const table = {
    'touch notes .cache/new $npm_config_cache/new': 'worked',
    'touch .npm/_npx/tool': 'failed',
    'touch .nvm/bin/git': 'failed',
    'mv .agentd moved': 'failed',
    'ls .agentd/config.toml': 'failed',
    'mkdir -p .missing/bin': 'failed',
  };
  expect(await outcomes(world, table, '--cwd', HOME)).toEqual(table);
});
