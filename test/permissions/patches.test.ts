import { expect, test } from 'vitest';
import { createStage, read } from './stage.ts';

const patch = (...parts) => ['apply_patch', { input: ['*** Begin Patch', ...parts, '*** End Patch'].join('\n') }];
const add = (path) => `*** Add File: ${path}\n+new`;
const remove = (path) => `*** Delete File: ${path}`;
const move = (path, to) => `*** Update File: ${path}\n*** Move to: ${to}`;
const update = (path, from, to) => `*** Update File: ${path}\n-${from}\n+${to}`;
const cell = (path) => ['NotebookEdit', { path, new_source: 'x = 1', edit_mode: 'insert', cell_type: 'code' }];
const NOTEBOOK = JSON.stringify({ cells: [], metadata: {}, nbformat: 4, nbformat_minor: 5 });
const hook = (event, matcher, command) =>
  `[[hooks]]\nevent = "${event}"\nmatcher = "${matcher}"\ncommand = ${JSON.stringify(command)}\n`;

test('a rule, a guard, plan mode or a type stops a patch whole, and one approval lets it through', async () => {
  const stage = await createStage();
  for (const file of ['a.txt', 'b.lock', 'secrets/c.txt', '.env']) stage.write(file, 'old\n');
  stage.write('locked.ipynb', NOTEBOOK);
  const rows = [
    [patch(add('first'), update('b.lock', 'old', 'new')), 'refused'],
    [patch(add('first'), remove('b.lock')), 'refused'],
    [patch(add('first'), move('a.txt', 'a.lock')), 'refused'],
    [patch(add('first'), move('b.lock', 'b.txt')), 'refused'],
    [patch(add('first'), move('secrets/c.txt', 'c.txt')), 'refused'],
    [['Edit', { path: 'secrets/c.txt', old_string: 'odd', new_string: 'new' }], 'refused'],
    [cell('locked.ipynb'), 'refused'],
    [patch(add('first'), remove('.env')), 'asks'],
    [patch(add('first'), move('a.txt', '.git/hooks/pre-commit')), 'asks'],
    [patch(add('first'), add('~/outside')), 'asks'],
  ];
  const calls = rows.map(([call]) => call);
  const fates = await stage.fates(calls, { mode: 'auto', deny: ['Edit(*.lock)', 'Edit(locked.*)', 'Read(secrets/)'] });
  expect(fates.map((fate, place) => [calls[place], fate])).toEqual(rows);
  const both = [patch(add('first')), cell('locked.ipynb')];
  expect(await stage.fates(both, { plan: true })).toEqual(['refused', 'refused']);
  expect(await stage.fates(both, { type: 'explore' })).toEqual(
    both.map(() => expect.stringContaining('no tool named')),
  );
  expect(['first', 'a.txt', 'b.lock', '.env'].filter(stage.exists)).toEqual(['a.txt', 'b.lock', '.env']);

  const whole = patch(add('first'), move('a.txt', 'moved.txt'), remove('.env'));
  stage.plays.asker = [whole, patch(update('moved.txt', 'old', 'newer'))];
  const { id } = await stage.start('<<asker>>', { mode: 'auto' });
  const [request] = await stage.open();
  expect(request).toMatchObject({
    summary: 'apply_patch first, a.txt, moved.txt, .env',
    detail: whole[1].input,
    format: 'patch',
    rules: [`Edit(${stage.path('.env')})`],
  });
  await stage.decide(request, 'approved');
  const { changedFiles } = await stage.request('wait', { id });
  expect(changedFiles).toEqual(['first', 'a.txt', 'moved.txt', '.env'].map((file) => stage.path(file)));
  expect([stage.read('moved.txt'), stage.exists('.env')]).toEqual(['newer\n', false]);
});

test('hooks on Edit or Write see each file, and a block stops a patch whole', async () => {
  const stage = await createStage(
    hook('PreToolUse', 'Edit', 'if grep -q forbidden; then echo Not that. >&2; exit 2; fi') +
      hook('PostToolUse', 'Write|Edit', 'cat >> ../seen.jsonl') +
      hook('PostToolUse', 'apply_patch', 'cat >> ../seen.jsonl'),
  );
  for (const file of ['a.txt', 'b.txt']) stage.write(file, 'old\n');
  stage.write('n.ipynb', NOTEBOOK);
  const edits = (last) => [
    'Edit',
    {
      path: 'b.txt',
      edits: [
        ['old', 'mid'],
        ['mid', last],
      ].map(([old_string, new_string]) => ({ old_string, new_string })),
    },
  ];
  const blocked = expect.stringContaining('Not that.');
  const tried = [
    patch(add('first'), update('a.txt', 'old', 'forbidden')),
    patch(add('first'), add('forbidden')),
    edits('forbidden'),
  ];
  const passing = [patch(add('second'), update('a.txt', 'old', 'new')), edits('new'), cell('n.ipynb')];
  expect(await stage.fates([...tried, ...passing])).toEqual([blocked, blocked, blocked, 'ran', 'ran', 'ran']);
  const seen = stage.read('../seen.jsonl').trim().split('\n');
  expect(seen.map((line) => JSON.parse(line))).toMatchObject([
    { tool_name: 'apply_patch', tool_input: passing[0][1] },
    { tool_name: 'Write', tool_input: { file_path: stage.path('second'), content: 'new\n' } },
    { tool_name: 'Edit', tool_input: { file_path: stage.path('a.txt'), old_string: 'old', new_string: 'new' } },
    { tool_name: 'Edit', tool_input: { file_path: stage.path('b.txt'), new_string: 'mid\nnew' } },
    { tool_name: 'Edit', tool_input: { file_path: stage.path('n.ipynb'), new_string: 'x = 1' } },
  ]);
});

test('a conflict stops a patch whole', async () => {
  const stage = await createStage();
  stage.write('a.txt', 'old\n');
  stage.plays.late = [read('a.txt'), patch(add('first'), remove('a.txt'))];
  const { id } = await stage.start('<<late>>', { mode: 'manual' });
  const [request] = await stage.open();
  stage.write('a.txt', "a person's\n");
  await stage.decide(request, 'approved');
  await stage.request('wait', { id });
  expect(stage.resultsOf('late')[1]).toContain('a.txt was changed by');
  expect(['first', 'a.txt'].filter(stage.exists)).toEqual(['a.txt']);
});
