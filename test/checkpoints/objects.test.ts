import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { Objects } from '../../daemon/machine/checkpoints/objects.ts';
import { scratchFolder } from '../support/scratch.ts';

test('git and the store read objects of any size, and those that can fit in one block do', () => {
  const home = scratchFolder();
  const objects = new Objects(home);
  const env = { PATH: process.env.PATH, HOME: home, GIT_DIR: dirname(objects.folder) };
  for (const size of [0, 300, 4075, 4076, 70_000]) {
    const text = 'a'.repeat(size);
    const id = objects.put(Buffer.from(text));
    expect(objects.get(id).toString()).toBe(text);
    expect(execaSync('git', ['cat-file', 'blob', id], { env, extendEnv: false }).stdout).toBe(text);
    expect(statSync(objects.pathOf(id)).size).toBeLessThanOrEqual(4096);
  }
});

test('a small object that is damaged or cut short is refused', () => {
  const objects = new Objects(scratchFolder());
  const id = objects.put(Buffer.from('hello'));
  const stored = readFileSync(objects.pathOf(id), 'latin1');
  for (const damaged of [stored.slice(0, -1), stored.replace('hello', 'jello')]) {
    writeFileSync(objects.pathOf(id), damaged, 'latin1');
    expect(() => objects.get(id)).toThrow();
  }
});
