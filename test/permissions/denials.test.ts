import { expect, test } from 'vitest';
import { API_KEY, delegate } from '../support/world.ts';
import { createStage, read, sh, write } from './stage.ts';

test("a record lists the denied calls of its latest turn and its descendants', each once, and `run` and `show` tell", async () => {
  const stage = await createStage('[permissions]\ndeny = ["Bash(touch no)"]');
  Object.assign(stage.plays, {
    root: [[sh('touch no'), read('missing'), sh('touch yes'), sh('touch yes')], delegate('child')],
    child: [Array.from({ length: 60 }, (_, n) => write(`file${n}`))],
  });
  const { stdout, stderr } = await stage.cli('run', '--json', '--mode', 'manual', '<<root>>');
  const { id, denied } = JSON.parse(stdout);
  expect(denied).toHaveLength(50);
  expect(denied.slice(0, 3)).toEqual([
    { agentId: id, tool: 'Bash', summary: 'Bash touch no', by: 'policy', rules: [] },
    { agentId: id, tool: 'Bash', summary: 'Bash touch yes', by: 'unattended', rules: ['Bash(touch yes)'] },
    {
      agentId: expect.not.stringMatching(id),
      tool: 'Write',
      summary: 'Write file0',
      by: 'unattended',
      rules: ['Edit(./**)'],
    },
  ]);
  expect(stderr).toContain('50 calls were denied: Bash touch no');
  expect((await stage.cli('show', id)).stdout).toContain("Bash touch yes (nobody to ask) --allow 'Bash(touch yes)'");

  const { events } = await stage.request('log', { id });
  const results = events.filter(({ type }) => type === 'message.tool').map(({ message }) => message);
  expect(results.map(({ isDenied }) => isDenied)).toEqual([true, undefined, true, true, undefined]);
  expect(await stage.json('resume', id, 'again')).not.toHaveProperty('denied');
});

test('a secret in a denied call is masked in the list and in the notes', async () => {
  const stage = await createStage();
  stage.plays.root = [sh(`touch ${API_KEY}`)];
  const { denied, notes } = await stage.json('run', '--mode', 'manual', '<<root>>');
  for (const told of [denied, notes]) {
    expect(JSON.stringify(told)).toContain('touch [masked');
    expect(JSON.stringify(told)).not.toContain(API_KEY);
  }
});
