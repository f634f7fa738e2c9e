import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ENTRIES } from '../../shared/node/package.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { isAlive } from '../support/processes.ts';
import { until } from '../support/world.ts';

/** The daemon dies just after that call on a path in that folder of its home. */
const dieAfter = (call, folder) => (code) =>
  `{
  const fs = process.getBuiltinModule('fs');
  const real = fs.${call};
  fs.${call} = (...args) => {
    const result = real(...args);
    if (/\\/home\\/${folder}\\/a\\w{8}/.test(args.join())) process.kill(process.pid, 'SIGKILL');
    return result;
  };
  process.getBuiltinModule('module').syncBuiltinESMExports();
}${code}`;

test.each([
  ['writeFileSync', 'running'],
  ['symlinkSync', 'index'],
  ['mkdirSync', 'sessions'],
  ['openSync', 'sessions'],
])('a crash after %s in %s/, as an agent is created, leaves no id without files', async (call, folder) => {
  const world = await createConnectedWorld(() => 'Done.', { alter: { [ENTRIES.daemon[1]]: dieAfter(call, folder) } });
  const { pid } = await world.request('status', {});
  await expect(world.start('Go.')).rejects.toThrow();
  await until(() => !isAlive(pid));
  await world.cli('start');
  const left = ['index', 'running'].flatMap((name) => readdirSync(join(world.env.AGENTD_HOME, name)));
  expect(left).toEqual([]);
});
