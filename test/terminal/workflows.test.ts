import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { call } from '../support/model-server.ts';
import { createWorkflowWorld } from '../workflows/world.ts';
import { openAgentd } from './pane.ts';

const SCRIPT = `export const meta = { name: 'stages', phases: ['Audit', 'Land'] }
phase('Audit')
await agent('look')
await sh('touch made; echo $((6 * 7))', { label: 'count' })
log('long '.repeat(30) + 'end')
phase('Land')
return 'chose ' + await ask('Land it?', { options: ['yes', 'no'] })`;

test('an attached run keeps its phases in sight, and asks for a command and an answer in place', async () => {
  const world = await createWorkflowWorld();
  const looked = deferred();
  world.replies.look = () => looked.promise;
  world.write('stages.js', SCRIPT);
  const pane = openAgentd(world, ['workflow', 'run', 'stages.js', '--mode', 'manual'], { rows: 40 });
  await pane.waitFor(/○ Audit: 1 running\n· Land: no steps\n.*\n.*thinking .*Audit › look/);
  looked.resolve();
  await pane.waitFor(/touch made[^]*Allow\?/);
  pane.press('y', 'Enter');
  await pane.waitFor(/long\s+end[^]*Land it\?[^]*your own answer/);
  pane.press('2', 'Enter');
  const screen = await pane.waitFor('exit 0 restored');
  expect(screen).toContain('chose no');
  expect(screen).not.toContain('running');
});

test("top finds a phase, reads a command's output and the log, and answers the script", async () => {
  const world = await createWorkflowWorld();
  const run = await world.begin(SCRIPT, { onAsk: 'wait' });
  await world.question();
  const pane = openAgentd(world, ['top', '-a'], { columns: 110 });
  await pane.waitFor(/1 request for you[^]*stages: Land · 2 completed[^]*Audit › look[^]*Audit › count/);
  pane.press('/');
  pane.type('audit shell');
  pane.press('Enter');
  await pane.waitFor(/^> .*Audit › count/m);
  pane.press('Enter');
  await pane.waitFor(/> touch made[^]*│ 42/);
  pane.press('q', 'Up');
  await pane.waitFor(/^> w/m);
  pane.press('Enter');
  await pane.waitFor(/Phase Audit\n.*agent look .* completed[^]*│ long[^]*Phase Land/);
  pane.press('a');
  await pane.waitFor('Enter answer');
  pane.press('Enter', '1', 'Enter');
  expect((await world.wait(run)).data).toBe('chose yes');
});

test("chat shows the phases of its agent's workflow, and puts the script's question", async () => {
  const world = await createWorkflowWorld();
  const looked = deferred();
  world.replies.look = () => looked.promise;
  world.replies.lead = ({ step }) => (step ? 'All done.' : call('Workflow', { script: SCRIPT }));
  const pane = openAgentd(world, ['chat', '--mode', 'yolo'], { rows: 40 });
  await pane.waitFor(/context \d/);
  pane.press('lead', 'Enter');
  await pane.waitFor(/○ Audit: 1 running\n +· Land: no steps/);
  looked.resolve();
  await pane.waitFor(/Land it\?[^]*Your answer[^]*your own answer/);
  pane.type('perhaps');
  pane.press('Enter');
  expect(await pane.waitFor('All done.')).toMatch(/■ Land: 1 completed\n +chose perhaps/);
});
