import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, delta, HANG, report } from '../support/model-server.ts';
import { isAlive } from '../support/processes.ts';
import { BIN, delegate, until } from '../support/world.ts';
import { openAgentd, openPane } from './pane.ts';

const HOSTILE = '\x1b]2;taken\x07\x1b[?1049h\x9b31m\x1bc';
const READY = 'Type a message';

async function openChat(world, args = [], size = {}) {
  const pane = openAgentd(world, ['chat', ...args], size);
  await pane.waitFor(/context \d/);
  function enter(text) {
    pane.type(text);
    pane.press('Enter');
  }
  return {
    ...pane,
    enter,
    /** Sends a message, and waits for the end of the turn that shows `reply`. */
    async ask(text, reply) {
      enter(text);
      return pane.waitFor((screen) => screen.includes(reply) && screen.includes(READY), { history: true });
    },
  };
}

const count = (text, part) => text.split(part).length - 1;
const echo = ({ last }) => `Heard ${last.split('\n').at(-1)}.`;

test('shows Markdown and diffs as text, takes pastes and history, and survives resizing', async () => {
  const table = '| Name | Size |\n|---|---|\n| 漢字 | one |\n| abc | two |';
  const world = await createConnectedWorld((request) => {
    if (request.step === 0) return calls(['Read', { path: 'notes.txt' }], ['Bash', { command: 'cat hostile.txt' }]);
    if (request.step === 1) return call('Edit', { path: 'notes.txt', old_string: 'three', new_string: 'four' });
    if (request.step === 2) return `# Done\n\nIt is **bold**${HOSTILE}.\n\n${table}\n\n- ${'word '.repeat(20)}end`;
    return `Reply ${request.step}`;
  });
  world.write('hostile.txt', `${HOSTILE}harmless`);
  const chat = await openChat(world, ['--mode', 'yolo'], { rows: 40 });
  expect(await world.records()).toEqual([]);

  const screen = await chat.ask('edit the notes', 'word end');
  expect(screen).toMatch(/● Edit notes.txt\n {2}└ \+1 -1\n(.*\n)* +3 -three\n +3 \+four/);
  expect(screen).toMatch(/● Done\n\n {2}It is bold/);
  expect(screen).toContain('harmless');
  expect(screen).toContain('  漢字  one\n  abc   two');
  expect(screen).toMatch(/yolo · scripted · context 0% of 128k · 330 tokens · a\w{8}/);

  chat.type('漢字x');
  chat.press('Left');
  await expect.poll(() => chat.variable('cursor_x')).toBe('6');
  chat.press('C-e', 'C-u');
  chat.paste(`first${HOSTILE}\nsecond\x1b[`);
  await chat.waitFor(/> first.*\n {2}second/);
  const long = Array.from({ length: 300 }, (_, line) => `line ${line}`).join('\n');
  chat.paste(long);
  await chat.waitFor('[paste 1: 300 lines]');
  expect(world.model.requests).toHaveLength(3);
  await chat.ask('!', 'Reply 3');
  expect(world.model.requests[3].last).toBe(`first31mc\nsecond[${long}!`);
  expect([chat.variable('alternate_on'), chat.variable('pane_title')]).toEqual([
    '0',
    expect.not.stringMatching('taken'),
  ]);

  for (const [columns, rows] of [
    [40, 12],
    [100, 30],
  ]) {
    chat.resize(columns, rows);
    const resized = await chat.waitFor((text) => text.includes(`\n${'─'.repeat(columns - 1)}\n> `));
    expect([count(resized, READY), count(resized, 'Reply 3'), count(resized, 'yolo')]).toEqual([1, 1, 1]);
    expect(Math.max(...resized.split('\n').map((row) => stringWidth(row)))).toBe(columns - 1);
  }
  chat.press('C-d');
  const [, id] = /agentd chat (\w+)/.exec(await chat.waitFor('exit 0 restored'));

  const again = await openChat(world, [id]);
  await again.waitFor('Reply 3');
  again.type('the no');
  again.press('C-r');
  await again.waitFor('> edit the notes\n──');
  process.kill(again.pid(), 'SIGTERM');
  await again.waitFor('exit 143 restored');
  expect(again.variable('cursor_flag')).toBe('1');

  const piped = await world.cli('chat');
  expect([piped.exitCode, piped.stderr]).toEqual([2, expect.stringContaining('agentd run PROMPT')]);
  expect(await openAgentd(world, ['chat', '--type', 'none']).waitFor('exit 2 restored')).toContain('no agent type');
});

test('Esc interrupts, typing steers, a subagent can be killed, and a restart loses nothing', async () => {
  const todos = [{ title: 'Ask a helper', status: 'in_progress' }];
  const world = await createConnectedWorld((request) => {
    if (request.name === 'child') return HANG;
    if (request.last === 'stream') return { events: [delta({ content: 'First part.\n\nSecond\npart' })], end: 'hang' };
    if (request.last === 'delegate') return calls(['TodoList', { todos }], delegate('child'));
    if (request.last === 'sleep') return call('Bash', { command: world.sleep.command });
    return request.last === 'hang' ? HANG : echo(request);
  });
  const chat = await openChat(world, ['--mode', 'yolo']);
  chat.enter('stream');
  await chat.waitFor(/Second\n {2}part/);
  chat.enter('unread');
  await chat.waitFor('1 message for its next step');
  chat.press('Escape');
  expect(await chat.waitFor('before it read 1 message')).toMatch(
    /First part.\n\n {2}Second\n {2}part\n\n> unread\n\n■ Interrupted/,
  );
  await chat.ask('', 'Heard unread.');

  chat.enter('sleep');
  await until(() => world.sleep.pids().length);
  chat.press('Escape');
  await chat.waitFor('This call was interrupted');
  await chat.ask('go on', 'Heard go on.');
  expect(world.sleep.pids()).toEqual([]);

  chat.enter('delegate');
  const child = await world.child('child');
  await chat.waitFor(new RegExp(`${child.id} +coder +thinking[^]*\\[>\\] Ask a helper`));
  chat.enter('steer');
  chat.enter('/tasks');
  await chat.waitFor(`› 1. ${child.id}`);
  chat.press('Enter');
  await chat.waitFor('2. Kill');
  chat.press('Down', 'Enter');
  await chat.waitFor('Heard steer.');
  expect(await world.request('show', { id: child.id })).toMatchObject({ status: 'killed', reason: 'user' });

  await chat.waitFor(READY);
  chat.enter('hang');
  await until(() => world.model.requests.at(-1).last === 'hang');
  await world.crashDaemon();
  await chat.waitFor('The daemon is gone');
  chat.enter('while away');
  await chat.waitFor(/is not running[^]*> while away\n──/);
  await world.cli('start');
  await chat.waitFor('failed (interrupted)');
  const whole = await chat.ask('', 'Heard while away.');
  expect(['First part.', '> steer', '> while away'].map((part) => count(whole, part))).toEqual([1, 1, 1]);

  chat.enter('hang');
  chat.press('C-c', 'C-c');
  await chat.waitFor(/still running[^]*exit 0 restored/);
  expect(await world.json('ps')).toMatchObject([{ id: child.parentId }]);

  const shell = openPane(['bash', '--norc'], world);
  shell.type(`sh -c 'echo pid $$; exec "$@"' - '${process.execPath}' '${BIN}' chat ${child.parentId}\n`);
  const [, pid] = /pid (\d+)/.exec(await shell.waitFor('Type to steer it', { history: true }));
  shell.press('C-z');
  expect(await shell.waitFor('Stopped')).not.toContain('Type to steer it');
  shell.type('fg\n');
  await shell.waitFor('Type to steer it');
  shell.type('back');
  await shell.waitFor('> back\n');
  shell.close();
  await until(() => !isAlive(Number(pid)));
  expect(await world.json('ps')).toMatchObject([{ id: child.parentId }]);
});

test('Esc kills the turn while a hook still holds a typed message', async () => {
  const world = await createConnectedWorld(() => HANG);
  world.configure(`[[hooks]]\nevent = "UserPromptSubmit"\nmatcher = "held"\ncommand = "${world.sleep.command}"\n`);
  const chat = await openChat(world);
  chat.enter('hang');
  await until(() => world.model.requests.length);
  chat.enter('held');
  await until(() => world.sleep.pids().length);
  chat.press('Escape');
  await chat.waitFor(/killed before it took the message[^]*> held/);
  expect(await world.json('wait', (await world.records())[0].id)).toMatchObject({ status: 'killed', reason: 'user' });
});

test('asks for approvals, answers and a plan in place', async () => {
  const options = [{ label: 'red' }, { label: 'green' }, { label: 'blue' }];
  const questions = [{ question: 'Which colours?', options, multi_select: true }, { question: 'Which name?' }];
  const write = (path) => call('Write', { path, content: 'new text\n' });
  const steps = [write('a.txt'), write('b.txt'), call('AskUserQuestion', { questions }), 'Asked.'];
  const world = await createConnectedWorld(
    ({ step }) => [...steps, call('ExitPlanMode', { plan: 'Do it.' }), 'Planned.'][step],
  );
  const chat = await openChat(world, ['--mode', 'manual']);
  chat.type('go\rhalf a thou');
  await chat.waitFor(/A request waits[^]*> half a thou/);
  chat.press('C-c');
  await chat.waitFor(/\+new text[^]*Allow .*a.txt[^]*Enter to choose/);
  expect(world.exists('a.txt')).toBe(false);
  chat.enter('y');
  await chat.waitFor(/Allow .*b.txt[^]*Enter to choose/);
  chat.enter('not that one');
  await chat.waitFor(/Question 1 of 2[^]*Space to tick/);
  chat.press('Space', 'Up', 'Space');
  await chat.waitFor('[x] blue');
  chat.press('Enter');
  await chat.waitFor(/Question 2 of 2[^]*your own answer/);
  await chat.ask('Ada', 'Asked.');
  expect([world.read('a.txt'), world.exists('b.txt')]).toEqual(['new text\n', false]);
  expect(world.model.requests[3].results.join('\n')).toMatch(/not that one[^]*red, blue[^]*Ada/);

  chat.enter('/plan think');
  await chat.waitFor(/Do it.[^]*Accept this plan[^]*Enter to choose[^]*manual · plan/);
  expect(await chat.ask('1', 'Planned.')).toContain('manual · scripted');
});

test('/swarm offers to leave manual and shows a grid; /model, /compact and /fork work', async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const world = await createConnectedWorld(
    async (request) => {
      if (!request.body.tools) return 'A summary.';
      if (request.name) return request.name === 'slow' ? held : report('Fine.');
      const swarm = { description: 'check', prompt_template: '<<{{item}}>>', items: ['one', 'slow', 'two'] };
      return request.step === 0 ? call('AgentSwarm', swarm) : `Answer of ${request.body.model}.`;
    },
    { config: '[models.small]\nmodel = "tiny"\n' },
  );
  const chat = await openChat(world, ['--mode', 'manual', '--isolation', 'thread']);
  chat.enter('/swarm check all');
  await chat.waitFor(/Switch to auto[^]*Switch to yolo[^]*Stay in manual/);
  chat.press('Enter');
  await chat.waitFor(/2\/3 completed[^]*■ ○ ■[^]*auto · swarm/);
  const root = (await world.records()).find(({ parentId }) => !parentId);
  await (await openChat(world, [root.id])).waitFor('■ ○ ■');
  release(report('Late.'));
  await chat.waitFor(/■ ■ ■[^]*Answer of scripted[^]*auto · scripted/);

  await chat.ask('/swarm on', 'auto · swarm');
  chat.enter('/swarm off');
  chat.enter('/model none');
  await chat.waitFor(/There is no model "none"[^]*> \/model none/);
  chat.press('C-u');
  chat.enter('/mode');
  await chat.waitFor('Permission mode');
  chat.enter('yolo');
  chat.enter('/model');
  await chat.waitFor(/1. scripted +current\n +2. small/);
  await chat.ask('2', 'yolo · scripted → small');
  await chat.ask('/compact', 'replaced by a summary');
  await chat.ask('/fork try again', 'Answer of tiny');
  const fork = (await world.records()).find(({ forkOf }) => forkOf === root.id);
  await chat.waitFor(new RegExp(`yolo · small .*${fork.id}`));
  expect(world.model.requests.at(-1).text).toMatch(/A summary.[^]*try again/);
});
