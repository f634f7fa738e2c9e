import { expect, test } from 'vitest';
import { snapshot } from '../confinement/support.ts';
import { addSubmodules, withChanges } from '../workspace/support.ts';
import { createSandboxed } from './played.ts';

test("git works in a worktree's submodules, and the user's stay as they are", async () => {
  const world = withChanges(await createSandboxed());
  addSubmodules(world);
  world.sh(
    'git clone -q ../core old; git -c protocol.file.allow=always submodule -q add ../core old; git commit -qm Old',
  );
  const before = snapshot(world.path('.git'));
  const { id, notes } = await world.play(
    [
      'git submodule update --init --recursive && git status -s && git -C old log --format=%s',
      'cd lib/deep; git commit -qam Mine; git log --format=%s; git config alias.x y 2>/dev/null || echo closed',
    ],
    { worktree: true },
  );
  expect([world.resultsOf('root'), notes]).toEqual([[' m lib\nCore\n', 'Mine\nCore\nclosed\n'], []]);
  expect([(await world.merge(id)).kept, snapshot(world.path('.git'))]).toEqual([
    [expect.stringMatching(/lib\/deep$/)],
    before,
  ]);
});

test('the set-up is confined, and included files are closed as their originals are', async () => {
  const world = await createSandboxed();
  world.configure(`[worktrees]\nsetup = "touch made; touch ${world.cwd}/escaped ~/escaped; true"`);
  for (const file of ['.gitignore', '.worktreeinclude']) world.write(file, '.env\nprivate.txt\n');
  world.write('.env', 'MODE=quince\n');
  world.write('private.txt', 'medlar');
  await world.play(['ls; ls | grep priv | xargs cat'], { worktree: true, deny: ['Read(private.txt)'] });
  expect(world.resultsOf('root')[0]).toMatch(/^made\nnotes.txt\nprivate.txt\n.*denied/i);
  expect(['escaped', '../user/escaped'].filter(world.exists)).toEqual([]);
  await world.play(['ls -a; grep -r MODE .'], { worktree: true, type: 'explore' });
  expect(world.resultsOf('root')[0]).toMatch(/^(?![^]*(quince|made))[^]*\.env/);
});
