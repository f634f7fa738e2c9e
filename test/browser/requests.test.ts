import { expect } from 'vitest';
import { createStage, sh, write } from '../permissions/stage.ts';
import { delegate } from '../support/world.ts';
import { PHONE, test } from './support.ts';

const ready = (page) => page.locator('.request .primary[aria-disabled=false]').waitFor();

/** At phone width, figures that arrive above the request can move it just before a click. */
async function answerWith(button) {
  const element = await button.elementHandle();
  while (await element.evaluate(({ isConnected }) => isConnected))
    await element.click({ timeout: 5000 }).catch(() => {});
}

/** Does something to the page and clicks Approve in one go, so that no time can pass in between. */
const clickAfter = (page, action) =>
  page.evaluate(`{ ${action}; document.querySelector('.request .primary').click(); }`);

test('no click lands on a request that is new, has moved, or was out of sight', async ({ openPage }) => {
  const stage = await createStage();
  Object.assign(stage.plays, { root: [[delegate('a'), delegate('b')]], a: [sh('touch a')], b: [sh('touch b')] });
  const { id } = await stage.start('<<root>>', { mode: 'manual' });
  await stage.open(2);
  const { page, sees, button, type } = await openPage(stage);
  await sees('1 more waiting', '.request');
  await page.evaluate(() => {
    const first = document.querySelector('.request');
    new MutationObserver((_, observer) => {
      if (first.isConnected) return;
      observer.disconnect();
      document.querySelector('.request .primary').click();
    }).observe(document.body, { childList: true, subtree: true });
  });
  await button('Approve').dblclick();
  const [left] = await stage.open(1);
  await sees(/^(?![^]*more waiting)[^]*touch/, '.request');

  const hide = (value) => `Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
    document.dispatchEvent(new Event('visibilitychange'))`;
  for (const action of [
    `document.querySelector('.request').style.marginTop = '40px'`,
    `${hide(true)}; ${hide(false)}`,
  ]) {
    await ready(page);
    await clickAfter(page, action);
  }
  await ready(page);
  await page.keyboard.press('?');
  await page.locator('.request .primary[aria-disabled=true]').waitFor();
  await clickAfter(page, `document.querySelector('dialog').close()`);
  await ready(page);
  await type('d', 'unread');
  await stage.request('wait', { id });
  expect(['a', 'b'].filter(stage.exists)).toEqual([left.detail === 'touch a' ? 'b' : 'a']);
});

test('on a phone, a long edit leaves every button in view, and an answer is what is shown', async ({ openPage }) => {
  const stage = await createStage();
  const questions = [{ question: 'Which tree?', options: [{ label: 'Oak' }, { label: 'Elm' }] }];
  const long = `${'wide '.repeat(40)}\n`.repeat(2000);
  stage.plays.root = [write('src/long.txt', long), write('src/next.txt'), ['AskUserQuestion', { questions }]];
  const { id } = await stage.start('<<root>>', { mode: 'manual' });
  const { page, sees, button } = await openPage(stage, PHONE);
  await sees('"Always" allows Edit(./src/**).', '.request');
  await sees('approval · Write src/long.txt', '.doing');
  for (const name of ['Approve', 'Always in this session', 'Always in this project', 'Deny']) {
    const { x, y, width, height } = await button(name).boundingBox();
    expect([name, x + width <= PHONE.viewport.width, y + height <= PHONE.viewport.height]).toEqual([name, true, true]);
  }
  await answerWith(button('Always in this project'));

  await page.getByLabel('Elm').check();
  await page.getByLabel('Your own answer').fill('Ash');
  expect(await page.getByLabel('Elm').isChecked()).toBe(false);
  await answerWith(button('Answer'));
  await stage.request('wait', { id });
  expect(stage.resultsOf('root').at(-1)).toMatch(/answered: Ash$/);
  expect(await stage.json('rules')).toMatchObject([{ rule: 'Edit(./src/**)' }]);
});
