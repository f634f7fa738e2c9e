import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GITHUB, PASSWORD, plain } from '../secrets/made-up.ts';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, report } from '../support/model-server.ts';
import { isStopped, killAll } from '../support/processes.ts';
import { API_KEY, until } from '../support/world.ts';

const writer = ({ step }) =>
  step ? report('Written.') : call('Write', { path: 'made.txt', content: 'by the agent\n' });

/** Runs each of `args`, a command or its arguments for `sh()`, and gives what it gave or threw. */
const EACH = `
const results = [];
for (const each of args) results.push(await sh(...[each].flat()).catch((error) => error.message));
return results;`;

async function createStage(config, alter) {
  const world = await createConnectedWorld(writer, { config, alter });
  const caller = { cwd: world.cwd, env: world.env };
  const wait = ({ id }) => world.request('wait', { id });
  const start = (args, options, text = EACH) =>
    world.request('workflow', { caller, script: { text }, args, options: { mode: 'yolo', ...options } });
  return {
    ...world,
    caller,
    wait,
    start,
    each: async (...given) => (await wait(await start(...given))).data,
    resume: ({ id }, options, retry) => world.request('resume', { caller, id, options, retry }),
    nodes: async () => (await world.records()).filter(({ kind }) => kind === 'shell'),
    asked: () => until(async () => (await world.request('approvals', {})).requests[0]),
    decide: ({ id }, decision) => world.request('decide', { id, decision }),
  };
}

const gave = (code, stdout = '', stderr = '') => ({ code, stdout, stderr });

test('a script gets the exit code, and both streams exactly and apart', async () => {
  const stage = await createStage();
  stage.write('sub dir/file.txt', '');
  const table = [
    ['true', gave(0)],
    ['printf "a\\r\\n\\n"; printf " b" >&2; exit 3', gave(3, 'a\r\n\n', ' b')],
    ['echo 1 > /dev/stderr; echo 2 > /dev/stdout; echo 3 | tee /dev/stderr', gave(0, '2\n3\n', '1\n3\n')],
    ["printf '\\357\\273\\277é\\0\\036'; printf '\\036' >&2", gave(0, '\ufeffé\0\x1e', '\x1e')],
    ['echo last; kill -9 $$', gave(137, 'last\n')],
    ['cat', gave(0)],
    [`echo ${'x'.repeat(200_000)} | wc -c | tr -d ' '`, gave(0, '200001\n')],
    [['ls', { cwd: 'sub dir' }], gave(0, 'file.txt\n')],
    [['touch lost', { cwd: 'nowhere' }], gave(1, '', expect.stringContaining('Nothing was run'))],
  ];
  expect(await stage.each(table.map(([command]) => command))).toEqual(table.map(([, result]) => result));
  expect((await stage.nodes()).find(({ description }) => description.includes('exit 3'))).toMatchObject({
    status: 'failed',
    reason: 'command',
    error: 'Its command ended: exit code 3.',
    result: expect.stringContaining(' b'),
  });
  expect(stage.model.requests).toEqual([]);
});

test('4 MiB of output arrive whole, and one byte more throws and names the file', async () => {
  const stage = await createStage();
  const text = `
    const bytes = (count) => 'yes é | head -c ' + count;
    const { stdout, stderr } = await sh(bytes(3 * 2 ** 20) + ' & ' + bytes(4 * 2 ** 20) + ' >&2; wait');
    const error = await sh(bytes(4 * 2 ** 20 + 1)).catch((error) => error.message);
    return [stdout === 'é\\n'.repeat(2 ** 20), stderr.length, error];`;
  const [isWhole, length, error] = await stage.each([], {}, text);
  expect([isWhole, length]).toEqual([true, Math.ceil(2 ** 23 / 3)]);
  expect(readFileSync(/stdout is over 4 MiB.* (\/\S+\.log)/.exec(error)[1])).toHaveLength(2 ** 22 + 1);
});

test('neither a timeout nor an exit leaves anything running, and the output so far is kept', async () => {
  const stage = await createStage('', cuedClock);
  const { command, stubborn, pids } = stage.sleep;
  const run = await stage.start([
    [`printf out; printf err >&2; ${stubborn}`, { timeout: CUED.seconds }],
    `setsid ${command} & ${command} & echo started`,
    `pgrep -fx '${command}'`,
  ]);
  await until(() => pids().length === 4);
  timeIsUp(stage);
  expect((await stage.wait(run)).data).toEqual([gave(null, 'out', 'err'), gave(0, 'started\n'), gave(1)]);
  expect(pids()).toEqual([]);
  expect((await stage.nodes()).map(({ error }) => error)).toContainEqual(
    expect.stringContaining(`timed out after ${CUED.text}`),
  );
});

test('secrets are masked in both streams and their files, also one that the command itself brings', async () => {
  const stage = await createStage();
  const brought = 'made-up-Later-90210';
  stage.write('.env', `DB_PASSWORD=${PASSWORD}\n`);
  stage.write('plain.txt', `${API_KEY} ${GITHUB} ${PASSWORD}`);
  stage.write('later.txt', brought);
  const results = await stage.each([
    'cat plain.txt; cat plain.txt >&2; printf "[$OPENAI_API_KEY]"',
    'echo "NEW_PASSWORD=$(cat later.txt)" >> .env; cat later.txt; cat later.txt >&2',
  ]);
  expect(JSON.parse(plain(JSON.stringify(results)))).toEqual([gave(0, '# # #[]', '# # #'), gave(0, '#', '#')]);
  const saved = (await stage.nodes()).flatMap(({ dir }) =>
    readdirSync(join(dir, 'output')).map((name) => join(dir, 'output', name)),
  );
  expect(saved.filter((path) => /(stdout|stderr|output)\.log$/.test(path))).toHaveLength(6);
  await until(() => saved.every((path) => !/made-up|sk-test|ghp_/.test(readFileSync(path, 'utf8'))));
});

test('rules judge it as they do Bash, and a refusal throws in the script', async () => {
  const stage = await createStage();
  const options = { mode: 'manual', onAsk: 'deny', allow: ['Bash(touch allowed)'], deny: ['Bash(rm *)'] };
  const results = await stage.each(['touch allowed', 'rm notes.txt', 'touch unruled', 'head -1 notes.txt'], options);
  expect(results).toEqual([
    gave(0),
    expect.stringContaining('Bash(rm *)'),
    expect.stringContaining('nobody is there'),
    gave(0, 'one\n'),
  ]);
  expect(['allowed', 'notes.txt', 'unruled'].map(stage.exists)).toEqual([true, true, false]);
});

test('a person is asked once for each, and one that only waited for that was not cut short', async () => {
  const stage = await createStage();
  const run = await stage.start(['touch first', 'touch second'], { mode: 'manual', onAsk: 'wait' });
  await stage.asked();
  await stage.request('kill', { ids: [run.id] });
  await stage.resume(run);
  const first = await stage.asked();
  expect([first.kind, first.detail, stage.exists('first')]).toEqual(['permission', 'touch first', false]);
  await stage.decide(first, { verdict: 'approved' });
  await stage.decide(await stage.asked(), { verdict: 'denied', reason: 'Not that.' });
  expect((await stage.wait(run)).data).toEqual([gave(0), expect.stringContaining('Not that.')]);
  expect(['first', 'second'].map(stage.exists)).toEqual([true, false]);
});

test('"always" holds for the later commands of the run, and a rule that asks is obeyed in yolo too', async () => {
  const stage = await createStage('[permissions]\nask = ["Bash(mkdir *)"]');
  const run = await stage.start(['touch same', 'touch same'], { mode: 'manual', onAsk: 'wait' });
  await stage.decide(await stage.asked(), { verdict: 'approved', always: true });
  expect((await stage.wait(run)).data).toEqual([gave(0), gave(0)]);
  expect(await stage.each(['mkdir made'], { onAsk: 'deny' })).toEqual([expect.stringContaining('nobody is there')]);
});

test("the run's deadline ends it, and it counts as cut short", async () => {
  const stage = await createStage('', cuedClock);
  const run = await stage.start([`echo once >> ran; ${stage.sleep.stubborn}`], { timeoutMs: CUED.ms, onAsk: 'deny' });
  await until(() => stage.sleep.pids().length === 4);
  timeIsUp(stage);
  expect(await stage.wait(run)).toMatchObject({ status: 'failed', reason: 'timeout' });
  expect(stage.sleep.pids()).toEqual([]);
  expect((await stage.wait(await stage.resume(run))).error).toContain('cut short');
  expect(stage.read('ran')).toBe('once\n');
});

test('a PreToolUse hook sees each command once, and can block it', async () => {
  const hook = 'tee -a ../seen.jsonl | grep -q forbidden && { echo No way. >&2; exit 2; }; exit 0';
  const stage = await createStage(`[[hooks]]\nevent = "PreToolUse"\nmatcher = "Bash"\ncommand = '${hook}'`);
  expect(await stage.each(['echo fine', 'touch forbidden'])).toEqual([
    gave(0, 'fine\n'),
    expect.stringContaining('No way.'),
  ]);
  const seen = stage.read('../seen.jsonl').trim().split('\n');
  expect(seen.map((line) => JSON.parse(line).tool_input.command)).toEqual(['echo fine', 'touch forbidden']);
  expect(stage.exists('forbidden')).toBe(false);
});

test('a pause freezes it, and a kill leaves nothing', async () => {
  const stage = await createStage();
  const { stubborn, pids } = stage.sleep;
  const { id } = await stage.start([stubborn, 'touch next']);
  await until(() => pids().length === 4);
  await stage.request('pause', { id });
  await until(() => pids().every(isStopped));
  await stage.request('unpause', { id });
  await until(() => !pids().some(isStopped));
  await stage.request('kill', { ids: [id] });
  expect([pids(), stage.exists('next')]).toEqual([[], false]);
  expect(await stage.nodes()).toMatchObject([{ status: 'killed' }]);
});

test('it takes a slot, and is held to the memory limit', async () => {
  const stage = await createStage('[limits]\nmax_agents = 1\nmemory = "200MiB"');
  const text = `return parallel(args.map((command) => () => sh(command)))`;
  const alone = 'mkdir lock && sleep 0.2 && rmdir lock';
  const hog = `${process.execPath} -e 'globalThis.kept = Buffer.alloc(4e8, 1); setInterval(() => {}, 1000)'`;
  expect(await stage.each([alone, alone, hog], {}, text)).toEqual([gave(0), gave(0), gave(null)]);
  expect((await stage.nodes()).filter(({ reason }) => reason === 'memory')).toHaveLength(1);
});

test("the workflow's diff and undo cover what it changed", async () => {
  const stage = await createStage();
  const { id } = await stage.wait(await stage.start(['echo new > new.txt', 'rm notes.txt; exit 1']));
  const { stdout } = await stage.cli('diff', id);
  expect(stdout).toMatch(/\+new[^]*-the password is walnut/);
  await stage.request('undo', { caller: stage.caller, id });
  expect(stage.git('status', '--porcelain')).toBe('');
});

test("with `in`, it runs in that agent's worktree, and what it changes there is merged too", async () => {
  const stage = await createStage();
  const text = `
    const work = await agent('Write it.', { isolation: 'worktree', details: true });
    return [await sh('cat made.txt; echo more > more.txt', { in: work }), await sh('ls')];`;
  const { id, data } = await stage.wait(await stage.start([], {}, text));
  expect(data).toEqual([gave(0, 'by the agent\n'), gave(0, 'notes.txt\n')]);
  await stage.request('merge', { caller: stage.caller, id });
  expect(['made.txt', 'more.txt'].map(stage.exists)).toEqual([true, true]);
});

test("a worktree's set-up runs once, before the first command, which does not run if that fails", async () => {
  const stage = await createStage('[worktrees]\nsetup = "echo ready >> state"');
  expect(await stage.each(['cat state', 'cat state'], { worktree: true })).toEqual(Array(2).fill(gave(0, 'ready\n')));
  stage.configure('[worktrees]\nsetup = "echo Broken.; false"');
  const results = await stage.each([`touch ${stage.path('ran')}`], { worktree: true });
  expect([results, stage.exists('ran')]).toEqual([[expect.stringContaining('Broken.')], false]);
});

test('one that was cut short runs again only if a person or the script says so', async () => {
  const stage = await createStage();
  const stalls = (name) =>
    `echo ${name} >> ../ran; test -e ../${name} || { touch ../${name}; ${stage.sleep.command}; }`;
  const cutShort = async ({ id }) => {
    await until(() => stage.sleep.pids().length > 0);
    await stage.request('kill', { ids: [id] });
  };
  const run = await stage.start([
    'echo done >> ../ran',
    stalls('again'),
    stalls('left'),
    [stalls('safe'), { repeatable: true }],
  ]);
  await cutShort(run);
  expect(await stage.wait(await stage.resume(run, { onAsk: 'deny' }))).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('cut short'),
  });
  expect(stage.read('../ran')).toBe('done\nagain\n');

  for (const answer of ['again', 'failed']) {
    await stage.resume(run, { onAsk: 'wait' });
    await stage.decide(await stage.asked(), { verdict: 'answered', answers: [answer] });
    await cutShort(run);
  }
  const { data, notes } = await stage.wait(await stage.resume(run));
  expect(data).toEqual([gave(0), gave(0), gave(1), gave(0)]);
  expect(stage.read('../ran')).toBe('done\nagain\nagain\nleft\nsafe\nsafe\n');
  expect(notes).toContainEqual(expect.stringContaining('was run again: echo safe'));
});

test.for(['it is killed alone', 'its worker dies'])(
  'if %s, the script gets no code, and even a retry asks',
  async (how) => {
    const stage = await createStage();
    stage.write('later.txt', 'made-up-Later-90210');
    const command = `echo once >> ../ran; echo "NEW_PASSWORD=$(cat later.txt)" > .env; cat later.txt; echo; ${stage.sleep.command}`;
    const run = await stage.start([command], { onAsk: 'wait' });
    await until(() => stage.sleep.pids().length > 0);
    const [{ id, pid, dir }] = await stage.nodes();
    await until(() => readFileSync(join(dir, 'output/stdout.log')).length > 0);
    await (how === 'its worker dies' ? killAll([pid]) : stage.request('kill', { ids: [id] }));
    expect(JSON.parse(plain(JSON.stringify((await stage.wait(run)).data)))).toEqual([gave(null, '#\n')]);
    expect(stage.sleep.pids()).toEqual([]);

    await stage.resume(run, {}, true);
    await stage.decide(await stage.asked(), { verdict: 'answered', answers: ['passed'] });
    expect([(await stage.wait(run)).data, stage.read('../ran')]).toEqual([[gave(0)], 'once\n']);
  },
);
