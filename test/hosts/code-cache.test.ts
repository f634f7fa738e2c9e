import { readdirSync } from 'node:fs';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';
import { createConnectedWorld, inDaemon } from '../support/connected-world.ts';

const CHECK = `
import { readFileSync } from 'node:fs';
import { cachePathOf, compile } from './shared/node/code-cache.ts';
for (const path of process.argv.slice(1)) {
  const source = readFileSync(path);
  const bytecode = readFileSync(cachePathOf(path)).subarray(source.length);
  console.log(compile(path, source.toString(), bytecode).cachedDataRejected);
}`;

// In a process of its own, since other tests change this one's V8 flags by loading the shell's grammar.
test('V8 takes the bytecode that the build saved', () => {
  const mains = readdirSync(packagePath('dist')).filter((name) => name.endsWith('-main.cjs'));
  expect(mains).toContain('daemon-main.cjs');
  const paths = mains.map((name) => packagePath(`dist/${name}`));
  const args = ['--import', 'tsx', '--input-type=module', '--eval', CHECK, ...paths];
  const { stdout } = execaSync(process.execPath, args, {
    cwd: packagePath('.'),
    env: { NO_COLOR: '1' },
    extendEnv: false,
  });
  expect(stdout.split('\n')).toEqual(mains.map(() => 'false'));
});

test('a patched file runs as it is now, even if its length is the same', async () => {
  const alter = inDaemon((code) => code.replaceAll('Working folder: ', 'Patched folder: '));
  const world = await createConnectedWorld(() => 'Done.', { alter });
  await world.finish('Hello.');
  expect(JSON.stringify(world.model.requests[0].messages)).toContain('Patched folder: ');
});
