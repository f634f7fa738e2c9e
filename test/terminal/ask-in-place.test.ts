import { expect, test } from 'vitest';
import { createStage, sh, write } from '../permissions/stage.ts';
import { BIN, delegate } from '../support/world.ts';
import { openAgentd, openPane } from './pane.ts';

/** Waits until the last prompt follows `about`, with nothing typed yet. */
const asked = (pane, about) => pane.waitFor(new RegExp(`${about}[^]*(deny|change|answer):\\s*$`));

const subjectOf = ({ summary }) => summary.replace(/^Bash/, '│').replace(/^Write.*/, '$& ·');

async function reply(pane, about, text) {
  await asked(pane, about);
  pane.type(text);
  pane.press('Enter');
}

test('run asks for each request in turn, and takes nothing that was typed before or for another', async () => {
  const stage = await createStage();
  stage.plays.root = [[delegate('one'), delegate('two')], sh('touch third'), sh('touch fourth'), sh('touch fifth')];
  stage.plays.one = [write('one.txt', 'first\n')];
  stage.plays.two = [write('two.txt', 'second\n')];
  const pane = openAgentd(stage, ['run', '--mode', 'manual', '<<root>>'], { rows: 80 });
  pane.type('y\ny\ny');
  const [oldest, next] = await stage.open(2);
  await asked(pane, subjectOf(oldest));
  pane.press('Enter');
  await asked(pane, 'deny:\\s+Allow');
  await stage.open(2);

  // Half an answer, to a request that a second terminal then settles.
  pane.type('y');
  await stage.cli('deny', oldest.id);
  await asked(pane, `no longer asked[^]*${subjectOf(next)}`);
  pane.press('Enter');
  await asked(pane, `${subjectOf(next)}[^]*deny:\\s+Allow`);
  pane.press('y', 'C-d', 'C-d');
  await asked(pane, `${subjectOf(next)}[^]*deny: y\\s+Allow`);
  expect(await stage.open(1)).toEqual([next]);
  await reply(pane, subjectOf(next), 'y');

  await reply(pane, '│ touch third', 'not on a Friday');
  await reply(pane, '│ touch fourth', 'a');
  await asked(pane, '│ touch fifth');
  pane.press('C-c');
  await pane.waitFor('exit 130 restored');
  expect(['one.txt', 'two.txt'].filter(stage.exists)).toEqual([/\w+\.txt/.exec(next.summary)[0]]);
  expect(['third', 'fourth', 'fifth'].filter(stage.exists)).toEqual(['fourth']);
  expect(stage.resultsOf('root')).toContainEqual(expect.stringContaining('not on a Friday'));
});

test('questions and plans are asked under run -q, and a request outlasts Ctrl-C in wait and a closed terminal', async () => {
  const stage = await createStage();
  const questions = [
    { question: 'Which fruit?', options: [{ label: 'Pear' }, { label: 'Plum' }] },
    { question: 'Why?' },
  ];
  const plan = (text) => ['ExitPlanMode', { plan: text }];
  stage.plays.root = [['AskUserQuestion', { questions }], plan('Plan A'), plan('Plan B'), sh('touch made')];
  const run = openAgentd(stage, ['run', '-q', '--plan', '<<root>>'], { rows: 60 });
  await reply(run, '2. Plum', '2');
  await reply(run, 'Why', 'süß');
  await reply(run, 'Plan A', 'smaller');
  await reply(run, 'Plan B', 'yes');
  await asked(run, 'touch made');
  const [{ agentId }] = await stage.open();
  const results = [/Plum[^]*süß/, /smaller/, /accepted/];
  expect(stage.resultsOf('root')).toEqual(results.map((result) => expect.stringMatching(result)));
  const pid = run.pid();
  process.kill(pid, 'SIGHUP');
  await run.waitFor('exit 129 restored');

  const left = openAgentd(stage, ['wait', agentId]);
  await asked(left, '│ touch made');
  left.press('C-c');
  await left.waitFor('exit 130 restored');
  const wait = openAgentd(stage, ['wait', agentId]);
  await reply(wait, '│ touch made', 'y');
  await wait.waitFor('exit 0 restored');
  expect(stage.exists('made')).toBe(true);
});

test('a swarm whose items came on stdin asks, and its results wait for the answer', async () => {
  const stage = await createStage();
  stage.plays.a = [sh('touch a')];
  stage.plays.b = [sh('touch b')];
  const script = `printf 'a\\nb\\n' | "$@" swarm --template '<<{{item}}>>' --items -`;
  const pane = openPane(['sh', '-c', script, 'sh', process.execPath, BIN], { ...stage, rows: 60 });
  const [oldest, next] = await stage.open(2);
  await asked(pane, subjectOf(oldest));
  await stage.decide(next, 'approved');
  await stage.request('wait', { id: next.agentId });
  pane.type('ye');
  expect(await pane.waitFor('ye')).toMatch(/deny: ye\s*$/);
  pane.press('s', 'Enter');
  expect((await pane.waitFor('exit 0 restored')).match(/^\s*done$/gm)).toHaveLength(2);
  expect(['a', 'b'].map(stage.exists)).toEqual([true, true]);
});
