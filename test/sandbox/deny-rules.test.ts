import { expect, test } from 'vitest';
import { shellWorld } from '../confinement/support.ts';
import { outcomes } from './support.ts';

test.each([[[]], [['--worktree']]])(
  'deny rules on paths bind commands, and git commits no change to those files: %j',
  async (flags) => {
    const world = await shellWorld();
    for (const file of ['app/secrets/key', 'app/own.pem', 'deep/er/a.lock', 'docs/page.md'])
      world.write(file, 'MARZIPAN\n');
    world.write('.gitignore', '*.pem\n');
    world.git('add', '--all');
    world.git('commit', '--quiet', '--message=More');
    world.configure('[permissions]\ndeny = ["Read(secrets/)", "Read(*.pem)", "Edit(*.lock)", "Edit(docs/**)"]\n');
    const table = {
      'grep -r MARZIPAN app | grep -q MARZIPAN': 'failed',
      [`grep -r MARZIPAN ${world.cwd}/app | grep -q MARZIPAN`]: 'failed',
      'mv app other': 'failed',
      'grep -rq MARZIPAN deep': 'worked',
      'sed -i s/M/m/ deep/er/a.lock': 'failed',
      'touch docs/new.md': 'failed',
      'echo four >> notes.txt && git commit -am Notes && test "$(git show --name-only --format=)" = notes.txt':
        'worked',
    };
    expect(await outcomes(world, table, ...flags)).toEqual(table);
  },
);
