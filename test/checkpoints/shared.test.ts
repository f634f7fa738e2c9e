import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';
import { createPlayWorld, waitFor } from './support.ts';

test('when two commands write one file, both versions are kept, and both agents and their parent are told', async () => {
  const world = await createPlayWorld({
    root: [{ calls: [delegate('early'), delegate('late')] }],
    early: [`${waitFor('begun')}; sh ../write.sh EARLY`, () => (world.write('../ended', ''), waitFor('over'))],
    late: [`touch ../begun; ${waitFor('ended')}; echo LATE | tee notes.txt id_rsa`, () => world.write('../over', '')],
  });
  world.write('../write.sh', 'echo $1 | tee notes.txt id_rsa');
  const { notes } = await world.finish('<<root>>');
  expect(notes.at(-2)).toMatch(/id_rsa.* see both versions with `agentd diff`\.$/);
  const [, earlier, later] = /earlier version: (\S+)\. Its later version: (\S+)\.$/.exec(notes.at(-1));
  expect([earlier, later].map((path) => readFileSync(path, 'utf8'))).toEqual(['EARLY\n', 'LATE\n']);
  for (const name of ['root', 'early', 'late']) expect(world.model.from(name).at(-1).text).toContain(later);
});

test("one agent's undo leaves what another did at the same time, and asks where that cannot be told", async () => {
  const world = await createPlayWorld({
    a: [`touch ../a; ${waitFor('b')}; echo a > a.txt; sh ../unnamed.sh; touch ../written; ${waitFor('go')}`],
    b: [`touch ../b; ${waitFor('a')}; echo b > b.txt; ${waitFor('go')}`],
    editor: [call('Write', { path: 'edited.txt', content: 'edited' })],
  });
  world.write('../unnamed.sh', 'echo who > generated.txt');
  const [a, b] = [await world.start('<<a>>'), await world.start('<<b>>')];
  await until(() => world.exists('../written') && world.exists('b.txt'));
  const editor = await world.finish('<<editor>>');
  world.write('../go', '');
  await Promise.all([a, b].map(({ id }) => world.request('wait', { id })));
  expect(await world.changed(editor.id)).toEqual(['edited.txt']);

  expect(await world.undo(a.id)).toMatchObject({
    isApplied: false,
    unsure: { files: [world.path('generated.txt')], agents: [b.id] },
  });
  expect((await world.undo(b.id, { unsure: 'leave' })).files).toEqual([world.path('b.txt')]);
  expect((await world.undo(a.id, { unsure: 'take' })).files).toEqual(['a.txt', 'generated.txt'].map(world.path));
  expect([world.git('status', '--short'), await world.changed(b.id)]).toEqual(['?? edited.txt', []]);
});

test("a command is not blamed for sure for another agent's workspace inside its own", async () => {
  const world = await createPlayWorld({ outer: [`touch begun; ${waitFor('go')}`], inner: ['echo mine > mine.txt'] });
  world.git('init', '--quiet', 'inner');
  const { id } = await world.start('<<outer>>');
  await until(() => world.exists('begun'));
  await world.finish('<<inner>>', { cwd: world.path('inner') });
  world.write('../go', '');
  await world.request('wait', { id });
  expect((await world.undo(id)).unsure.files).toEqual([world.path('inner/mine.txt')]);
});
