import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { HANG, report } from '../support/model-server.ts';
import { BIN } from '../support/world.ts';
import { openAgentd, openPane } from './pane.ts';

test('the live tree stands once below the log, in a window that narrows too, and goes at the end', async () => {
  const world = await createConnectedWorld(() => HANG);
  const pane = openAgentd(world, ['run', `<<root>> ${'long '.repeat(30)}`]);
  await pane.waitFor(/started .*\n\n.* thinking /);
  pane.resize(40, 24);
  const narrowed = await pane.waitFor(/ thinking .*…\n*$/, { history: true });
  expect([narrowed.match(/started/g).length, narrowed.match(/thinking/g).length]).toEqual([1, 1]);
  pane.press('C-c');
  expect(await pane.waitFor('exit 130 restored', { history: true })).not.toContain('thinking');
  expect(['cursor_flag', 'wrap_flag'].map(pane.variable)).toEqual(['1', '1']);
});

test("a swarm's bar erases nothing that a program down the pipe has printed", async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const world = await createConnectedWorld(({ name }) => (name === 'slow' ? held : report('Quick.')));
  const script = `printf 'quick\\nslow\\n' | "$@" swarm --template '<<{{item}}>>' --items - | cat`;
  const pane = openPane(['sh', '-c', script, 'sh', process.execPath, BIN], world);
  await pane.waitFor(/Quick\.[^]*█+░+ 1\/2 completed/);
  release(report('Slow.'));
  const screen = await pane.waitFor('exit 0 restored');
  expect(screen).toMatch(/running 2 × coder[^]*Quick\.[^]*Slow\./);
  expect(screen).not.toMatch(/[█░]/);
});
