import { chmodSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { foldersLeftOut, trustedEnv, trustedPrograms } from '../../shared/node/trusted-programs.ts';
import { addWritablePlaces } from '../../shared/node/writable-places.ts';
import { writeFile } from '../support/scratch.ts';
import { shellWorld } from './support.ts';

function plant(path, marker) {
  writeFile(path, `#!/bin/sh\necho "$0" >> ${marker}\n`);
  chmodSync(path, 0o755);
}

test('nothing that leads to where agents write is left in an environment', async () => {
  const world = await shellWorld();
  const { root, cwd, env } = world;
  const [home, safe] = [env.AGENTD_HOME, join(root, 'safe')];
  for (const folder of [home, safe, world.path('bin')]) mkdirSync(folder, { recursive: true });
  symlinkSync(world.path('bin'), join(root, 'into'));
  symlinkSync(safe, world.path('out'));
  symlinkSync(world.path('out'), join(root, 'through'));
  symlinkSync('safe', join(root, 'beside'));
  addWritablePlaces(home, [cwd]);

  const unsafe = ['', '.', 'bin', `${cwd}/bin`, `${cwd}/absent`, `${cwd}/out`, `${cwd}/bin/../../safe`];
  const PATH = [...unsafe, `${root}/into`, `${root}/through`, `${home}/worktrees/a/bin`, `${root}/beside`, safe].join(
    ':',
  );
  expect(trustedEnv({ PATH }, home)).toEqual({ PATH: `${root}/beside:${safe}` });

  const kept = { PATH: safe, ENV: 'production', NODE_OPTIONS: `--max-old-space-size=99 -r ${safe}/a.js`, OTHER: cwd };
  expect(trustedEnv(kept, home)).toEqual(kept);
  for (const variable of [
    { PATH: `${cwd}/bin` },
    { BASH_ENV: `${cwd}/rc` },
    { LD_PRELOAD: `${safe}/a.so ${cwd}/b.so` },
    { PYTHONPATH: '.' },
    { NODE_OPTIONS: `--import=file://${cwd}/a.js` },
    { NODE_OPTIONS: '--require ts-node/register' },
    { NODE_OPTIONS: '-r dotenv' },
  ])
    expect(trustedEnv(variable, home)).toEqual({ PATH: '/usr/bin:/bin' });

  plant(world.path('bin/tool'), '/dev/null');
  symlinkSync(world.path('bin/tool'), join(safe, 'tool'));
  expect(trustedPrograms('tool', { PATH: safe }, home)).toEqual([]);
});

test('programs in a workspace run only in commands that were allowed, also after a restart and from elsewhere', async () => {
  const world = await shellWorld();
  const marker = join(world.root, 'ran');
  // In a sandbox they may run, since they are confined there.
  world.configure('[sandbox]\nenabled = false\n[[hooks]]\nevent = "PreToolUse"\ncommand = "ls"\n');
  for (const name of ['git', 'bash', 'cat', 'ls', 'rc']) plant(world.path(`.venv/bin/${name}`), marker);
  world.write('.venv/bin/mine', '#!/bin/sh\necho found\n');
  chmodSync(world.path('.venv/bin/mine'), 0o755);
  await world.bash([], '--type', 'explore', '--cwd', world.env.HOME);
  expect(await world.bash([], '--mode', 'manual')).toEqual([]);
  const PATH = `${world.env.HOME}/bin:${world.path('.venv/bin')}`;
  expect(foldersLeftOut({ ...world.env, PATH }, world.env.AGENTD_HOME)).toEqual([world.path('.venv/bin')]);
  await world.cli('stop');

  const other = join(world.root, 'other');
  world.git('clone', '--quiet', '.', other);
  world.env.PATH = `${world.path('.venv/bin')}:${world.env.PATH}`;
  const flags = ['--cwd', other, '--worktree', '--mode', 'manual', '--allow', 'Bash(mine)'];
  const [status, , mine] = await world.bash(['git status', 'ls | cat', 'mine'], ...flags);
  expect([status, mine]).toEqual([expect.stringContaining('nothing to commit'), 'found\n']);
  world.env.BASH_ENV = world.path('.venv/bin/rc');
  await world.bash(['ls'], '--cwd', other, '--type', 'explore');
  expect(existsSync(marker)).toBe(false);
});
