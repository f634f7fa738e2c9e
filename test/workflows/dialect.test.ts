import { expect, test } from 'vitest';
import { deferred } from '../../shared/domain/async.ts';
import { CUED, cuedClock, timeIsUp } from '../support/clock.ts';
import { HANG } from '../support/model-server.ts';
import { until } from '../support/world.ts';
import { createWorkflowWorld, REFUSAL } from './world.ts';

test('a script gets text, data or null from its agents, and its result is the data of the record', async () => {
  const world = await createWorkflowWorld();
  Object.assign(world.replies, { doomed: REFUSAL });
  const schema = { type: 'object', required: ['n'] };
  world.replies.count = '{"n": 3}';
  const record = await world.flow(
    `#!/usr/bin/env agentd
     export const meta = { name: 'three', description: 'Of each ' + 'kind', phases: [{ title: 'One' }, 'Two', 'Never'] }
     phase('One');
     const text = await agent('look', { label: 'Look', agentType: 'Explore', model: 'sonnet', colour: 'red' });
     const [data, nothing] = await parallel([
       () => agent('count', { schema: args.schema, phase: 'Two', agentType: 'general-purpose' }),
       () => agent('doomed', { phase: 'Two' }),
     ]);
     console.log('got', data);
     return { text, data, nothing };`,
    { args: { schema } },
  );
  expect(record).toMatchObject({
    kind: 'workflow',
    status: 'completed',
    description: 'three: Of each kind',
    data: { text: expect.stringMatching(/did [^]*look$/), data: { n: 3 }, nothing: null },
  });
  expect(record.workflow.phases).toEqual([
    { title: 'One', running: 0, completed: 1, failed: 0 },
    { title: 'Two', running: 0, completed: 1, failed: 1 },
    { title: 'Never', running: 0, completed: 0, failed: 0 },
  ]);
  expect(record.notes.join('\n')).toMatch(/no option "colour"[^]*"sonnet" is no alias[^]*1 step failed.*--retry/);
  expect(await world.logOf(record.id)).toMatchObject([{ text: 'got {"n":3}' }]);
  expect((await world.records()).find(({ description }) => description === 'Look')).toMatchObject({
    swarmId: record.id,
    phase: 'One',
    type: 'explore',
  });
});

test('a pipeline has no barrier, and a stage that throws drops only its own item', async () => {
  const world = await createWorkflowWorld();
  const fastIsDone = deferred();
  world.replies['first slow'] = () => fastIsDone.promise;
  world.replies['second fast 1'] = () => fastIsDone.resolve();
  const { data, id, notes } = await world.flow(
    `return pipeline(['slow', 'fast', 'bad'],
       (previous, item) => agent('first ' + previous),
       (previous, item, index) => { if (item === 'bad') throw 'no good'; return agent('second ' + item + ' ' + index); });`,
  );
  expect(data).toEqual(['did second slow 0', 'did second fast 1', null]);
  expect(await world.logOf(id)).toMatchObject([{ text: 'flow.js, line 3: no good', isError: true }]);
  expect(notes).toEqual([expect.stringContaining('line 3: no good')]);
});

test('each mistake names its line and its cause', async () => {
  const world = await createWorkflowWorld();
  const unparsed = {
    '\nconst x: string = 1': /flow.js, line 2, column 8: .*plain JavaScript/,
    "\nimport fs from 'fs'": /line 2: A workflow imports nothing/,
    '\nexport default 1': /line 2: A workflow exports only/,
    '// nothing': /is empty/,
    '}); (async function () {': /line 1, column 1/,
  };
  for (const [script, error] of Object.entries(unparsed)) await expect(world.begin(script)).rejects.toThrow(error);
  expect(await world.records()).toEqual([]);

  const thrown = {
    "await agent('first');\nnull.x": /^flow.js, line 2: TypeError/,
    "\nthrow new Error('mine')": /^flow.js, line 2: mine$/,
    '\nthrow { code: 7 }': /^flow.js, line 2: {"code":7}$/,
    '\nagent(5)': /line 2: .*"prompt" must be a string/,
    "\nagent('x', 'y')": /line 2: .*options must be an object/,
    "\nagent('x', { schema: { type: 'nope' } })": /line 2: .*no valid JSON Schema/,
    "\nawait agent('x', { agentType: 'nope' })": /line 2: There is no agent type "nope"/,
    "\nsh('ls', { in: null })": /line 2: .*"in" must be what .*details: true/,
    "\nawait sh('ls', { in: { id: 'a00000000', turn: 1 } })": /line 2: a00000000 is no agent of this workflow/,
    '\nMath.random()': /line 2: Math.random\(\) would differ at a resume/,
    '\nnew Date()': /line 2: new Date\(\) would differ/,
    '\nconst f = () => 1 + f(); f()': /line 2: .*stack overflow/,
    'await new Promise(() => {})': /promise that nothing will resolve/,
    'const a = {}; a.a = a; return a': /circular/,
  };
  for (const [script, error] of Object.entries(thrown))
    expect(await world.flow(script), script).toMatchObject({ reason: 'script', error: expect.stringMatching(error) });
});

test('a script reaches nothing but its functions, and may use their names for its own', async () => {
  const world = await createWorkflowWorld();
  const { data } = await world.flow(
    `const log = { throw: () => 1 }, args = log.throw();
     const outer = agent.constructor('return this')();
     const imported = await import('fs').then(() => 'loaded', () => 'refused');
     return [args, imported, new Date(0).getUTCFullYear(), ['process', 'require', 'fetch', 'std', 'os', 'setTimeout'].filter((name) => name in outer)];`,
  );
  expect(data).toEqual([1, 'refused', 1970, []]);
});

test('no script can catch its way past a limit, and what it finished stays', async () => {
  const world = await createWorkflowWorld();
  const [time, memory] = [/limits.script_timeout/, /limits.script_memory/];
  const runaways = {
    'const spin = () => (async () => { await 0; for (;;); })().catch(spin); await spin()': time,
    "/(a+)+$/.test('a'.repeat(60) + 'b')": time,
    "await parallel([() => { for (const all = []; ; ) all.push('x'.repeat(1e5) + all.length); }])": memory,
    "for (const text = 'x'.repeat(1e6); ; ) try { agent(text); } catch {}": /limits.script_/,
    "JSON.parse('['.repeat(1e5))": /nested too deeply/,
  };
  let last;
  for (const [script, error] of Object.entries(runaways)) {
    // Where another limit is to be reached first, time must not run out on the way.
    const timeout = error.test('limits.script_timeout') ? '1s' : '1m';
    world.configure(`[limits]\nscript_timeout = "${timeout}"\nscript_memory = "32MiB"`);
    last = await world.flow(`await agent('first');\n${script}`);
    expect(last, script).toMatchObject({ reason: 'script', error: expect.stringMatching(error) });
  }
  expect((await world.resume(last.id, { script: "return agent('first')" })).data).toBe('did first');
  expect(world.asked()).toEqual(Object.keys(runaways).map(() => 'first'));
});

test('a script runs another by name or by path, but reads no file that its agents may not', async () => {
  const world = await createWorkflowWorld();
  world.write('.agentd/workflows/inner.js', "phase('Work'); return agent('inner ' + args)");
  world.write('.agentd/workflows/endless.js', "return workflow('endless')");
  world.write('private/flow.js', 'return 1');
  const record = await world.flow(
    `const why = (reference) => workflow(reference).catch((error) => error.message);
     return [await workflow('inner', 1), await workflow({ scriptPath: '.agentd/workflows/inner.js' }, 2),
       await why('endless'), await why({ scriptPath: 'notes.txt' }), await why({ scriptPath: 'private/flow.js' })]`,
    { deny: ['Read(private/**)'] },
  );
  const refusals = [/nest at most 8/, /must end in .js/, /Read\(private/].map((text) => expect.stringMatching(text));
  expect(record.data).toEqual(['did inner 1', 'did inner 2', ...refusals]);
  expect(record.workflow.phases).toMatchObject([{ title: 'inner: Work', completed: 2 }]);
});

test('a question waits for a person, and with nobody there takes its default or throws', async () => {
  const world = await createWorkflowWorld();
  const script =
    "return [await ask('Sure?', { default: 'maybe' }), await ask('Which?', ['Red', 'Blue']), await ask('Why?')]";
  const { id, error } = await world.flow(script, { onAsk: 'deny' });
  expect(error).toMatch(/line 1: ask\(\): nobody is there.*--on-ask wait/);

  const resumed = await world.reopen(id, { onAsk: 'wait' });
  await world.answer(await world.question(), '2');
  await world.request('decide', { id: (await world.question()).id, decision: { verdict: 'denied' } });
  expect((await world.wait(resumed)).data).toEqual(['maybe', 'Blue', null]);
});

test('one budget covers every stage and every turn', async () => {
  const world = await createWorkflowWorld();
  const loop =
    "let n = 0; while (budget.remaining() > 110) await agent('step ' + ++n); return [n, budget.spent(), budget.total]";
  expect((await world.flow(loop, { budgetTokens: 400 })).data).toEqual([3, 330, 400]);

  const over = await world.flow("for (const n of [1, 2, 3, 4]) await agent('go ' + n)", { budgetTokens: 200 });
  expect(over).toMatchObject({ reason: 'budget', notes: [expect.stringContaining('a higher one')] });
  expect((await world.resume(over.id)).reason).toBe('budget');
  expect(world.asked().slice(3)).toEqual(['go 1', 'go 2']);
  expect((await world.resume(over.id, { budgetTokens: 1000 })).status).toBe('completed');
  expect(world.asked().slice(3)).toEqual(['go 1', 'go 2', 'go 3', 'go 4']);
});

test('the deadline, the rules, the concurrency and a pause are over the whole run', async () => {
  const world = await createWorkflowWorld();
  world.replies.slow = HANG;
  expect((await world.flow("await agent('slow')", { timeoutMs: 500 })).reason).toBe('timeout');
  expect((await world.flow("await agent('x')", { deny: ['Agent(coder)'] })).error).toMatch(/Agent\(coder\)/);

  const paused = deferred();
  world.replies.a = () => paused.promise;
  const record = await world.begin("return parallel(['a', 'b'].map((name) => () => agent(name)))", { concurrency: 1 });
  await until(() => world.asked().includes('a'));
  await world.request('pause', { id: record.id });
  paused.resolve();
  const members = async () => (await world.records()).filter(({ swarmId }) => swarmId === record.id);
  expect(await members()).toMatchObject([{ activity: 'paused' }]);
  await world.request('unpause', { id: record.id });
  expect((await world.wait(record)).data).toEqual(['did a', 'did b']);
});

test('steps that the script does not wait for are stopped, and that is said', async () => {
  const world = await createWorkflowWorld();
  world.replies.slow = HANG;
  const record = await world.flow("return Promise.race([agent('slow'), agent('fast')])");
  expect(record).toMatchObject({ data: 'did fast', notes: [expect.stringContaining('without waiting for 1 step')] });
  expect((await world.request('list', {})).records).toEqual([]);
});

test("the run's schema and check apply to its end", async () => {
  const world = await createWorkflowWorld();
  expect((await world.flow('return 1', { schema: { type: 'string' } })).error).toMatch(/does not fit the schema/);
  const record = await world.flow("return agent('work')", { verify: 'test -e done' });
  expect(record).toMatchObject({ reason: 'verify', verified: { passed: false } });
  world.write('done', '');
  expect(await world.resume(record.id)).toMatchObject({ data: 'did work', verified: { passed: true } });
  expect(world.asked()).toEqual(['work']);
});

test('a dry run goes through a script on made-up answers, and starts nothing', async () => {
  const world = await createWorkflowWorld();
  const run = await world.dryRun(
    `phase('Look');
     const schema = { properties: { bugs: { type: 'array', items: { $ref: '#/$defs/bug' } } }, $defs: { bug: { properties: { line: { type: 'integer' } } } } };
     const { bugs } = await agent('look', { schema });
     await pipeline(bugs, (bug) => agent('fix ' + bug.line), () => agent('review', { agentType: 'nope' }));
     if (await ask('Go?', ['yes', 'no']) === 'yes') await sh('touch made');
     missing();`,
  );
  expect(run.steps.map(({ label }) => label)).toEqual(['look', 'fix 1', 'review', 'Go?', 'touch made']);
  expect(run.errors).toEqual([expect.stringMatching(/line 4: .*"nope"/), expect.stringMatching(/line 6: .*missing/)]);
  expect(await world.dryRun("for (;;) await agent('more')")).toMatchObject({ isCut: true, errors: [] });
  expect([world.asked(), await world.records(), world.exists('made')]).toEqual([[], [], false]);
});

test('an open question stops the clock only while nothing else works', async () => {
  const world = await createWorkflowWorld('', () => HANG, cuedClock);
  const options = { timeoutMs: CUED.ms, onAsk: 'wait' };
  const waiting = await world.begin("return ask('Land?', ['yes', 'no'])", options);
  const question = await world.question();
  const working = await world.begin("ask('Anyone?'); await agent('slow')", options);
  await until(async () => world.asked().length && (await world.request('approvals', {})).requests.length === 2);
  expect((await world.request('show', { id: waiting.id })).deadlineAt).toBeNull();
  timeIsUp(world);
  expect((await world.wait(working)).reason).toBe('timeout');
  await world.answer(question, 'Y');
  expect((await world.wait(waiting)).data).toBe('yes');
});

test('a wrong call is reported even if nothing waits for it', async () => {
  const world = await createWorkflowWorld();
  const script = "[1].forEach(async () => await sh(42)); return 'ok'";
  expect((await world.flow(script)).notes).toEqual([expect.stringMatching(/A call threw.*"command" must be/)]);
  expect((await world.dryRun(script)).errors).toHaveLength(1);
});

test('a run has not completed if no agent got a reply, or if one left a protected file changed', async () => {
  const world = await createWorkflowWorld();
  world.replies.doomed = REFUSAL;
  expect((await world.flow("return agent('doomed')")).error).toMatch(/No agent got a reply.*Not today/);
  const options = { protect: ['notes.txt'], verify: 'true', verifyTries: 1 };
  const run = await world.flow("await agent('$ echo more >> notes.txt')", options);
  expect(run).toMatchObject({ reason: 'verify', error: expect.stringContaining('left protected files changed') });
});
