import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, delta, HANG } from '../support/model-server.ts';
import { BIN, delegate, until } from '../support/world.ts';
import { openAgentd, openPane } from './pane.ts';

const selected = (id) => new RegExp(`^> [│├└ ]*${id}`, 'm');
const row = (id, rest) => new RegExp(`^[> │├└]+${id}\\+? +${rest}`, 'm');

test('an agent is read, messaged, paused and killed, and its parent goes on', async () => {
  const world = await createConnectedWorld(({ name, step }) => {
    if (name === 'root') return step ? HANG : calls(delegate('sleeper', { subagent_type: 'coder' }));
    return { text: 'Going to **sleep**.', calls: [['Bash', { command: world.sleep.command }]] };
  });
  const root = await world.start('<<root>>');
  const { id } = await world.child('sleeper', ({ activity }) => activity === 'tool');
  const pane = openAgentd(world, ['top']);
  await pane.waitFor(row(id, String.raw`tool +110 +\d+% +\d+M +be sleeper`));

  pane.press('Space');
  await pane.waitFor((screen) => !screen.includes(id) && screen.includes(`${root.id}+`));
  pane.press('Space', 'Down', 'Enter');
  await pane.waitFor('Going to sleep.');
  pane.press('m');
  pane.type('wake 日本');
  pane.paste('\nq x y');
  pane.press('Enter');
  await pane.waitFor(/> wake 日本\n +q x y/);
  pane.press('q', 'p');
  await pane.waitFor(row(id, 'paused'));
  pane.press('p');
  await pane.waitFor(row(id, 'tool'));

  pane.paste('xy');
  pane.press('x');
  await pane.waitFor(`Kill ${id}?`);
  pane.press('n', '?');
  await pane.waitFor('Fold and unfold');
  expect((await world.request('show', { id })).activity).toBe('tool');
  pane.press('q', 'x', 'y');
  await pane.waitFor(`Killed ${id}.`);
  expect(world.sleep.pids()).toEqual([]);
  expect(await pane.waitFor(row(id, 'killed'))).toMatch(selected(id));

  pane.press('q');
  await pane.waitFor('exit 0 restored');
  expect(['alternate_on', 'cursor_flag', 'wrap_flag'].map(pane.variable)).toEqual(['0', '1', '1']);
  expect((await world.request('show', { id: root.id })).activity).toBe('thinking');
});

test('requests are approved, denied and answered, and a key never decides another', async () => {
  const questions = [{ question: 'Which colour?', options: [{ label: 'red' }, { label: 'blue' }] }];
  const world = await createConnectedWorld(({ step }) => {
    if (step < 3) return call('Bash', { command: `touch file${step}` });
    return step === 3 ? call('AskUserQuestion', { questions }) : 'Done.';
  });
  const { id } = await world.start('<<asker>>', { mode: 'manual', onAsk: 'wait' });
  const pane = openAgentd(world, ['top']);
  async function open(summary, hint) {
    await pane.waitFor(new RegExp(`Asks: .*${summary}`));
    pane.press('a');
    await pane.waitFor(hint);
  }

  await open('file0', 'y approve');
  await world.request('decide', { id, decision: { verdict: 'denied' } });
  await until(async () => (await world.request('approvals', {})).requests.length);
  pane.press('y');
  await pane.waitFor('is no longer asked');
  pane.press('y', 'q');

  await open('file1', 'y approve');
  pane.press('n');
  pane.type('not that one\r');
  await open('file2', 'y approve');
  pane.press('y');
  await open('colour', 'Enter answer');
  pane.type('\r2\r');
  await pane.waitFor(row(id, 'completed'));
  expect(['file0', 'file1', 'file2'].map(world.exists)).toEqual([false, false, true]);
  expect(JSON.stringify(world.model.from('asker').at(-1).messages)).toMatch(/not that one.*answered: blue/);
});

test('text stays text and lines up, through a resize, a restart and a signal', async () => {
  const text = 'safe\x1b]2;taken\x07\x1b[?1049l\x9b2J words';
  const world = await createConnectedWorld(({ name }) =>
    name === 'old' ? 'Done.' : { events: [delta({ content: text })], end: 'hang' },
  );
  world.write('.agents/agents/wide.md', '---\nname: 调查员\ndescription: Looks.\n---\nLook.\n');
  const old = await world.finish('<<old>>');
  const pane = openAgentd(world, ['top'], { columns: 120 });
  await pane.waitFor('No agent is running');
  const first = await world.start(`MARK ${text}`, { isolation: 'thread' });
  const wide = await world.start(`MARK ${'日本語🙂'.repeat(30)}`, {
    type: '调查员',
    agentFiles: [world.path('.agents/agents')],
  });
  const screen = await pane.waitFor((now) => now.includes(wide.id) && /^safe2J words/m.test(now));
  const starts = screen.match(/^[> ] a.*(?=MARK)/gm)?.map((start) => stringWidth(start));
  expect(starts).toEqual([screen.split('\n')[1].indexOf('TASK'), starts?.[0]]);
  expect([pane.variable('alternate_on'), pane.variable('pane_title') === 'taken']).toEqual(['1', false]);

  // An older row comes in above the selection.
  pane.press('e');
  expect(await pane.waitFor(old.id)).toMatch(selected(first.id));
  pane.type('/日本\r');
  expect(await pane.waitFor(selected(wide.id))).not.toContain(first.id);
  pane.resize(50, 10);
  await pane.waitFor((now) => now.split('\n')[9]?.startsWith('Enter read') && selected(wide.id).test(now));
  pane.resize(100, 24);

  await world.cli('stop');
  await pane.waitFor('The daemon is gone');
  expect((await world.cli('status')).exitCode).toBe(3);
  await world.cli('resume', '--detach', '--agent-file', '.agents/agents', wide.id);
  await pane.waitFor((now) => !now.includes('is gone') && row(wide.id, '\\S+ +thinking').test(now));

  process.kill(pane.pid(), 'SIGTERM');
  await pane.waitFor('exit 143 restored');
  expect(pane.variable('alternate_on')).toBe('0');

  const hungUp = openAgentd(world, ['top', '--all']);
  await hungUp.waitFor(old.id);
  process.kill(hungUp.pid(), 'SIGHUP');
  await hungUp.waitFor('exit 129 restored');
  expect((await world.json('status')).agents).toBe(1);
});

test('Ctrl-Z stops the whole job, and top is drawn again when it comes back', async () => {
  const world = await createConnectedWorld(() => HANG);
  const shell = openPane(['bash', '--norc'], world);
  shell.type(`sh -c '"$@"; echo left' - '${process.execPath}' '${BIN}' top\n`);
  await shell.waitFor('No agent is running');
  shell.press('C-z');
  await shell.waitFor('Stopped');
  expect(['alternate_on', 'cursor_flag'].map(shell.variable)).toEqual(['0', '1']);
  shell.type('fg\n');
  await shell.waitFor('No agent is running');
  shell.press('C-l', 'q');
  await shell.waitFor(/^left$/m);
});
