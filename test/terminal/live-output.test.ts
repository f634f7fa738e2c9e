import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { openAgentd } from './pane.ts';

test('run, top and chat show what a command prints, and Esc keeps it', async () => {
  const world = await createConnectedWorld(() =>
    call('Bash', { command: `echo so-far-$((6 * 7)); printf '1%%\\r%s%%' 99; ${world.sleep.command}` }),
  );
  const live = /│ so-far-42\n *│ 99%/;
  await openAgentd(world, ['run', '--mode', 'yolo', 'go']).waitFor(live);
  const top = openAgentd(world, ['top']);
  await top.waitFor(live);
  top.press('Enter');
  await top.waitFor(/● Bash .*\n +│ so-far-42/);

  const [{ id }] = await world.records();
  const chat = openAgentd(world, ['chat', id]);
  await chat.waitFor(live);
  chat.press('Escape');
  expect(await chat.waitFor(/killed\n.*\n +so-far-42\n +99%/)).not.toMatch(live);
});

test('top shows a diff, and merges and undoes only after a yes', async () => {
  const world = await createConnectedWorld(({ step }) =>
    step ? 'Done.' : call('Write', { path: 'new.txt', content: 'hello\n' }),
  );
  const { id } = await world.finish('write the greeting', { worktree: true });
  const pane = openAgentd(world, ['top', '-a']);
  await pane.waitFor('[unmerged, unverified] write the');
  pane.press('d');
  await pane.waitFor('+hello');
  pane.press('M');
  await pane.waitFor(`Merge ${id} into your checkout? No check has passed.`);
  pane.press('n', 'u');
  await pane.waitFor(`Undo all that ${id} changed?`);
  expect(world.exists('new.txt')).toBe(false);

  pane.press('n', 'q', 'M', 'y');
  await pane.waitFor('Merged 1 file');
  expect(world.read('new.txt')).toBe('hello\n');
  pane.press('q');
  await pane.waitFor(/\d  write the greeting|  {4}write the greeting/);
  pane.press('u', 'y');
  await pane.waitFor('Took back 1 file');
  expect(world.exists('new.txt')).toBe(false);
});

test('at a conflict, a merge or an undo in top changes nothing, and names the file and the way on', async () => {
  const world = await createConnectedWorld(({ step }) =>
    step ? 'Done.' : call('Write', { path: 'new.txt', content: 'hello\n' }),
  );
  const apart = await world.finish('apart', { worktree: true });
  const here = await world.finish('here');
  world.write('new.txt', 'mine\n');
  const pane = openAgentd(world, ['top', '-a']);
  await pane.waitFor('1 of 2');
  pane.press('M', 'y');
  await pane.waitFor(new RegExp(`Nothing was merged.\nconflict: new.txt.*\n.*agentd merge --markers ${apart.id}`));
  pane.press('q', 'j', 'u', 'y');
  await pane.waitFor(new RegExp(`Nothing was changed.\nconflict: [^]*agentd undo ${here.id}`));
  expect(world.read('new.txt')).toBe('mine\n');
});
