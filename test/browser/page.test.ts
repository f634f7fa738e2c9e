import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, delta, HANG, report } from '../support/model-server.ts';
import { delegate, relay, until } from '../support/world.ts';
import { createWorkflowWorld, REFUSAL } from '../workflows/world.ts';
import { test } from './support.ts';

test('by keyboard alone: start a task, then pause, message, kill and resume its child', async ({ openPage }) => {
  const world = await createConnectedWorld(
    (request) => {
      if (request.name === 'root') return relay(request, delegate('child', { subagent_type: 'coder' }));
      return request.step === 0 ? call('Bash', { command: world.sleep.command }) : report('Back at work.');
    },
    { config: '[permissions]\nmode = "yolo"' },
  );
  const { page, url, sees, type } = await openPage(world);
  await sees('No agent has run yet');
  await type('n', '<<root>>');
  await until(() => world.sleep.pids().length);
  const child = await world.child('child');
  expect(child.cwd).toBe(world.cwd);

  await sees('be child', 'nav');
  await page.keyboard.press('t');
  await page.keyboard.press('ArrowDown');
  await sees(new RegExp(`${child.id}.*CPU, \\d+M memory`, 's'), '.vitals');
  await page.keyboard.press('p');
  await sees('paused', '.vitals');
  await page.keyboard.press('p');
  await sees(/^tool/, '.vitals');
  await type('m', 'mind the tests');
  await sees('mind the tests', '.transcript');
  await expect.poll(() => page.getByLabel('Message').inputValue()).toBe('');

  await page.keyboard.press('Escape');
  await page.keyboard.press('x');
  await sees(`Kill ${child.id}?`, 'dialog');
  await page.keyboard.press('Enter');
  await sees('killed (user)', '.vitals');
  expect(world.sleep.pids()).toEqual([]);

  await page.goto(`${url.origin}/#${child.parentId}/tokens`);
  await sees(/Returned to it\s+\d/, '.figures');
  await page.goBack();
  await sees(child.id, '.vitals');
  await type('m', 'go on');
  await sees('Back at work.');
  expect(world.model.from('child').at(-1).text).toContain('mind the tests');
});

test('approve, deny and answer, then see the diff and the timeline of the ended run', async ({ openPage }) => {
  const steps = [
    call('Edit', { path: 'notes.txt', old_string: 'three', new_string: 'four' }),
    call('Write', { path: 'no.txt', content: 'no' }),
    call('AskUserQuestion', {
      questions: [{ question: 'Which tree?', options: [{ label: 'Oak' }, { label: 'Elm' }] }],
    }),
    '## Done\n\n| file | lines |\n|---|--:|\n| `notes.txt` | 1 |',
  ];
  const world = await createConnectedWorld(({ step }) => steps[step]);
  const { page, sees, button, type } = await openPage(world);
  const { id } = await world.start('<<root>>', { mode: 'manual' });
  await sees('+four', '.request');
  expect(await page.title()).toBe('(1) agentd');
  await button('Approve').click();
  await sees('no.txt', '.request');
  await page.locator('.request .primary[aria-disabled=false]').waitFor();
  await type('d', 'not that file');
  await page.getByLabel('Elm').check();
  await button('Answer').click();
  await world.request('wait', { id });
  expect(world.read('notes.txt')).toContain('four');
  expect(world.exists('no.txt')).toBe(false);
  expect(world.resultsOf('root').join()).toMatch(/not that file.*answered: Elm/s);

  await page.reload();
  await sees('notes.txt', '.markdown td');
  await page.getByRole('link', { name: 'changes' }).click();
  await sees('+four', '.changes .added');
  await page.getByRole('link', { name: 'timeline' }).click();
  await expect
    .poll(() => page.locator('.track [role=img]').getAttribute('aria-label'))
    .toMatch(/model \d.*approval \d/);
});

test('markup stays text while it streams, once it is stored, and in an export', async ({ openPage }) => {
  const markup = (world) =>
    `<img src=x onerror=alert(1)> **bold** ![pixel](${world.model.url}/pixel.png) [run](javascript:alert(1))\n\n<script>alert(1)</script>\n\n`;
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const world = await createConnectedWorld(async ({ name }) =>
    name === 'stored'
      ? markup(world)
      : released.then(() => ({ events: [delta({ content: markup(world) })], end: 'hang' })),
  );
  const { page, url, sees } = await openPage(world);
  async function expectText() {
    await sees(/<img src=x onerror=alert\(1\)> bold \[image: pixel\] \[run\]\(javascript.*<script>/s, '.markdown');
    expect(await page.locator('.markdown strong').count()).toBe(1);
    expect(await page.locator('body script, img[src=x], .markdown img, [href^=javascript]').count()).toBe(0);
  }
  await world.start('<<streaming>> <img src=x onerror=alert(1)>');
  await sees('<<streaming>>', '.prompt');
  release();
  await expectText();
  const { id } = await world.finish('<<stored>>');
  await page.goto(`${url.origin}/#${id}`);
  await sees('<<stored>>', '.prompt');
  await expectText();
  await world.cli('export', id, '-o', 'run.html');
  await page.goto(pathToFileURL(world.path('run.html')).href);
  await expectText();
});

test('the page outlives a restart, says how to start tasks again, and refuses a wrong token', async ({ openPage }) => {
  const world = await createConnectedWorld(({ name }) => (name === 'slow' ? HANG : 'A fresh answer.'));
  const { page, url, sees, button, type } = await openPage(world);
  expect(page.url()).not.toContain('token');
  await world.start('<<slow>>');
  await sees('thinking', '.vitals');
  await world.crashDaemon();
  await sees('Reconnecting', 'header');
  await world.cli('start');
  await sees('interrupted', '.vitals');

  await type('n', 'next');
  await sees('Run `agentd web --no-open`', 'dialog');
  expect((await world.cli('web', '--no-open')).stdout).toBe(url.href);
  await button('Start').click();
  await sees('A fresh answer.');

  await page.goto(`${url.origin}/#token=wrong`);
  await page.getByText('no valid token').waitFor();
  expect(await page.getByRole('treeitem').count()).toBe(0);
});

test('a swarm has a cell for each member, and the tree draws only what can be seen', async ({ openPage }) => {
  const world = await createConnectedWorld(({ text }) => (text.includes('item-7.') ? HANG : report('Fine.')));
  const { page, sees, type } = await openPage(world);
  const items = Array.from({ length: 128 }, (_, place) => `item-${place}.`);
  const options = { mode: 'yolo', isolation: 'thread' };
  await world.request('swarm', { caller: { cwd: world.cwd, env: world.env }, template: '{{item}}', items, options });
  await expect.poll(() => page.locator('.cell.good').count(), { timeout: 50_000 }).toBe(127);
  expect(await page.getByRole('treeitem').count()).toBeLessThan(60);
  await page.getByRole('link', { name: 'timeline' }).click();
  await expect.poll(() => page.locator('.track path.model').count()).toBeGreaterThan(20);
  await page.keyboard.press('t');
  await page.keyboard.press('End');
  await sees('item-127.', '[aria-selected=true]');
  await type('/', 'thinking');
  await sees('[7] item-7.', '.title');
  expect(await page.getByRole('treeitem').count()).toBe(1);
});

test('the page counts as top does: the queued apart, and memory with that of descendants', async ({ openPage }) => {
  const world = await createConnectedWorld(() => HANG, { config: '[limits]\nmax_agents = 1' });
  const { sees } = await openPage(world);
  const caller = { cwd: world.cwd, env: world.env };
  await world.request('swarm', { caller, template: '{{item}}', items: ['one', 'two'], options: { mode: 'yolo' } });
  await sees('1 running · 1 queued · 0 ended', 'header');
  await sees(/swarm on.*CPU, [1-9]\d*M memory/s, '.vitals');
});

test("a workflow's phases lead to its members, and its question is answered and its failed step retried", async ({
  openPage,
}) => {
  const world = await createWorkflowWorld();
  world.replies['item 13'] = REFUSAL;
  const script = `phase('Audit')
    for (let n = 0; n < 14; n++) await agent('item ' + n)
    phase('<b>Test</b>')
    await sh('echo $((6 * 7))', { label: 'count' })
    log('<img src=x> logged')
    return 'chose ' + await ask('Land it?', { options: ['yes', 'no'] })`;
  const run = await world.begin(script, { onAsk: 'wait', isolation: 'thread' });
  await world.question();
  const { page, sees, button } = await openPage(world);
  await sees(/Audit: 13 completed, 1 failed\s+Show all 14\s+agent item 13[^]*item 10\s[^]*<b>Test<\/b>: 1 completed/);
  expect(await page.locator('.phases').innerText()).not.toContain('item 12');
  await sees('item 13', '.reasons');
  await button('Show all 14').click();
  await sees('item 12', '.phases');

  await page.locator('.step', { hasText: 'sh count' }).getByRole('link').click();
  await sees(/echo \$\(\(6 \* 7\)\)\s+42/, '.transcript');
  await page.goBack();
  await sees('Land it?');
  await page.keyboard.press('1');
  await sees('<img src=x> logged', '.transcript');
  await page.getByRole('radio', { name: 'no' }).check();
  await button('Answer').click();
  await sees('chose no', '.transcript');

  delete world.replies['item 13'];
  await button('Retry failed steps').click();
  await world.answer(await world.question(), 'yes');
  await page.locator('.tabs').getByRole('link', { name: 'phases' }).click();
  await sees(/steps replayed[^]*Audit: 14 completed\s/);
  expect(await page.locator('.phases').innerText()).not.toContain('failed');
  expect((await world.wait(run)).data).toBe('chose yes');
});
