import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { furnish, WRITING } from '../confinement/commands.ts';
import { shellWorld, snapshot } from '../confinement/support.ts';
import { scratchFolder } from '../support/scratch.ts';

test('each way of writing in the table does write when nothing stops it', async () => {
  const world = await shellWorld();
  furnish(world);
  const contents = (folder) =>
    Object.entries(snapshot(folder)).map(([file, about]) => file + about.replace(/ \S+/, ''));
  const scratch = scratchFolder();
  for (const [index, command] of WRITING.entries()) {
    const cwd = join(scratch, String(index));
    cpSync(world.cwd, cwd, { recursive: true, filter: (path) => !path.endsWith('.sample') });
    const before = contents(cwd);
    await execa('bash', ['-c', command], { cwd, env: world.env, extendEnv: false, reject: false, input: '' });
    expect.soft(contents(cwd), command).not.toEqual(before);
  }
});
