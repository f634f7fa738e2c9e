// A dispatch really fails here: the daemon runs from a copy of the build, whose worker is then broken.
import { cpSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../shared/client/connect.ts';
import { ENTRIES, packagePath } from '../../shared/node/package.ts';
import { isAlive, killAll } from '../support/processes.ts';
import { BIN, createWorld, until } from '../support/world.ts';

test('a failed dispatch deletes a new agent, and leaves an old one idle and without that prompt', async () => {
  const world = await createWorld(() => 'Done.');
  const copy = join(world.root, 'agentd');
  cpSync(packagePath('dist'), join(copy, 'dist'), { recursive: true });
  for (const name of ['daemon', 'node_modules', 'package.json']) symlinkSync(packagePath(name), join(copy, name));
  const bin = join(copy, relative(packagePath('.'), BIN));
  world.configure('[limits]\nwarm_workers = 0');
  await execa(process.execPath, [bin, 'start'], { env: world.env, extendEnv: false });
  const old = await world.run('Hello.');

  const worker = join(copy, ENTRIES.process[1]);
  writeFileSync(worker, 'process.exit(1);');
  const idle = world.residents().filter((pid) => world.read(`/proc/${pid}/cmdline`).includes(worker));
  killAll(idle);
  await until(() => !idle.some((pid) => isAlive(pid) || world.exists(`/proc/${pid}`)));
  for (const args of [['run'], ['resume', old.id]]) {
    const failure = { exitCode: 1, stderr: expect.stringContaining('could not be started') };
    expect(await world.cli(...args, 'Never heard.')).toMatchObject(failure);
  }
  expect(await world.json('ps', '-a')).toMatchObject([{ id: old.id, status: 'idle' }]);
  expect(readdirSync(join(world.env.AGENTD_HOME, 'sessions'))).toEqual([old.id]);
  // One that had no prompt takes no earlier message with it.
  expect(await world.cli('resume', old.id)).toMatchObject({ exitCode: 1 });
  const { request, close } = await connect(world.env);
  onTestFinished(close);
  expect(await request('messages', { id: old.id })).toMatchObject({ messages: [{ text: 'Hello.' }] });

  cpSync(packagePath(ENTRIES.process[1]), worker);
  expect(await world.json('resume', old.id, 'Again.')).toMatchObject({ status: 'completed', steps: 2 });
  expect(world.model.requests[1].text).not.toContain('Never heard.');
});
