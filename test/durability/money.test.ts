// Budgets in money, and the daily limit. A reply of the model `main` costs 0.1.
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DailyCost } from '../../daemon/journal/daily-cost.ts';
import { spentPath } from '../../shared/node/home.ts';
import { calls, HANG, report } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { delegate, until } from '../support/world.ts';
import { shareDaemon, steps } from './stage.ts';

const daemon = shareDaemon();

const MODELS = `
[models.main]
prices = { input = 1000, output = 0 }
context_window = "1.5M"
[models.free]
prices = { input = 0, output = 0 }
[models.unpriced]
`;
const NO_PRICE = /No price is known for the model "unpriced".*\[models."unpriced"\].*prices = \{/;

const wander = ({ step }) => ({ text: `Clue ${step}.`, calls: [['Read', { path: `${step}.txt` }]] });
const spentToday = async () => (await daemon.ask('status')).spentToday;
/** Settings that leave this much for the rest of the day. */
const leaving = async (amount) => `${MODELS}[limits]\ndaily_cost = "$${((await spentToday()) + amount).toFixed(2)}"`;

function swarm({ caller }, count, options) {
  const items = Array.from({ length: count }, (_, index) => `m${index}`);
  return daemon.ask('swarm', { caller, template: '<<{{item}}>>', items, concurrency: 1, options });
}

test('a budget in money covers the tree, and each turn has it anew', async () => {
  const stage = await daemon.stage(steps({ root: [calls(delegate('kid')), wander], kid: [wander] }), MODELS);
  const root = await stage.run('<<root>>', { budgetCost: 1 });
  expect(root).toMatchObject({ reason: 'budget', error: expect.stringContaining('of a budget of $1.00') });
  expect(await stage.children(root)).toMatchObject([{ reason: 'budget', steps: 9 }]);
  expect(await stage.resume(root, undefined, { budgetCost: 0.2 })).toMatchObject({ reason: 'budget', steps: 3 });
  expect(stage.model.requests).toHaveLength(12);
});

test("a swarm's budget is for all its members, and a type's is for each", async () => {
  const stage = await daemon.stage(wander, MODELS);
  const type = '---\ndescription: Spends little\nbudget_cost: $0.20\nbudgetTokens: 2M\n---\nDo it.';
  writeFile(join(stage.cwd, '.agentd/agents/thrifty.md'), type);
  const ended = await stage.wait(await swarm(stage, 50, { type: 'thrifty', budgetCost: 0.5 }));
  expect(ended.reason).toBe('budget');
  expect(stage.model.requests.map(({ name }) => name)).toEqual(['m0', 'm0', 'm1', 'm1', 'm2']);
});

test('a model with no price is refused under a budget, also for a subagent, and one that is free is not', async () => {
  const [kid, free] = [delegate('kid', { model: 'unpriced' }), delegate('free', { model: 'free' })];
  const script = steps({ root: [calls(kid, free), ({ results }) => results[0]], free: [report('Done.')] });
  const stage = await daemon.stage(script, MODELS);
  await expect(stage.run('Go.', { model: 'unpriced', budgetCost: 1 })).rejects.toThrow(NO_PRICE);
  await expect(swarm(stage, 2, { model: 'unpriced', budgetCost: 1 })).rejects.toThrow(NO_PRICE);
  const root = await stage.run('<<root>>', { budgetCost: 1 });
  expect(root.result).toMatch(NO_PRICE);
  expect(await stage.children(root)).toMatchObject([{ status: 'completed', model: 'free' }]);
  await expect(stage.resume(root, 'More.', { model: 'unpriced' })).rejects.toThrow(NO_PRICE);
});

test('the daily limit stops all that cost money, refuses more, and outlasts rm and a crash', async () => {
  const script = steps({ early: ['Done.'], stuck: [HANG], gratis: [HANG], busy: [wander, wander, 'Found it.'] });
  const stage = await daemon.stage(script, MODELS);
  const before = await spentToday();
  await daemon.cli('rm', (await stage.run('<<early>>')).id);
  await daemon.kill();
  await daemon.start();
  expect(await spentToday()).toBeCloseTo(before + 0.1);

  stage.configure(await leaving(0.2));
  const [stuck, gratis] = [await stage.start('<<stuck>>'), await stage.start('<<gratis>>', { model: 'free' })];
  await until(() => stage.model.requests.length === 3);
  const busy = await stage.run('<<busy>>');
  const stopped = { reason: 'budget', error: expect.stringContaining('limits.daily_cost') };
  expect([busy, await stage.wait(stuck)]).toMatchObject([{ ...stopped, steps: 2 }, stopped]);
  expect((await stage.show(gratis)).reason).toBe(null);

  const refusal = /resets at midnight, in \d/;
  await expect(stage.run('<<early>>')).rejects.toThrow(refusal);
  await expect(stage.resume(busy)).rejects.toThrow(refusal);
  await expect(daemon.ask('compact', { caller: stage.caller, id: busy.id })).rejects.toThrow(refusal);
  expect((await stage.run('<<early>>', { model: 'free' })).status).toBe('completed');

  // An answer that has been paid for is delivered.
  stage.configure(await leaving(0.1));
  expect(await stage.resume(busy)).toMatchObject({ status: 'completed', result: 'Found it.' });
  expect((await daemon.cli('status')).stdout).toContain('spent today');
});

test('a swarm stops at the daily limit, and goes on when it is resumed', async () => {
  const stage = await daemon.stage(() => report('Done.'), await leaving(0.2));
  const ended = await stage.wait(await swarm(stage, 5));
  expect(ended.reason).toBe('budget');
  expect(stage.model.requests).toHaveLength(2);
  stage.configure(MODELS);
  expect(await stage.resume(ended)).toMatchObject({ status: 'completed', members: { completed: 5 } });
});

test('an agent with no price is stopped when a daily limit is set', async () => {
  const stage = await daemon.stage(async (request) => {
    stage.configure(await leaving(5));
    await stage.start('Go.', { model: 'unpriced' }).catch(() => {});
    return wander(request);
  }, MODELS);
  const root = await stage.run('Go.', { model: 'unpriced' });
  expect(root).toMatchObject({ reason: 'budget', steps: 1, error: expect.stringMatching(NO_PRICE) });
  await expect(daemon.ask('compact', { caller: stage.caller, id: root.id })).rejects.toThrow(NO_PRICE);
});

test('an amount in doubt is refused with the reason, in an option and in the settings', async () => {
  const stage = await daemon.stage(wander, '[limits]\ndaily_cost = "1,000"');
  await expect(stage.run('Go.')).rejects.toThrow('limits.daily_cost must be written without a comma');
  const { exitCode, stderr } = await daemon.cli('run', '--budget-tokens', '2M', '--budget-cost', '5,50', 'Go.');
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('without a comma')]);
});

test('the day turns over at local midnight, and a damaged file counts as nothing spent', () => {
  vi.stubEnv('TZ', 'Asia/Kolkata').useFakeTimers({ toFake: ['Date'], now: new Date('2027-03-01T23:59:00+05:30') });
  onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
  const [home, log] = [scratchFolder(), { warn: vi.fn() }];
  writeFile(spentPath(home), `{"day": ${'x'.repeat(200)}`);
  new DailyCost(home, log).add(0.123456789);
  const day = new DailyCost(home, log);
  expect([day.spent, day.msUntilReset, log.warn.mock.calls.length]).toEqual([0.123456789, 60_000, 1]);
  vi.setSystemTime(Date.now() + 60_000);
  expect(day.spent).toBe(0);
  day.add(2);
  expect(new DailyCost(home, log).spent).toBe(2);
});
