import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cachePathOf, compile } from '../../shared/node/code-cache.ts';
import { packagePath } from '../../shared/node/package.ts';
import { createConnectedWorld, inDaemon } from '../support/connected-world.ts';

test('V8 takes the bytecode that the build saved', () => {
  const mains = readdirSync(packagePath('dist')).filter((name) => name.endsWith('-main.cjs'));
  expect(mains).toContain('daemon-main.cjs');
  for (const path of mains.map((name) => packagePath(`dist/${name}`))) {
    const source = readFileSync(path);
    const bytecode = readFileSync(cachePathOf(path)).subarray(source.length);
    expect(compile(path, source.toString(), bytecode).cachedDataRejected).toBe(false);
  }
});

test('a patched file runs as it is now, even if its length is the same', async () => {
  const alter = inDaemon((code) => code.replaceAll('Working folder: ', 'Patched folder: '));
  const world = await createConnectedWorld(() => 'Done.', { alter });
  await world.finish('Hello.');
  expect(JSON.stringify(world.model.requests[0].messages)).toContain('Patched folder: ');
});
