import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { openAgentd } from './pane.ts';

const READY = 'Type a message';

/** "write NAME" writes that file, and anything else is echoed. */
function script({ last, messages }) {
  if (messages.at(-1).role === 'tool') return `Wrote ${/\w+\.txt/.exec(last)?.[0]}.`;
  const [, name] = /write (\w+)$/m.exec(last) ?? [];
  const [, command] = /^run (.*)$/m.exec(last) ?? [];
  if (command) return call('Bash', { command });
  if (last.endsWith('hang on')) return HANG;
  return name ? call('Write', { path: `${name}.txt`, content: `${name}\n` }) : `Heard ${last.split('\n')[0]}.`;
}

async function open(world, ...args) {
  const pane = openAgentd(world, args, { columns: 120, rows: 40 });
  await pane.waitFor(/context \d/);
  function enter(text, wanted) {
    pane.type(text);
    pane.press('Enter');
    return pane.waitFor(wanted);
  }
  const ask = (text, reply) => enter(text, (screen) => screen.includes(reply) && screen.includes(READY));
  return { ...pane, enter, ask };
}

test('opens bare, with a message, with the latest session or with a picked one, and never sends a mistyped id', async () => {
  const world = await createConnectedWorld(script);
  await openAgentd(world, ['chat', '-c']).waitFor(/no session in[^]*exit 2/);
  await openAgentd(world, ['chat', 'a3g9']).waitFor(/a3g9[^]*One\s+word[^]*exit 2/);
  expect(world.model.requests).toEqual([]);
  expect((await world.cli()).stderr).toContain('Usage:');

  const chat = await open(world, 'chat', '--mode', 'manual', 'about apples');
  await chat.waitFor(/Heard about apples[^]*Type a message/);
  await chat.enter('/clear', /To come back[^]*manual · scripted · context 0% of 128k *\n/);
  await chat.ask('about pears', 'Heard about pears');
  expect(world.model.requests.at(-1).text).not.toContain('apples');
  world.write('sub/file', '');
  await world.finish('somewhere else', { cwd: world.path('sub') });

  await (await open(world, '--continue', 'and more')).waitFor(/Heard about pears[^]*Heard and more/);
  const bare = await open(world);
  expect(await bare.enter('/resume', /1\. about pears.*\n.*2\. about apples/)).not.toContain('somewhere');
  await bare.enter('apples', /1\. about apples/);
  await bare.enter('', 'Heard about apples');
  await bare.enter('hang on', 'Esc interrupts');
  bare.press('Escape');
  expect(await bare.waitFor('Interrupted.')).not.toContain('killed');

  const picker = await open(world, '-r');
  await picker.waitFor(/1\. about apples.*\n.*2\. about pears/);
  await picker.enter('2', 'Heard and more');
  await (await open(world, 'chat', '/plan think')).waitFor(/Plan mode is on[^]*Heard think/);
});

test("runs the person's command, shows it live, and sends its output and mentioned files with the next message", async () => {
  const world = await createConnectedWorld(script);
  const chat = await open(world, 'chat');
  await chat.enter('!seq 100000; echo bad >&2; false', /│ 100000\n│ bad\n +exit code 1/);
  await chat.enter(`!echo begun; ${world.sleep.command}`, /│ begun\n.*Esc interrupts/);
  await until(() => world.sleep.pids().length > 0);
  chat.press('Escape');
  await chat.waitFor('interrupted · goes with');
  await until(() => world.sleep.pids().length === 0);
  expect(await world.records()).toEqual([]);

  expect(await chat.ask('see @notes.txt and @gone.txt now', 'Heard see')).toMatch(/Attached notes.txt\n +└ 3 lines/);
  expect(world.model.requests[0].last).toMatch(/exit code 1.*100000\nbad.*interrupted.*begun.*walnut/s);

  world.write('shot.png', 'x');
  await chat.enter(`${world.path('shot.png')} look`, /cannot see images[^]*> \/.*shot.png look/);
  expect(world.model.requests).toHaveLength(1);
});

test('runs no command from behind the label of a paste, and drops output on Esc', async () => {
  const world = await createConnectedWorld(script);
  const chat = await open(world, 'chat');
  await chat.enter('!echo private', 'unless you press Esc');
  chat.press('Escape');
  await chat.waitFor('will not be sent');

  chat.paste(`!touch ran${'\nmore'.repeat(10)}`);
  await chat.waitFor('[paste 1');
  await chat.enter('', /> !touch ran[^]*so Enter runs it/);
  await chat.ask(' ', 'Heard');
  expect(world.exists('ran')).toBe(false);
  expect(world.model.requests[0].text).not.toContain('private');
});

test("asks before /undo takes what may be the person's own change", async () => {
  const world = await createConnectedWorld(script);
  const chat = await open(world, 'chat', '--mode', 'yolo');
  await chat.enter('run touch begun; until [ -e mine.txt ]; do sleep 0.1; done', 'Esc interrupts');
  await until(() => world.exists('begun'));
  await chat.ask('!touch mine.txt', 'Wrote');
  await chat.waitFor('goes with your next message');
  await chat.enter('/undo', /begun, mine.txt[^]*You ran a command[^]*› 1. Change nothing/);
  expect(world.exists('mine.txt')).toBe(true);
  await chat.enter('2', 'Took back');
  expect(world.exists('begun')).toBe(false);
});

test('/undo goes further back than unsure changes that are left', async () => {
  const world = await createConnectedWorld((request) => {
    const { last, messages } = request;
    if (last.endsWith('serve')) return call('Bash', { command: world.sleep.command, run_in_background: true });
    return messages.at(-1).role === 'tool' && !last.includes('one.txt') ? HANG : script(request);
  });
  const chat = await open(world, 'chat', '--mode', 'yolo');
  await chat.ask('write one', 'Wrote one.txt');
  await chat.enter('serve', 'Esc interrupts');
  await until(() => world.model.requests.length === 4);
  world.write('mine.txt', 'mine\n');
  chat.press('Escape');
  await chat.waitFor(/Interrupted[^]*Type a message/);
  await chat.enter('/undo', /you who changed mine.txt[^]*2. Leave those, and go further back/);
  await chat.enter('2', 'since "write one": one.txt');
  expect([world.exists('one.txt'), world.exists('mine.txt')]).toEqual([false, true]);
});

test('shows, undoes, redoes and rewinds what was changed', async () => {
  const world = await createConnectedWorld(script);
  const existing = () => ['one', 'two', 'three'].filter((name) => world.exists(`${name}.txt`));
  const chat = await open(world, 'chat');
  for (const name of ['one', 'two']) await chat.ask(`write ${name}`, `Wrote ${name}.txt`);
  await chat.ask('thanks', 'Heard thanks');
  await chat.enter('/diff', /two.txt \+1 -0 new\n +1 \+two\n\n2 files, \+2 -0/);
  await chat.enter('/undo', 'since "write two": two.txt');
  expect(existing()).toEqual(['one']);
  await chat.enter('/redo', 'Brought back two.txt');

  await chat.enter('/rewind', '› 3. thanks');
  await chat.enter('2', /Changed since "write two": two.txt[^]*› 1. Files and conversation/);
  await chat.enter('', /─\n> write two\n─.*\n.*rewound/);
  expect(existing()).toEqual(['one']);
  chat.press('C-w');
  await chat.ask('three', 'Wrote three.txt');
  expect(world.model.requests.at(-1).text).not.toMatch(/write two|thanks/);

  await chat.enter('/redo', /nothing to redo.*\/resume a\w+/);

  world.write('three.txt', 'mine\n');
  await chat.enter('/undo', /collides with it in three.txt[^]*› 1. Change nothing/);
  expect(world.read('three.txt')).toBe('mine\n');
});

test('a chat in a worktree says how to merge, and merges', async () => {
  const world = await createConnectedWorld(script);
  const chat = await open(world, 'chat', '--worktree', 'write one');
  await chat.waitFor(/Type a message[^]*unmerged/);
  await chat.enter('!cat one.txt', '│ one');
  await chat.enter('/exit', /not in your checkout[^]*agentd\s+merge[^]*exit 0/);
  const again = await open(world, 'chat', '-c');
  await again.enter('/merge', 'uncommitted: one.txt');
  expect(world.read('one.txt')).toBe('one\n');
  await again.enter('/undo', /taken back as a whole[^]*› 1. Change nothing/);
});

test('rewinds the files of a worktree to before its fork', async () => {
  const world = await createConnectedWorld(script);
  const chat = await open(world, 'chat', '--worktree');
  for (const name of ['one', 'two']) await chat.ask(`write ${name}`, `Wrote ${name}.txt`);
  await chat.ask('/fork write three', 'Wrote three.txt');
  await chat.enter('/rewind', '› 3. write three');
  await chat.enter('2', '› 1. Go to a');
  await chat.enter('', '› 1. Files and conversation');
  await chat.enter('', /─\n> write two\n─/);
  chat.press('C-w');
  await chat.ask('four', 'Wrote four.txt');
  await chat.enter('/merge', 'uncommitted');
  expect(['one', 'two', 'three', 'four'].filter((name) => world.exists(`${name}.txt`))).toEqual(['one', 'four']);
});
