import { expect } from 'vitest';
import { declaration, script, withToy } from '../external/support.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { createWorkflowWorld } from '../workflows/world.ts';
import { test } from './support.ts';

test('the dearest agent comes first, though it used the fewest tokens, and each column sorts', async ({ openPage }) => {
  const world = withToy(await createWorkflowWorld(declaration()));
  const external = (label, cost) =>
    `await agent(${JSON.stringify(script([{ cost }, { say: 'Done.' }]))}, { agentType: 'toy', label: '${label}' })`;
  world.replies.wordy = { text: 'Done.', usage: { prompt_tokens: 9000, completion_tokens: 1000 } };
  await world.flow(`${external('cheap', 1)}; ${external('dear', 3)}; await agent('wordy'); await sh('true')`);
  const { page, link, button, sees } = await openPage(world);
  const rows = '.cost .long-list';
  await link('cost').click();
  await sees(/^\W*dear\s+75%\s+\$3\.00\s[^]*cheap\s+25%\s+\$1\.00\s[^]*wordy\s+-\s+-/, rows);
  await sees('No price is known for 1 agent.');
  await button('Sort by tokens').click();
  await sees(/^\W*wordy/, rows);
  await button('Sort by cost').click();
  await button('Sort by cost').click();
  await sees(/^\W*cheap[^]*dear[^]*wordy/, rows);
  await button('Sort by agent').click();
  await sees(/4\.00[^]*cheap[^]*dear[^]*wordy/, rows);
  expect(await page.locator(`${rows} .row`).count()).toBe(4);
});

test('the timeline folds a wait for a person, zooms and pans', async ({ openPage }) => {
  const world = await createConnectedWorld(({ step }) => (step ? 'Done.' : call('Write', { path: 'a', content: 'a' })));
  const { page, link, button, sees } = await openPage(world);
  const { id } = await world.start('<<root>>', { mode: 'manual' });
  await link('timeline').click();
  await sees('approval', '.pointed');
  const shape = () =>
    page.locator('path.approval').evaluate((path) => ({ x: path.getBBox().x, width: path.getBBox().width }));
  // As the wait grows, it would take ever more of the lane's 1,000 units.
  await expect
    .poll(async () => (await page.locator('.timeline .idle').count()) && (await shape()).width < 60)
    .toBe(true);
  await world.request('kill', { ids: [id] });
  await sees('killed', '.vitals');
  await page.getByLabel('Fold idle time').uncheck();
  await expect.poll(() => page.locator('.timeline .idle').count()).toBe(0);

  const slider = page.getByRole('slider');
  const whole = await page.locator('.shown').innerText();
  await page.keyboard.press('Escape');
  await page.keyboard.press('+');
  await expect.poll(() => slider.inputValue()).toBe('500');
  expect(await page.locator('.shown').innerText()).not.toBe(whole);
  const { x, y, width } = await page.locator('.long-list .track').boundingBox();
  await page.mouse.move(x + 0.9 * width, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 0.1 * width, y + 10, { steps: 4 });
  await page.mouse.up();
  await expect.poll(() => slider.inputValue()).toBe('1000');
  await button('Fit').click();
  await sees(whole, '.shown');
  await page.locator('.lanes').dispatchEvent('wheel', { ctrlKey: true, deltaY: -150, clientX: 0 });
  await expect.poll(() => slider.isEnabled()).toBe(true);
  expect(await slider.inputValue()).toBe('0');

  // Two fingers that close on each other.
  const finger = (type, pointerId, offset) =>
    page.locator('.lanes').dispatchEvent(type, { pointerId, pointerType: 'touch', clientX: x + offset });
  await finger('pointerdown', 7, 100);
  await finger('pointerdown', 8, 400);
  await finger('pointermove', 8, 150);
  await sees(whole, '.shown');
});
