import { existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, serveModel } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { API_KEY, createWorld } from '../support/world.ts';
import { openAgentd } from './pane.ts';

const willing = (request) => (request.tools.ready ? call('ready', {}) : `I am ${request.body.model}.`);

/** A user with no model, on a machine whose only local server is `server`. */
async function newUser(server) {
  const world = await createWorld();
  world.env.AGENTD_LOCAL_PORTS = server ? new URL(server.url).port : '';
  return { ...world, file: join(world.env.AGENTD_HOME, 'config.toml') };
}

async function answer(pane, question, text = '') {
  await pane.waitFor(question);
  if (text) {
    pane.type(text);
    await pane.waitFor((screen) => screen.split(question).at(-1).includes(text));
  }
  pane.press('Enter');
}

const openInit = (world) => openAgentd(world, ['init'], { columns: 120, rows: 60 });

test('a local server is found and tried, with no key sent to it, and a run then uses the chosen model', async () => {
  const models = [{ id: 'tiny\x1b]0;owned\x07' }, { id: 'coder-2.5:7b', max_model_len: 16_000 }];
  const server = await serveModel(willing, { models });
  const world = await newUser(server);
  world.env.GROQ_API_KEY = API_KEY;
  const pane = openInit(world);

  await pane.waitFor('Groq at api.groq.com');
  pane.press('Down');
  await answer(pane, '● A local server');
  await pane.waitFor(String.raw`tiny\u{1b}]0;owned`);
  await answer(pane, 'Which model?', '2.5');

  expect(await pane.waitFor(/exit \d/)).toMatch(/can call tools[^]*sandbox[^]*exit 0 restored/);
  expect(JSON.stringify(server.requests[0].headers)).not.toContain(API_KEY);
  expect((await world.run('Who are you?')).result).toBe('I am coder-2.5:7b.');
});

test("a key is named and not written, and the person's own lines and link stay", async () => {
  const server = await serveModel(willing);
  const world = await newUser();
  Object.assign(world.env, { OPENAI_BASE_URL: server.url, OPENAI_API_KEY: API_KEY });
  const own = ['# Mine', 'default_model = "old" # for now', '', '[models.old]', '', '[permissions]', 'mode = "manual"'];
  writeFile(world.path('../dotfiles/agentd.toml'), `\uFEFF${own.join('\r\n')}`);
  mkdirSync(world.env.AGENTD_HOME, { mode: 0o700 });
  symlinkSync(world.path('../dotfiles/agentd.toml'), world.file);

  for (let round = 0; round < 2; round++) {
    const pane = openInit(world);
    await answer(pane, 'with OPENAI_API_KEY');
    await answer(pane, 'name for the model', 'fresh');
    await answer(pane, 'How many tokens');
    await pane.waitFor('exit 0');
  }

  const provider = new URL(server.url).host.replace(/\W/g, '-');
  const expected = `${own.with(1, 'default_model = "fresh" # for now').join('\n')}

[providers.${provider}]
base_url = "${server.url}"
api_key_env = "OPENAI_API_KEY"

[models.fresh]
provider = "${provider}"
model = "fresh"
context_window = 32768
`;
  expect(readFileSync(world.file, 'utf8')).toBe(expected.replaceAll('\n', '\r\n'));
  expect(lstatSync(world.file).isSymbolicLink()).toBe(true);
  expect(server.requests[0].headers.authorization).toBe(`Bearer ${API_KEY}`);
});

test('a model that fails, or calls no tool, is not written unasked', async () => {
  const refusal = { status: 400, body: { error: { message: 'broken does not support tools' } } };
  const server = await serveModel(({ body }) => (body.model === 'broken' ? refusal : 'Ready!'), {
    models: [{ id: 'broken' }, { id: 'chatty' }],
  });
  const world = await newUser(server);
  const pane = openInit(world);

  await answer(pane, 'Which server?');
  await answer(pane, 'Which model?');
  await answer(pane, /does not support tools[^]*Which server\?/);
  await pane.waitFor('○ chatty');
  pane.press('Down');
  await answer(pane, '● chatty');
  await answer(pane, 'Use it anyway?');
  await pane.waitFor(/anyway[^]*Which server\?/);
  pane.press('C-c');

  expect(await pane.waitFor(/exit \d/)).toMatch(/Nothing was changed\.\s+exit 1 restored/);
  expect(existsSync(world.file)).toBe(false);
});

test('with nothing found it names the variables, and takes an address', async () => {
  const server = await serveModel(willing, { models: [{ id: 'far', context_length: 64_000 }] });
  const world = await newUser();
  const pane = openInit(world);

  await pane.waitFor(/ANTHROPIC_API_KEY[^]*address of a server\?/);
  pane.type('y');
  await answer(pane, "The server's address", `${server.url}/chat/completions`);
  await answer(pane, 'holds its key');
  await answer(pane, 'Which model?');
  await pane.waitFor('exit 0');

  expect((await world.run('Who are you?')).result).toBe('I am far.');
});

test('bare agentd with no model offers to find one, and then opens the chat', async () => {
  const world = await newUser(await serveModel(willing, { models: [{ id: 'near', context_length: 64_000 }] }));
  const declined = openAgentd(world, []);
  await declined.waitFor('Look for one now?');
  declined.type('n');
  expect(await declined.waitFor(/exit \d/)).toMatch(/agentd init[^]*exit 2 restored/);

  const pane = openAgentd(world, [], { rows: 60 });
  for (const question of ['Look for one now?', 'Which server?', 'Which model?']) await answer(pane, question);
  await pane.waitFor(/Ready[^]*auto.*near/);
  pane.type('Who are you?\r');
  await pane.waitFor('I am near.');
});

test('without a terminal it says what to do instead', async () => {
  const { exitCode, stderr } = await (await newUser()).cli('init');
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('set AGENTD_MODEL')]);
});
