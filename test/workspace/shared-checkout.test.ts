import { readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stateOf } from '../../shared/node/file-version.ts';
import { call, report } from '../support/model-server.ts';
import { createWorld, until } from '../support/world.ts';
import { toolbox } from '../tools/toolbox.ts';

const read = (path) => call('Read', { path });
const write = (path, content, mode) => call('Write', { path, content, mode });
const edit = (path, old_string, new_string) => call('Edit', { path, old_string, new_string });
const bash = (command) => call('Bash', { command });

/** A world in which each named agent follows its list of replies, of which a function is called when its turn comes. */
async function worldOf(plays) {
  const world = await createWorld(({ name, step }) => {
    const reply = plays[name][step] ?? report('Done');
    return typeof reply === 'function' ? reply(world) : reply;
  });
  return Object.assign(world, { results: (name) => world.model.from(name).at(-1).results });
}

test('of members that write one file at once, by any of its names, one wins and the others are told who', async () => {
  const names = ['m0', 'm1', 'm2', 'm3'];
  const together = (step, reply) => async (world) => {
    await until(() => names.every((name) => world.model.from(name).length > step));
    return reply;
  };
  const play = (name, place) => [
    read('notes.txt'),
    together(1, write(place % 2 ? 'link.txt' : 'notes.txt', name)),
    together(2, write('new.txt', name)),
    together(3, write('log.txt', `${name}\n`, 'append')),
  ];
  const world = await worldOf(Object.fromEntries(names.map((name, place) => [name, play(name, place)])));
  symlinkSync('notes.txt', world.path('link.txt'));
  const { stdout } = await world.cliWith(
    { input: names.join('\n') },
    'swarm',
    '--mode=yolo',
    '--json',
    '--template=<<{{item}}>>',
    '--items=-',
  );
  const members = stdout.split('\n').map((line) => JSON.parse(line));

  for (const [file, step] of [
    ['notes.txt', 1],
    ['new.txt', 2],
  ]) {
    const winner = members.find(({ item }) => item === world.read(file));
    for (const { id, item, changedFiles } of members) {
      expect(world.results(item)[step]).toMatch(id === winner.id ? /^(Overwrote|Created)/ : `agent ${winner.id}`);
      expect(changedFiles.includes(world.path(file))).toBe(id === winner.id);
    }
  }
  expect(world.read('log.txt').trim().split('\n').toSorted()).toEqual(names);
  const added = async (id) => (await world.cli('diff', id)).stdout.match(/(?<=^\+)m\d/gm);
  const written = ['log.txt', 'new.txt', 'notes.txt'].flatMap((file) => world.read(file).trim().split('\n'));
  expect(await added(members[0].swarmId)).toEqual(written);
  expect(new Set(await added(members[0].id))).toEqual(new Set([members[0].item]));
});

test("a person's edit is kept, and an agent's own commands do not stand in its way", async () => {
  // The clock that stamps files lags, so an instant edit could look older than the agent's last step.
  const afterPerson = (file, content, reply) => async (world) => {
    const now = Date.now();
    await until(() => (world.write(file, content), statSync(world.path(file)).ctimeMs >= now + 1));
    return reply;
  };
  const world = await worldOf({
    solo: [
      read('notes.txt'),
      afterPerson('notes.txt', 'mine\n', write('notes.txt', 'lost')),
      edit('notes.txt', 'mine', 'lost'),
      write('notes.txt', 'added\n', 'append'),
      write('notes.txt', 'lost'),
      read('notes.txt'),
      afterPerson('notes.txt', 'mine\nadded\n', edit('notes.txt', 'added', 'edited')),
      bash('tr a-z A-Z < notes.txt > up && mv up notes.txt'),
      write('notes.txt', 'rewritten\n'),
      afterPerson('notes.txt', 'mine again\n', bash('echo formatted >> notes.txt')),
      write('notes.txt', 'lost'),
      afterPerson('unread.txt', 'mine', write('unread.txt', 'lost')),
      write('old.txt', 'replaced'),
      afterPerson('binary', '\0', read('binary')),
      call('apply_patch', { input: '*** Delete File: binary\n*** End Patch' }),
    ],
  });
  world.write('old.txt', 'from before the agent');
  const { id } = await world.run('<<solo>>');

  const results = world.results('solo');
  const refused = [...results.keys()].filter((step) => results[step].includes('nothing was written'));
  expect(refused).toEqual([1, 2, 4, 10, 11]);
  expect(results[1]).toContain('a person');
  expect(readFileSync(/what it held is in (.*)\.$/.exec(results[8])[1], 'utf8')).toBe('MINE\nEDITED\n');
  expect(['notes.txt', 'unread.txt', 'old.txt'].map((file) => world.read(file))).toEqual([
    'mine again\nformatted\n',
    'mine',
    'replaced',
  ]);
  expect(world.exists('binary')).toBe(false);
  expect((await world.cli('show', id)).stdout).toMatch(/Changed +notes.txt\n +old.txt\n +binary\n/);
  expect((await world.cli('diff', id)).stdout).toMatch(/\+formatted\n.*-from before the agent\n.*\+replaced/s);
  expect(await world.cli('merge', id)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no worktree') });
});

test('the check holds across sessions, a restart, a resume and a fork', async () => {
  const world = await worldOf({
    first: [read('notes.txt'), 'Read.', bash('echo formatted >> notes.txt'), write('notes.txt', 'first')],
    second: [write('notes.txt', 'second\n')],
  });
  const first = await world.run('<<first>>');
  const second = await world.run('<<second>>');
  await world.cli('restart');
  for (const command of ['fork', 'resume']) {
    await world.cli(command, first.id, 'go on');
    expect(world.results('first').at(-1)).toContain(`agent ${second.id}`);
  }
  expect(world.read('notes.txt')).toMatch(/^second\n/);
  await world.cli('prune');
  expect(readdirSync(join(world.env.AGENTD_HOME, 'writers'))).toEqual([]);
});

test('a change between the check and the write is not replaced', async () => {
  const tools = toolbox({ 'a.txt': 'one' });
  const { stamp } = await stateOf(tools.at('a.txt'));
  await tools.run('Write', { path: 'a.txt', content: 'one more' });
  const late = [
    await tools.text('Write', { path: 'a.txt', content: 'lost' }, { checked: { [tools.at('a.txt')]: stamp } }),
    await tools.text('Write', { path: 'a.txt', content: 'lost' }, { checked: { [tools.at('a.txt')]: null } }),
    await tools.text(
      'Edit',
      { path: 'a.txt', old_string: 'one', new_string: 'lost' },
      { checked: { [tools.at('a.txt')]: stamp } },
    ),
  ];
  for (const text of late) expect(text).toContain('nothing was written');
  expect([readdirSync(tools.cwd), tools.read('a.txt')]).toEqual([['a.txt'], 'one more']);
});
