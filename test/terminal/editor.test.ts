import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { openAgentd } from './pane.ts';

async function openChat(world, env = {}) {
  const pane = openAgentd(world, ['chat'], { env: { ...world.env, VISUAL: '', EDITOR: '', ...env } });
  await pane.waitFor(/context \d/);
  return pane;
}

test('@ completes files and folders that are not ignored, and its Esc leaves the turn running', async () => {
  const world = await createConnectedWorld(() => HANG);
  const files = ['src/parser.ts', 'my docs/first plan.md', 'built/parser.js', 'local', 'locals.txt', 'par\x1b[2Jser'];
  for (const path of files) world.write(path, 'text');
  world.write('.gitignore', 'built\nlocal\n');
  const chat = await openChat(world);

  chat.type('see @prsr');
  await chat.waitFor('\n\n› src/parser.ts\n\n');
  chat.press('Enter');
  chat.type('and @mydo');
  chat.press('Tab');
  await chat.waitFor('› my docs/\n  my docs/first plan.md');
  chat.press('Down', 'Tab');
  chat.type('me@src @./bu');
  chat.press('Tab');
  await chat.waitFor('  ./built/parser.js');
  chat.press('Tab');
  chat.type('@local');
  await chat.waitFor('› local\n  locals.txt');
  chat.press('Enter');
  await until(() => world.model.requests.length);
  expect(JSON.stringify(world.model.requests[0])).toContain(
    JSON.stringify('see @src/parser.ts and @"my docs/first plan.md" me@src @./built/ @local').slice(1, -1),
  );

  world.write('brand-new.txt', '');
  chat.type('@brand');
  await chat.waitFor('› brand-new.txt');
  chat.press('Escape');
  await chat.waitFor((screen) => !screen.includes('brand-new.txt'));
  chat.press('C-u', 'C-d');
  await chat.waitFor('It is still running');
});

test('Ctrl-G lends the terminal to an editor, and keeps the message if that fails', async () => {
  const world = await createConnectedWorld(() => 'Done.');
  world.write('edit.sh', 'echo "$1 $(cat "$2")"; read more; printf "%s\\033[2J\\r\\n" "$more" >> "$2"');
  const chat = await openChat(world, { VISUAL: 'sh edit.sh editing' });
  chat.type('first');
  chat.press('C-g');
  await chat.waitFor('editing first');
  chat.press('C-c');
  await chat.waitFor(/The message is as it was[^]*> first\n─/);
  chat.type('!');
  chat.press('C-g');
  await chat.waitFor('editing first!');
  chat.type('second\r');
  await chat.waitFor('> first!\n  second\n─');
  expect(world.model.requests).toEqual([]);
  expect(readdirSync(world.env.AGENTD_HOME).filter((name) => name.startsWith('message-'))).toEqual([]);
  chat.press('C-c', 'C-d');
  await chat.waitFor('exit 0 restored');
});

test('fenced code is coloured by its language', async () => {
  const world = await createConnectedWorld(() => '```python\nreturn "a"\n```\n\n```\nreturn "b"\n```');
  const chat = await openChat(world, { NO_COLOR: '' });
  chat.type('go\r');
  const screen = await chat.waitFor('return "b"', { colours: true });
  expect(screen.replaceAll('\x1b', '')).toMatch(/\[35m\S*return\S* \S*\[32m"a"/);
});
