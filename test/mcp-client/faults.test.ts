import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { isAlive } from '../support/processes.ts';
import { BIN, until } from '../support/world.ts';
import { createMcpWorld, fickle } from './support.ts';

const use = (tool, args = {}) => [`mcp__f__${tool}`, args];

test('a faulty server fails only its own calls, and none outlives the daemon', { timeout: 120_000 }, async () => {
  const world = await createMcpWorld({ alter: cuedClock });
  await checkSharingAndCancelling(world);
  await checkFaultsInCalls(world);
  await checkFaultsAtStart(world);
  await checkEndWithDaemon(world);
});

async function checkFaultsInCalls(world) {
  world.servers({ f: fickle('fine'), other: fickle('other') });
  const faults = { die: 'exited with code 3, after printing: out of cheese', babble: '5000 lines', endless: '16 MiB' };
  const { results, status } = await world.act([
    ['mcp__other__pid', {}],
    use('spawn', { command: world.sleep.command }),
    ...Object.keys(faults).flatMap((tool) => [use('pid'), use(tool)]),
    ['mcp__other__pid', {}],
  ]);
  expect(status).toBe('completed');
  for (const [at, cause] of Object.values(faults).entries()) {
    expect(results[2 + 2 * at]).toMatch(/^\d+$/);
    await until(() => !isAlive(results[2 + 2 * at]));
    expect(results[3 + 2 * at]).toContain(cause);
  }
  expect(results.at(-1)).toBe(results[0]);
  expect(world.sleep.pids()).toEqual([]);

  world.servers({ f: fickle('fine', { timeout: CUED.text, env: { LOG: world.path('slow') } }) });
  const acting = world.act([use('pid'), use('hang'), use('pid'), use('freeze'), use('pid')]);
  for (const tool of ['hang', 'freeze']) {
    await until(() => world.exists('slow') && world.read('slow').includes(`"${tool}"`));
    timeIsUp(world);
  }
  const slow = (await acting).results;
  expect([slow[1], slow[3]]).toEqual(Array(2).fill(expect.stringContaining(`no answer within ${CUED.text}`)));
  expect(slow[2]).toBe(slow[0]);
  expect(slow[4]).toMatch(/^\d+$/);
  expect(isAlive(slow[0])).toBe(false);

  const odd = await world.act([
    use('big'),
    use('refuse'),
    use('grow'),
    use('shell', { command: `node ${BIN} run hi` }),
  ]);
  const saved = /the whole text is in (\S+)\]/.exec(odd.results[0])[1];
  expect(readFileSync(saved, 'utf8')).toHaveLength(100_014);
  expect(odd.results[0]).toMatch(/x&lt;\/agentd_note>$/);
  expect(odd.results[1]).toContain('no such row');
  expect(odd.results[3]).toContain('not use "run"');
  await until(async () => (await world.act([])).offered.includes('mcp__f__grown'));

  world.servers({ f: fickle('fine') }, { models: { scripted: { vision: true } } });
  expect((await world.act([use('fake_image')])).results[0]).toContain('it is no PNG');
}

async function checkFaultsAtStart(world) {
  world.servers({
    crowded: fickle('crowded'),
    f: fickle('fine'),
    dead: fickle('dead'),
    mute: fickle('mute', { startup_timeout: '1s' }),
    absent: { command: 'no-such-program --flag' },
    unset: fickle('fine', { env: { A: '${NOT_SET}' } }),
    greedy: fickle('fine', { env: { A: '${OPENAI_API_KEY}' } }),
    empty: {},
    off: fickle('dead', { enabled: false }),
  });
  const { results, notes, offered } = await world.act([use('pid')]);
  expect(results[0]).toMatch(/^\d+$/);
  expect(offered).toHaveLength(100);
  expect(offered).not.toContain('mcp__f__deep');
  for (const note of [
    /"dead".*out of cheese/,
    /"mute".*not ready within 1s/,
    /"absent".*not found. Put only the program/,
    /"unset".*NOT_SET} is not set/,
    /"greedy".*model's key/,
    /"empty".*command or a url/,
    /100 MCP tools at most/,
  ])
    expect(notes).toMatch(note);
  expect(notes).not.toContain('"off"');
  expect(await world.states()).toMatchObject({
    f: { state: 'ready', detail: expect.stringContaining('deep has a schema over 40 levels') },
    dead: { state: 'failed' },
    off: { state: 'off' },
  });

  world.servers({ f: fickle('fine'), dead: fickle('dead') });
  const check = (await world.json('doctor')).find(({ name }) => name === 'mcp');
  expect(check).toMatchObject({ status: 'warn', detail: expect.stringMatching(/f: \d+ tools\ndead: .*cheese/) });
}

async function checkSharingAndCancelling(world) {
  world.servers({ f: fickle('fine', { env: { LOG: world.path('log') } }) });
  const { id } = await world.start(world.prompt(use('pid'), use('hang')));
  await until(() => world.exists('log') && world.read('log').includes('"hang"'));
  await world.request('kill', { ids: [id] });
  await until(() => world.read('log').includes('notifications/cancelled'));
  expect((await world.act([use('pid')])).results).toEqual(world.resultsOf('0'));

  world.write('.agentd/agents/user.md', '---\ndescription: x\nmcpServers: [f]\n---\nWork.');
  const child = (type) => ['Agent', { description: 'use it', prompt: world.prompt(use('pid')), subagent_type: type }];
  await world.act([[child('user'), child('coder')]]);
  expect(world.resultsOf('2')).toEqual(world.resultsOf('0'));
  expect(world.resultsOf('3')[0]).toContain('no tool named');

  world.servers({ f: fickle('brief', { idle_timeout: '1ms' }) });
  const [pid, again] = (await world.act([use('pid'), use('pid')])).results;
  expect(again).toBe(pid);
  await until(() => !isAlive(pid));
}

async function checkEndWithDaemon(world) {
  world.servers({ f: fickle('fine') });
  for (const end of [() => world.cli('stop'), () => world.crashDaemon()]) {
    await world.run(world.prompt(use('spawn', { command: world.sleep.stubborn })));
    await until(() => world.sleep.pids().length === 4);
    await end();
    await until(() => world.sleep.pids().length + world.residents().length === 0);
  }
}
