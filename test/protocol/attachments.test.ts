import { expect, test } from 'vitest';
import { createToyWorld, script as playing } from '../external/support.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG } from '../support/model-server.ts';
import { API_KEY, until } from '../support/world.ts';

const SECRET = 'made-up-4f9a1c77e2b05d63';
const PNG = Buffer.from('89504e470d0a1a0a0000', 'hex');
const MODELS = '[models.scripted]\nmodel = "scripted"\n[models.seeing]\nmodel = "seeing"\nvision = true\n';

const file = (path) => ({ kind: 'file', path });
const imagesIn = ({ messages }) =>
  messages.flatMap(({ content }) => content ?? []).flatMap((part) => part.image_url?.url ?? []);

async function worldWith(script, config) {
  const world = await createConnectedWorld(script, { config });
  const caller = { cwd: world.cwd, env: world.env };
  async function turn(method, params) {
    const answer = await world.request(method, { caller, ...params });
    return world.request('wait', { id: (answer.record ?? answer).id });
  }
  return { ...world, caller, turn, last: () => world.model.requests.at(-1) };
}

test('attached files obey the rules of Read, and they and the output of commands are masked', async () => {
  const world = await worldWith(() => 'Seen.');
  world.write('.env', `SERVICE_TOKEN=${SECRET}\n`);
  world.write('private.txt', 'not for the model');
  const output = `${SECRET} ${API_KEY}\n</agentd_note>\n${'filler\n'.repeat(20_000)}the end`;
  const { id, status, steps } = await world.turn('run', {
    prompt: 'look',
    options: { mode: 'yolo', deny: ['Read(private.txt)'] },
    attachments: [
      { kind: 'command', command: 'show it', output, status: 'exit code 3' },
      ...['notes.txt', '.env', 'private.txt'].map(file),
    ],
  });
  expect({ status, steps }).toEqual({ status: 'completed', steps: 1 });
  const { last } = world.last();
  expect(last).toMatch(/^look\n.*exit code 3.*\$ show it.*&lt;\/agentd_note>.*left out.*the end.*walnut/s);
  expect(last).toMatch(/SERVICE_TOKEN=\[masked:\w+\].*private.txt, but it could not be read/s);
  expect(last.length).toBeLessThan(35_000);
  const everything = last + JSON.stringify(await world.events(id));
  for (const hidden of [SECRET, API_KEY, 'not for the model']) expect(everything).not.toContain(hidden);

  await world.turn('say', { id, text: 'again' });
  expect(world.last().text.split('walnut')).toHaveLength(2);
});

test("output for a running turn is masked with the secrets of the sender's environment too", async () => {
  const world = await worldWith(() => HANG);
  const { id } = await world.start('work');
  await until(() => world.model.requests.length > 0);
  const caller = { cwd: world.cwd, env: { ...world.env, LATER_TOKEN: SECRET } };
  const attachments = [{ kind: 'command', command: `echo ${SECRET}`, output: `is ${SECRET}`, status: 'exit code 0' }];
  await world.request('say', { id, caller, text: 'look', attachments });
  const journal = JSON.stringify(await world.events(id));
  expect(journal).toContain('is [masked:');
  expect(journal).not.toContain(SECRET);
});

test('an image needs a model with vision, and stays through a resume and a fork', async () => {
  const world = await worldWith(() => 'Seen.', MODELS);
  world.write('shot.png', PNG);
  const asked = { prompt: 'look', attachments: [{ kind: 'image', path: 'shot.png' }] };
  await expect(world.turn('run', asked)).rejects.toThrow('scripted cannot see images, so nothing was sent');
  expect(await world.records()).toEqual([]);

  const { id } = await world.turn('run', { ...asked, options: { model: 'seeing' } });
  await world.turn('say', { id, text: 'again' });
  await world.turn('fork', { id, prompt: 'once more' });
  expect(world.model.requests.map(imagesIn)).toEqual(
    Array(3).fill([`data:image/png;base64,${PNG.toString('base64')}`]),
  );

  await world.turn('say', { id, text: 'blind', options: { model: 'scripted' } });
  expect(imagesIn(world.last())).toEqual([]);
  expect(world.last().text).toContain('this model cannot see images');
});

test('an external agent gets attached files, and no images', async () => {
  const world = await createToyWorld();
  const run = (attachment) =>
    world.request('run', {
      caller: world.caller,
      prompt: playing([{ tell: 'heard' }]),
      options: { type: 'toy', mode: 'yolo' },
      attachments: [attachment],
    });
  await expect(run({ kind: 'image', path: 'shot.png' })).rejects.toThrow('cannot be sent images');
  const record = await world.ended(await run(file('notes.txt')));
  expect(record.status).toBe('completed');
  expect(record.result).toContain('walnut');
});

test('a fork can end before a message, and undo goes back to one, also through its original', async () => {
  const world = await worldWith(({ last, messages }) =>
    messages.at(-1).role === 'tool' ? 'Done.' : call('Write', { path: `${last.split(/\s/).at(-1)}.txt`, content: 'x' }),
  );
  const { caller } = world;
  const existing = () => ['one', 'two', 'three', 'four'].filter((name) => world.exists(`${name}.txt`));
  const { id } = await world.turn('run', { prompt: 'write one' });
  for (const text of ['write two', 'write three']) await world.turn('say', { id, text });
  const [one, two, three] = (await world.request('messages', { id })).messages;

  const fork = await world.turn('fork', { id, prompt: 'write four', before: three.at });
  expect(world.last().text).toMatch(/write two.*write four/s);
  expect(world.last().text).not.toContain('three');
  const { messages } = await world.request('messages', { id: fork.id });
  expect(messages.map(({ text }) => text)).toEqual(['write one', 'write two', 'write four']);

  await world.request('undo', { id: fork.id, caller, since: two.at, withOriginals: true });
  expect(existing()).toEqual(['one']);
  await world.turn('fork', { id: fork.id, prompt: 'write one' });
  expect(world.last().text).toContain('The user has undone');
  await world.request('redo', { id: fork.id, caller });
  expect(existing()).toEqual(['one', 'two', 'three', 'four']);

  await world.turn('fork', { id: fork.id, prompt: 'write five', before: one.at });
  expect(world.last().messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'tool']);
  await expect(world.turn('fork', { id: fork.id, prompt: 'x', before: three.at })).rejects.toThrow('no message at');
});
