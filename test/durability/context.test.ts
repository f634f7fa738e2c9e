import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, calls, report } from '../support/model-server.ts';
import { delegate } from '../support/world.ts';
import { readJsonLines, shareDaemon, steps } from './stage.ts';

const daemon = shareDaemon();

const OVERFLOW = { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too long.' } } };
const isSummary = ({ body }) => !body.tools || body.tool_choice === 'none';
const tokensIn = ({ text }) => Math.ceil(text.length / 4);
const windowOf = (tokens, limits = '') => `[models.main]\ncontext_window = ${tokens}\n[limits]\n${limits}`;

/** Makes `count` steps of two calls and about 1,000 tokens each, and reports its true size as a server would. */
function filler(count, refuses = () => false) {
  let made = 0;
  return (request) => {
    if (refuses(request)) return OVERFLOW;
    const usage = { prompt_tokens: tokensIn(request), completion_tokens: 10 };
    if (isSummary(request)) return { text: 'THE SUMMARY', usage };
    if (made === count) return { text: 'Done.', usage };
    const list = [
      { title: `step ${++made}.`, status: 'done' },
      ...Array(4).fill({ title: 'x'.repeat(500), status: 'done' }),
    ];
    return { ...calls(['TodoList', { todos: list }], ['TodoList', {}]), usage };
  };
}

test.for([
  ['0.85 of the window', 'compaction_reserve_tokens = 0', 17_000],
  ['the reserve', 'compaction_reserve_tokens = 5000', 15_000],
  ['the default reserve, scaled down to a small window', '', 12_000],
])('compaction starts at %s, and keeps the task and the recent steps', async ([, limits, threshold]) => {
  const stage = await daemon.stage(filler(19), windowOf(20_000, limits));
  const root = await stage.run('The task, word for word.');
  const { requests } = stage.model;
  const place = requests.findIndex(isSummary);
  const [before, summary, after] = requests.slice(place - 1);
  expect(tokensIn(before)).toBeLessThan(threshold);
  expect(tokensIn(before)).toBeGreaterThan(threshold - 1200);
  expect(summary.text).toContain('step 1.');
  expect(after.system).toBe(before.system);
  expect(after.messages[1].content).toMatch(/^The task, word for word\.[^]*THE SUMMARY/);
  expect(after.text).not.toContain('step 1.');
  expect(after.results.slice(-4, -2)).toEqual(before.results.slice(-2));

  expect(root).toMatchObject({ result: 'Done.', steps: 20, usage: { output: requests.length * 10 } });
  expect(readJsonLines(join(root.dir, 'context.jsonl'))).toHaveLength(requests.at(-1).messages.length + 2);
  await stage.resume(root, 'More?');
  expect(stage.model.requests.at(-1).messages.slice(0, -2)).toEqual(requests.at(-2).messages);
});

test("an overflow compacts, whatever window was configured, and keeps the person's latest request", async () => {
  let script = () => 'Hello.';
  const stage = await daemon.stage((request) => script(request), windowOf(1_000_000));
  const root = await stage.run('The first request.');
  script = filler(20, (request) => tokensIn(request) > 6000);
  expect((await stage.resume(root, 'The latest request.')).result).toBe('Done.');
  expect(stage.model.requests.at(-1).text).toMatch(/The first request\.[^]*THE SUMMARY[^]*The latest request\./);
});

test('an overflow drops even the last step, if there is nothing older to drop', async () => {
  const stage = await daemon.stage(filler(1, (request) => !isSummary(request) && tokensIn(request) > 6200));
  expect((await stage.run('long task '.repeat(2000))).result).toBe('Done.');
  expect(stage.model.requests.filter(isSummary)).toHaveLength(1);
});

test('an overflow that no compaction cures fails soon, and the summary is its partial work', async () => {
  let isFull = false;
  const stage = await daemon.stage(filler(100, (request) => (isFull ||= request.step === 6) && !isSummary(request)));
  expect(await stage.run('Go.')).toMatchObject({
    reason: 'model_error',
    error: expect.stringContaining('too long'),
    partial: true,
    result: 'THE SUMMARY',
  });
  expect(stage.model.requests.length).toBeLessThanOrEqual(11);
});

test('the results of seven long-winded background children fit a small window', async () => {
  const children = Array(7).fill(delegate('kid', { run_in_background: true }));
  const script = steps({ root: [calls(...children), 'Noted.'], kid: ['word '.repeat(6000)] });
  const stage = await daemon.stage((request) => {
    const reply = isSummary(request) ? 'THE SUMMARY' : script(request);
    return {
      ...(reply.calls ? reply : { text: reply }),
      usage: { prompt_tokens: tokensIn(request), completion_tokens: 9 },
    };
  }, windowOf(12_000));
  expect((await stage.run('<<root>>')).status).toBe('completed');
  expect(Math.max(...stage.model.requests.map(tokensIn))).toBeLessThan(12_000);
});

test('tokens, cache hits and money add up over a tree, and show sets consumed against returned', async () => {
  const usage = { prompt_tokens: 10_000, completion_tokens: 500, prompt_tokens_details: { cached_tokens: 6000 } };
  const stage = await daemon.stage(
    steps({
      root: [calls(delegate('kid'), delegate('kid'), delegate('kid')), 'Done.'],
      kid: [
        { ...call('Read', { path: 'notes.txt' }), usage },
        { text: report('Found.'), usage },
      ],
    }),
    `subagent_model = "cheap"
    [models.main]
    prices = { input = 100, output = 1000 }
    [models.cheap]
    prices = { input = 1, output = 4, cached = 0.5 }`,
  );
  const root = await stage.run('<<root>>');
  const [kid] = await stage.children(root);
  expect(kid).toMatchObject({ usage: { input: 20_000, output: 1000, cached: 12_000 }, cost: expect.closeTo(0.018, 9) });
  expect(root).toMatchObject({
    usage: { input: 200, output: 20, cached: 0 },
    treeUsage: { input: 60_200, output: 3020, cached: 36_000 },
    cost: expect.closeTo(0.04, 9),
    treeCost: expect.closeTo(0.094, 9),
  });
  expect(kid.returnedTokens).toBe(Math.ceil(stage.model.from('root')[1].results[0].length / 4));
  expect((await daemon.cli('show', kid.id)).stdout).toMatch(
    new RegExp(`consumed 21\\S* tokens, its parent received about ${kid.returnedTokens}`),
  );

  stage.configure('');
  expect(await stage.run('<<kid>>')).toMatchObject({ cost: null, treeCost: null });
});

test('TodoList keeps a list across turns, and a bad one changes nothing', async () => {
  const todos = [
    { title: 'Read', status: 'done' },
    { title: 'Write', status: 'in_progress' },
  ];
  const bad = call('TodoList', { todos: [{ title: 'x', status: 'maybe' }] });
  const stage = await daemon.stage(
    steps({ root: [call('TodoList', { todos }), bad, 'Done.', call('TodoList', {}), 'Done.'] }),
  );
  expect((await stage.resume(await stage.run('<<root>>'))).todos).toEqual(todos);
  const list = '[x] Read\n[>] Write';
  expect(stage.model.requests.at(-1).results).toEqual([list, expect.stringContaining('in_progress'), list]);
});

test('ReadMediaFile is offered, run and its image sent only where the model has vision', async () => {
  const look = call('ReadMediaFile', { path: 'dot.png' });
  const stage = await daemon.stage(
    steps({ root: [look, 'Seen.', look, 'Blind.'] }),
    '[models.main]\n[models.eyes]\nvision = true',
  );
  const png = Buffer.from('89504e470d0a1a0a0000', 'hex');
  writeFileSync(join(stage.cwd, 'dot.png'), png);
  await stage.resume(await stage.run('<<root>>', { model: 'eyes' }), 'Again.', { model: 'main' });
  const [, seeing, , blind] = stage.model.requests;
  expect(JSON.stringify(seeing.messages)).toContain(`data:image/png;base64,${png.toString('base64')}`);
  expect(JSON.stringify(blind.messages)).not.toContain('base64');
  expect([seeing, blind].map(({ tools }) => 'ReadMediaFile' in tools)).toEqual([true, false]);
  expect(blind.last).toContain('no tool named "ReadMediaFile"');
});

test('watching an image change is no loop, though its size stays the same', async () => {
  const stage = await daemon.stage(({ step }) => {
    writeFileSync(join(stage.cwd, 'screen.png'), Buffer.from([...Buffer.from('89504e470d0a1a0a', 'hex'), step]));
    return step < 10 ? call('ReadMediaFile', { path: 'screen.png' }) : 'Loaded.';
  }, '[models.main]\nvision = true');
  expect((await stage.run('Watch.')).result).toBe('Loaded.');
});
