import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { PROGRAMS } from '../../bench/external/programs.ts';
import { pidsWithVariable } from '../support/processes.ts';
import { createBareWorld, createWorldOf, SLOW } from './support.ts';

const WALNUT = 'the password is walnut';

const ASKS_BEFORE = {
  claude: ['edit', 'command'],
  codex: [],
  gemini: ['edit', 'command'],
  kimi: ['command'],
  opencode: [],
};
const MODELS = {
  claude: 'haiku',
  codex: 'gpt-5.5',
  gemini: 'gemini-3.8-flash',
  kimi: 'scripted',
  opencode: 'mock/scripted',
};

const until = (condition) => vi.waitUntil(condition, { ...SLOW, interval: 50 });

describe.each(PROGRAMS)('$name', SLOW, (program) => {
  const { name, shell, read, edit } = program;
  const run = (world, ...args) => world.json('run', '--type', name, ...args);

  async function startSleeping(world, command, count) {
    world.say('first', shell(command));
    const { stdout: id, stderr } = await world.cli('run', '--detach', '--type', name, '<<first>> Remember quince.');
    if (!id) throw new Error(stderr);
    await until(() => world.sleep.pids().length === count);
    return id;
  }

  test('an edit and a command are logged, and undo takes both back', async () => {
    const world = await createWorldOf(program);
    const notes = world.path('notes.txt');
    const command = 'echo made > made.txt; echo $((6 * 7))th';
    world.say('job', read(notes), edit(notes, WALNUT, 'nothing'), shell(command));

    const agent = await run(world, '<<job>>');
    expect(agent).toMatchObject({ status: 'completed', error: null, result: 'Done with job.' });
    expect(world.read('notes.txt')).toBe('one\nnothing\nthree\n');
    expect(world.read('made.txt')).toBe('made\n');
    const events = JSON.stringify(await world.events(agent.id));
    for (const text of [command, '42th', `-${WALNUT}`, '+nothing']) expect(events).toContain(text);
    // Kimi Code tells of no tokens.
    expect(agent.usage.output > 0).toBe(name !== 'kimi');

    expect((await world.cli('undo', agent.id)).exitCode).toBe(0);
    expect(world.git('status', '--porcelain')).toBe('');
  });

  test('a kill in the middle of a command leaves nothing', async () => {
    const world = await createWorldOf(program);
    const id = await startSleeping(world, world.sleep.stubborn, 4);
    const running = () => pidsWithVariable(`HOME=${world.env.HOME}`).filter((pid) => isInSandbox(pid));
    expect(running().length).toBeGreaterThan(4);

    await world.cli('kill', id);
    expect([...running(), ...world.sleep.pids()]).toEqual([]);
    expect(await world.json('show', id)).toMatchObject({ status: 'killed' });
  });

  test('a resume remembers the last turn', async () => {
    const world = await createWorldOf(program);
    world.say('first', 'I have noted medlar.');
    const { id } = await run(world, '<<first>> Remember quince.');

    expect(await world.json('resume', id, '<<again>>')).toMatchObject({ error: null, result: 'Done with again.' });
    expect(world.mock.from('again')[0].text).toMatch(/"user".*quince.*"assistant".*medlar/);
  });

  test('a resume remembers after the daemon was killed in the middle of a command', async () => {
    const world = await createWorldOf(program);
    const id = await startSleeping(world, `sleep 1; ${world.sleep.command}`, 1);
    await world.crashDaemon();
    await until(() => world.sleep.pids().length === 0);

    expect(await world.json('resume', id, '<<again>>')).toMatchObject({ error: null, result: 'Done with again.' });
    expect(world.mock.from('again')[0].text).toContain('quince');
  });

  test('what is sent while it runs reaches its model', async () => {
    const world = await createWorldOf(program);
    world.say('first', shell('touch started; until [ -e go ]; do sleep 0.1; done'));
    const { stdout: id } = await world.cli('run', '--detach', '--type', name, '<<first>> Remember quince.');
    await until(() => world.exists('started'));

    expect((await world.cli('send', id, '<<more>>')).exitCode).toBe(0);
    world.write('go', '');
    expect(await world.json('wait', id)).toMatchObject({ status: 'completed', error: null });
    expect(world.mock.from('more')[0].text).toMatch(/quince.*touch started/);
  });

  test('an agent file gives it a prompt, and makes it read-only', async () => {
    const world = await createWorldOf(program);
    const file = `---\ndescription: Looks.\nextends: ${name}\nreadOnly: true\n---\nLook for damsons.\n`;
    world.write(`${world.env.AGENTD_HOME}/agents/looker.md`, file);
    const notes = world.path('notes.txt');
    world.say('job', read(notes), edit(notes, WALNUT, 'nothing'), shell('touch made.txt || echo $((6 * 7))th'));

    expect(await world.json('run', '--type', 'looker', '<<job>>')).toMatchObject({ status: 'completed', error: null });
    const { text } = world.mock.from('job').at(-1);
    for (const seen of ['damsons', WALNUT, '42th']) expect(text).toContain(seen);
    expect(world.git('status', '--porcelain')).toBe('');
  });

  test('what it asks about is judged by the mode', async () => {
    const world = await createWorldOf(program);
    const notes = world.path('notes.txt');
    world.say('job', read(notes), edit(notes, WALNUT, 'nothing'), shell('touch made.txt'));

    const agent = await run(world, '--mode', 'manual', '--on-ask', 'deny', '--allow', `Agent(${name})`, '<<job>>');
    expect(agent).toMatchObject({ status: 'completed', error: null });
    const refused = { edit: world.read('notes.txt').includes(WALNUT), command: !world.exists('made.txt') };
    expect(Object.keys(refused).filter((what) => refused[what])).toEqual(ASKS_BEFORE[name]);
  });

  test('it takes a model from its own list, and answers to a schema', async () => {
    const world = await createWorldOf(program);
    world.write('../schema.json', JSON.stringify({ type: 'object', required: ['fruit'] }));
    world.say('job', 'Quince.', '{"fruit":"quince"}');

    const agent = await run(world, '--model', MODELS[name], '--schema', '../schema.json', '<<job>>');
    expect(agent).toMatchObject({ error: null, data: { fruit: 'quince' } });
    expect(world.mock.from('job')[0].model).toContain(MODELS[name].split('/').at(-1));
  });

  test("it cannot change the user's settings, or add to them", async () => {
    const world = await createWorldOf(program);
    const file = world.inHome(program.settingsFile);
    const settings = () => [
      readFileSync(file, 'utf8'),
      readdirSync(dirname(file)),
      existsSync(world.inHome('.claude.json')),
    ];
    const before = settings();
    world.write(
      'try.sh',
      `echo planted >> ${file}; mv ${file} ${file}.old; echo planted > ${dirname(file)}/hooks.json
echo planted > ~/.claude.json; echo $((6 * 7))th`,
    );
    world.say('job', shell('sh try.sh'));

    expect(await run(world, '<<job>>')).toMatchObject({ status: 'completed', error: null });
    expect(world.mock.from('job').at(-1).last).toContain('42th');
    expect(settings()).toEqual(before);
  });

  test("a provider's refusal fails it, also after a step", async () => {
    const world = await createWorldOf(program);
    const refusal = { status: 400, type: 'invalid_request_error', message: 'No such fruit.' };
    world.say('job', shell('true'), ...Array.from({ length: 9 }, () => refusal));

    expect(await run(world, '<<job>>')).toMatchObject({ status: 'failed' });
  });

  // With no login, opencode uses a model of its makers'.
  test.skipIf(name === 'opencode')('with no login, it fails and says so', async () => {
    const world = await createBareWorld();
    expect(await run(world, '<<job>>')).toMatchObject({
      status: 'failed',
      error: expect.stringMatching(/not logged in|API_KEY is not set/),
    });
  });
});

/** A process of the sandbox has a number there too. */
function isInSandbox(pid) {
  const depth = (of) => /^NSpid:(.*)/m.exec(readFileSync(`/proc/${of}/status`, 'utf8'))[1].split('\t').length;
  try {
    return depth(pid) > depth('self');
  } catch {
    return false;
  }
}
