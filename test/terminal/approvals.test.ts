import { expect, test } from 'vitest';
import { createStage, sh } from '../permissions/stage.ts';
import { BIN, until } from '../support/world.ts';
import { openAgentd, openPane } from './pane.ts';

test('chat takes one answer from a burst of keys, and rings and names what waits', async () => {
  const stage = await createStage();
  stage.plays.root = [sh('touch first'), sh('mkdir second'), sh('mkdir third')];
  const script = `printf '\\033]2;mine\\007'; exec "$@" chat --mode manual`;
  const pane = openPane(['sh', '-c', script, 'sh', process.execPath, BIN], { ...stage, rows: 40 });
  await pane.waitFor(/context \d/);
  pane.type('<<root>>\r');
  await pane.waitFor(/│ touch first[^]*Enter to choose/);
  expect(['pane_title', 'window_bell_flag'].map(pane.variable)).toEqual(['agentd needs you: Bash touch first', '1']);

  pane.type('y\r\r\r');
  await pane.waitFor(/"Always" allows Bash\(mkdir \*\)[^]*Enter to choose/);
  expect(['first', 'second'].map(stage.exists)).toEqual([true, false]);
  pane.type('a\r');
  await until(() => stage.exists('third'));
  await until(() => pane.variable('pane_title') === 'mine');
});

test("at a terminal, an answer by the agent's id shows the request first, and lands on no later one", async () => {
  const stage = await createStage();
  stage.plays.root = [sh('touch first'), sh('touch second')];
  const { id } = await stage.start('<<root>>', { mode: 'manual' });
  const [first] = await stage.open();
  const late = openAgentd(stage, ['approve', id]);
  await late.waitFor(/│ touch first[^]*Approve this\?/);
  await stage.decide(first, 'denied');
  await stage.open();
  late.type('y\r');
  await late.waitFor('exit 2 restored');

  const pane = openAgentd(stage, ['approve', id]);
  await pane.waitFor(/│ touch second[^]*Approve this\?/);
  pane.type('y\r');
  await stage.request('wait', { id });
  expect(['first', 'second'].map(stage.exists)).toEqual([false, true]);
});
