import { expect, test } from 'vitest';
import { call, calls, HANG, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';
import { occurrences, shareDaemon, steps } from './stage.ts';

const daemon = shareDaemon();

/** Never stops, and never repeats itself. Each call fails, since there is no such file. */
const wander = ({ step }) => ({ text: `Clue ${step}.`, calls: [['Read', { path: `${step}.txt` }]] });
const relayChild = [calls(delegate('kid')), ({ last }) => last];

async function expectPartial(stage, root, reason, work) {
  const [kid] = await stage.children(root);
  expect(kid).toMatchObject({ status: 'failed', reason, partial: true });
  expect(root.status).toBe('completed');
  for (const part of [`reason="${reason}" partial="true"`, work, `resume="${kid.id}"`])
    expect(root.result).toContain(part);
  expect((await daemon.cli('ps', '-a')).stdout).toMatch(new RegExp(`${kid.id}.*${reason}`));
}

test("the step limit holds for a turn's failing calls too, and a resume gets as many again", async () => {
  const stage = await daemon.stage(wander);
  const root = await stage.run('Search.', { maxSteps: 2 });
  expect(root).toMatchObject({ reason: 'max_steps', steps: 2, partial: true });
  expect(root.result).toMatch(/Clue 0[^]*Clue 1[^]*Read 1\.txt/);
  const resumed = await stage.resume(root);
  expect(resumed).toMatchObject({ reason: 'max_steps', steps: 4, result: expect.stringMatching(/^Clue 2/) });
  expect(stage.model.requests).toHaveLength(4);
});

test('a child at its step limit hands its parent what it had', async () => {
  const stage = await daemon.stage(steps({ root: relayChild, kid: [wander] }), '[limits]\nmax_steps = 2');
  await expectPartial(stage, await stage.run('<<root>>'), 'max_steps', 'Clue 1.');
});

test('a child that repeats a call under fresh ids is warned once, then fails with loop', async () => {
  const stage = await daemon.stage(steps({ root: relayChild, kid: [call('Grep', { pattern: 'walnut' })] }));
  await expectPartial(stage, await stage.run('<<root>>'), 'loop', 'notes.txt');
  expect(occurrences(stage.model.from('root')[1].last, '- Grep')).toBe(1);
  expect(stage.model.from('kid')).toHaveLength(9);
  expect(occurrences(stage.model.from('kid')[8].text, 'You are repeating')).toBe(1);
});

test('output too long for the context hides no loop, and a changing result is none', async () => {
  const poll = call('Bash', { command: 'echo >> ticks; wc -l ticks' });
  const stage = await daemon.stage(
    steps({ flood: [call('Bash', { command: 'seq 20000' })], poll: [...Array(12).fill(poll), 'Ready.'] }),
  );
  expect(await stage.run('<<flood>>')).toMatchObject({ reason: 'loop', steps: 9 });
  expect((await stage.run('<<poll>>')).result).toBe('Ready.');
  expect(stage.model.requests.at(-1).text).not.toContain('You are repeating');
});

test('one budget covers a tree: all that still run fail, and nothing more is asked for', async () => {
  const stage = await daemon.stage(
    steps({
      root: [
        calls(delegate('quick')),
        calls(delegate('stuck', { run_in_background: true }), delegate('kid'), delegate('kid')),
      ],
      quick: [report('Done early.')],
      stuck: [HANG],
      kid: [(request) => until(() => stage.model.from('stuck').length).then(() => wander(request))],
    }),
  );
  const root = await stage.run('<<root>>', { budgetTokens: 1000 });
  const children = await stage.children(root);
  expect([root, ...children].map(({ reason }) => reason)).toEqual(['budget', null, 'budget', 'budget', 'budget']);
  expect(root.error).toContain('1100 tokens of a budget of 1000');
  expect(children.some(({ partial, result }) => partial && result.includes('Clue 0.'))).toBe(true);
  // Ten were answered, and two more can have been in flight.
  expect(stage.model.requests.length).toBeLessThanOrEqual(12);
  await expect.poll(() => stage.model.requests.every(({ closed }) => closed)).toBe(true);
});

test('an answer that uses up the budget is delivered, and each turn has the budget anew', async () => {
  const stage = await daemon.stage(steps({ root: [wander, 'Done.', wander] }));
  const root = await stage.run('<<root>>', { budgetTokens: 200 });
  expect(root).toMatchObject({ status: 'completed', result: 'Done.' });
  expect(await stage.resume(root)).toMatchObject({ reason: 'budget', steps: 4, partial: true });
});

test('the memory limit counts all processes of an agent together, though each is under it', async () => {
  const hog = `${process.execPath} -e 'held = Buffer.alloc(100 * 2 ** 20, 1); setTimeout(() => held, 60000)'`;
  const hogs = () => `setsid ${hog} & ${hog} & ${hog} & ${stage.sleep.command}`;
  const stage = await daemon.stage(
    steps({ root: relayChild, kid: [() => ({ text: 'Building.', calls: [['Bash', { command: hogs() }]] })] }),
    '[limits]\nmemory = "300MiB"',
  );
  const root = await stage.run('<<root>>');
  await expectPartial(stage, root, 'memory', 'Building.');
  expect(root.result).toContain('over the limit of 300 MiB');
  expect(stage.sleep.pids()).toEqual([]);
});
