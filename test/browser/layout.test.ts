import { createServer } from 'node:http';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG, report } from '../support/model-server.ts';
import { delegate, relay } from '../support/world.ts';
import { helpersFor, PHONE, test } from './support.ts';

/** What is shown but reaches beyond the side of the screen, other than in a box that scrolls by itself. */
const overflowing = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll('body *:not(svg *, .markdown table *, .name *, .tabs *)')]
      .filter((element) => element.checkVisibility({ visibilityProperty: true }))
      .filter((element) => element.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
      .map((element) => element.outerHTML.slice(0, 100)),
  );

test('a link opens its agent and panel in a new tab, and the token goes to no storage and no other port', async ({
  openPage,
}) => {
  const world = await createConnectedWorld(({ name }) => `I am ${name}.`);
  const first = await world.finish('<<first>>');
  await world.finish('<<second>>');
  const { page, url, link, sees } = await openPage(world);
  const context = page.context();

  const other = createServer((_, response) => response.end('Another program.')).listen(0, '127.0.0.1');
  onTestFinished(() => other.close().closeAllConnections());
  await expect.poll(() => other.listening).toBe(true);
  const stranger = await context.newPage();
  stranger.removeAllListeners('request');
  await stranger.goto(`http://127.0.0.1:${other.address().port}/`);
  await stranger.evaluate(() => {
    window.heard = [];
    window.tabs = new BroadcastChannel('token');
    window.tabs.onmessage = ({ data }) => window.heard.push(data);
    window.tabs.postMessage(null);
  });

  await page.bringToFront();
  await link('details').click();
  const row = page.getByRole('treeitem', { name: /first/ });
  await expect.poll(() => row.getAttribute('href')).toBe(`#${first.id}/details`);
  const [opened] = await Promise.all([context.waitForEvent('page'), row.click({ modifiers: ['ControlOrMeta'] })]);
  await helpersFor(opened).sees(first.id, '.facts');
  expect(opened.url()).toBe(`${url.origin}/#${first.id}/details`);
  await sees('second', '.title');

  expect(await stranger.evaluate(() => window.heard)).toEqual([]);
  expect(await opened.evaluate(() => [document.cookie, localStorage.length])).toEqual(['', 0]);

  // With no tab to ask, a link waits for the next that has the token.
  await Promise.all([page.close(), opened.close()]);
  const late = helpersFor(await context.newPage());
  await late.page.goto(`${url.origin}/#${first.id}`);
  await late.sees('no valid token', 'body');
  await (await context.newPage()).goto(url.href);
  await late.page.getByText('I am first.').waitFor();
});

test('New task keeps what was typed and chosen until it starts', async ({ openPage }) => {
  const world = await createConnectedWorld(() => report('Tom &amp; Jerry, `&amp;`, &lt;b&gt;&#27;[31m &nosuch;'));
  const { page, button, sees } = await openPage(world);
  const task = page.getByLabel('Task', { exact: true });
  await button('New task').click();
  await task.fill('A long thought');
  await page.locator('[name=type]').selectOption('coder');
  await page.keyboard.press('Escape');
  await task.waitFor({ state: 'detached' });
  await button('New task').click();
  expect(await task.inputValue()).toBe('A long thought');
  await button('Start').click();
  await sees('Tom & Jerry, &amp;, <b> &nosuch;', '.markdown');
  expect(await world.records()).toMatchObject([{ type: 'coder', description: 'A long thought' }]);
  await button('New task').click();
  expect(await task.inputValue()).toBe('');
});

test('on a phone, every panel fits, and a job is started, followed and ended by touch', async ({ openPage }) => {
  const long = 'lib/a_long_path_without_a_place_to_break'.repeat(3);
  const world = await createConnectedWorld((request) => {
    if (request.name === 'slow') return HANG;
    if (request.name === 'child')
      return request.step ? report('Written.') : call('Write', { path: long, content: long });
    return request.step
      ? `| a | b |\n|-|-|\n| ${long} | 1 |`
      : relay(request, delegate('child', { subagent_type: 'coder' }));
  });
  const root = await world.finish(`${long} <<root>>`);
  const { page, button, link, sees, tap } = await openPage(world, PHONE);
  for (const [panel, part] of [
    ['transcript', '.markdown td'],
    ['timeline', 'path.model'],
    ['changes', '.lines .line'],
    ['cost', '.cost .long-list .row'],
    ['details', '.facts'],
  ]) {
    await tap(link(panel));
    await page.locator(part).first().waitFor({ state: 'attached' });
    expect(await overflowing(page)).toEqual([]);
  }

  await tap(button('Agents'));
  await tap(page.getByRole('treeitem', { name: /be child/ }));
  await sees('be child', '.title');
  await page.getByRole('tree').waitFor({ state: 'hidden' });
  await page.goBack();
  await sees(root.id, '.vitals');

  await tap(button('New task'));
  await page.getByLabel('Task', { exact: true }).fill('<<slow>>');
  expect(await overflowing(page)).toEqual([]);
  await tap(button('Start'));
  await tap(button('Kill'));
  // The second half of a double tap, where the dialog has opened under the finger.
  expect(
    await button('Kill it').evaluate((kill) =>
      kill.dispatchEvent(new MouseEvent('click', { detail: 2, bubbles: true, cancelable: true })),
    ),
  ).toBe(false);
  await tap(button('Kill it'));
  await sees('killed', '.vitals');

  await world.cli('export', root.id, '-o', 'run.html');
  await world.crashDaemon();
  await sees('run agentd web', '.outage');
  expect(await page.locator('.outage').evaluate((note) => note.scrollWidth - note.clientWidth)).toBe(0);
  expect(await overflowing(page)).toEqual([]);
  await page.goto(pathToFileURL(world.path('run.html')).href);
  expect(await overflowing(page)).toEqual([]);
});
