import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, vi } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, HANG, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';
import { createWorkflowWorld } from '../workflows/world.ts';
import { PHONE, test } from './support.ts';

// Each makes worktrees and runs git, beside a browser.
vi.setConfig({ testTimeout: 300_000 });

const REFUSED = {
  status: 400,
  body: { error: { message: `${'This request is not welcome here. '.repeat(4)}The end.` } },
};

/** Each agent runs the command for its name, and then reports. */
async function createReviewWorld(commands) {
  const world = await createConnectedWorld(({ name, step }) => {
    if (world.replies[name] && step > 0) return world.replies[name];
    return step === 0 ? call('Bash', { command: commands(name) }) : report('Done.');
  });
  const caller = { cwd: world.cwd, env: world.env };
  async function swarm(items, options) {
    const asked = { template: '<<{{item}}>>', items, options: { mode: 'yolo', isolation: 'thread', ...options } };
    const record = await world.request('wait', await world.request('swarm', { caller, ...asked }));
    const members = (await world.records()).filter(({ swarmId }) => swarmId === record.id);
    return { id: record.id, members: Object.fromEntries(members.map(({ item, id }) => [item, id])) };
  }
  return Object.assign(world, { replies: {}, caller, swarm });
}

async function review(openPage, world, id, options) {
  const tab = await openPage(world, options);
  await tab.page.locator('.tabs').waitFor();
  await tab.page.goto(`${tab.url.origin}/#${id}/changes`);
  const file = (path) => tab.page.getByRole('article', { name: path, exact: true });
  const line = (path, name) => file(path).getByRole('button', { name: `Comment on ${name}`, exact: true });
  return { ...tab, file, line };
}

test('every kind of file is shown, also behind a huge one, with the check and its output', async ({ openPage }) => {
  const world = await createReviewWorld(
    () => String.raw`seq 300000 > a-huge.txt; printf '\0\1' > b.bin; git mv notes.txt 'café "notes".txt'; rm gone.txt
      sed -i 's/first/second/' code.js; chmod +x code.js; printf '<img src=x>\033[2K\n-- x' > markup.txt`,
  );
  world.write('gone.txt', 'gone\n');
  world.write('code.js', `${'\n'.repeat(9)}const name = 'first';\n`);
  const verify = 'echo "expected $((6 * 7))"; false';
  const { id } = await world.finish('<<all>>', { worktree: true, verify, verifyTries: 1 });
  const { page, sees, file, line, button } = await review(openPage, world, id, {
    viewport: { width: 1280, height: 1600 },
  });
  await sees(/Check failed[^]*expected 42/, '.check');
  await sees(/6 files changed\s+\+300003 −2/, '.bar');
  await sees(
    /b\.bin\s+new\s+binary[^]*café "notes"\.txt\s+renamed from notes\.txt[^]*code\.js\s+now executable[^]*gone\.txt\s+deleted/,
  );
  await sees(/<img src=x>\\u\{1b\}\[2K\s+\+-- x\s+No newline at end of file/, '.lines');
  expect(await file('code.js').locator('.added .code-keyword').innerText()).toBe('const');
  expect(await file('code.js').locator('mark').allInnerTexts()).toEqual(['first', 'second']);
  await line('code.js', 'removed line 10').waitFor();

  expect(await file('a-huge.txt').locator('.line').count()).toBe(0);
  await file('a-huge.txt').locator('.fold').click();
  await sees(`agentd diff ${id} prints them all`);
  expect(await page.locator('.line').count()).toBeLessThan(600);
  await page.getByRole('button', { name: /^Show more/ }).click();
  await file('a-huge.txt').locator('[data-now="2000"]').waitFor();
  await button('Fold all').click();
  await expect.poll(() => page.locator('.line').count()).toBe(0);
});

test('by keyboard: merge, undo and redo, and no second click does anything', async ({ openPage }) => {
  const world = await createReviewWorld(() => 'echo three and a half >> notes.txt');
  const { id, worktree } = await world.finish('<<one>>', { worktree: true });
  const { page, sees, button } = await review(openPage, world, id);
  async function press(key, name) {
    await expect.poll(() => button(name).getAttribute('aria-disabled')).toBe('false');
    await page.keyboard.press(key);
    await page.keyboard.press('Enter');
  }
  await sees('+three and a half', '.lines');
  appendFileSync(join(worktree.root, 'notes.txt'), 'four\n');
  await press('g', 'Merge');
  await sees(/Nothing was merged, because the work has changed[^]*\+four/);
  expect(world.git('status', '--short')).toBe('');
  await press('g', 'Merge');
  await sees('Merged 1 file from 1 agent, uncommitted.');
  expect(world.git('status', '--short')).toBe(' M notes.txt');
  await expect.poll(() => button('Undo').getAttribute('aria-disabled')).toBe('false');
  await button('Undo').dispatchEvent('click', { detail: 2 });
  expect(await page.locator('.news').innerText()).toContain('Merged 1 file');
  await press('u', 'Undo');
  await sees('Took back 1 file.');
  expect(world.git('status', '--short')).toBe('');
  await page.reload();
  await press('u', 'Redo');
  await sees('Brought back 1 file.');

  world.write('notes.txt', world.read('notes.txt').replace('four', 'mine'));
  await press('u', 'Undo');
  await sees(/The undo changed nothing[^]*notes\.txt/);
  await button('Go on with conflict markers').click();
  await sees('now have conflict markers');
  expect(world.read('notes.txt')).toContain('<<<<<<<');
});

test('comments outlast a reload, and each member gets its own in one message', async ({ openPage }) => {
  const world = await createReviewWorld((name) => `printf 'one\\nprivate line\\n' > ${name}.txt`);
  const { id, members } = await world.swarm(['left', 'right'], { worktree: true });
  await world.request('merge', { id: members.right, caller: world.caller });
  const { page, sees, button, line } = await review(openPage, world, id);
  await line('left.txt', 'line 1').focus();
  await page.keyboard.type('\nRename it.\n');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.type('\nDrop it.\n');
  await line('right.txt', 'line 2').click();
  await page.keyboard.type('Half a thou');
  await page.reload();
  await sees('3 comments for 2 agents', '.outbox');
  expect(await page.getByLabel('Comment on right.txt:2').inputValue()).toBe('Half a thou');

  // A daemon that has restarted refuses, until it is given an environment.
  await world.cli('restart');
  await expect
    .poll(async () => (await button('Send comments').click(), page.locator('.outbox').innerText()))
    .toContain('web --no-open');
  await world.cli('web', '--no-open');
  await button('Send comments').evaluate((send) => [send.click(), send.click()]);
  await expect.poll(() => page.locator('.outbox').count()).toBe(0);
  const heard = (name) => world.model.from(name).find(({ text }) => text.includes('I have reviewed'))?.text;
  await until(() => heard('left') && heard('right'));
  expect(heard('left')).toMatch(/2 comments.*\n\nleft\.txt:1\nRename it\.\n\nleft\.txt:2\nDrop it\./);
  expect(heard('right').split('I have reviewed')[1]).toMatch(/1 comment\..*\n\nright\.txt:2\nHalf a thou$/);
  const prompts = (await world.events(members.left)).filter(({ type }) =>
    ['turn.started', 'inbox.added'].includes(type),
  );
  expect(prompts).toHaveLength(2);
});

test('on a phone: a conflict is named, the queue lands the rest, and what is left is discarded', async ({
  openPage,
}) => {
  const world = await createReviewWorld((name) => `echo ${name} > ${name.startsWith('same') ? 'same' : name}.txt`);
  world.replies.broken = REFUSED;
  const { id, members } = await world.swarm(['same1', 'same2', 'bad', 'broken'], { worktree: true });
  const { page, sees, button } = await review(openPage, world, id, PHONE);
  await sees(/1 of 4 members did not complete[^]*The end\./);
  await button('Merge').click();
  await sees(/Nothing was merged[^]*same2 conflicts in:\s+same\.txt[^]*broken was left out/, '.news');
  expect(world.git('status', '--short')).toBe('');

  await button('Merge as commits…').click();
  await page.getByLabel('Check that each').fill('! grep -s bad bad.txt || { echo "it is $((6 * 7))"; false; }');
  await button('Start').evaluate((start) => [start.click(), start.click()]);
  await world.request('wait', await until(async () => (await world.records()).find(({ queue }) => queue)));
  await sees(/1 of 4 landed on main, 3 left[^]*same1 landed as[^]*same2 conflicts in[^]*bad was rejected[^]*it is 42/);
  expect((await world.records()).filter(({ queue }) => queue)).toHaveLength(1);
  expect(world.git('show', 'HEAD:same.txt')).toBe('same1');
  const overflow = await page
    .locator('html, .changes')
    .evaluateAll((all) => all.map((box) => box.scrollWidth - box.clientWidth));
  expect(overflow).toEqual([0, 0]);

  await button(`Discard ${members.bad}`).click();
  await sees(/unmerged changes to 1 file\s+bad\.txt/, 'dialog');
  await page.keyboard.press('Enter');
  await expect.poll(() => page.locator('dialog').count()).toBe(0);
  await button(`Discard ${members.bad}`).click();
  await sees('bad.txt', 'dialog');
  const late = join((await world.request('show', { id: members.bad })).worktree.root, 'late.txt');
  appendFileSync(late, 'late\n');
  await button('Discard for good').click();
  await sees('Nothing was discarded, because the work has changed');
  expect(existsSync(late)).toBe(true);
  await button(`Discard ${members.bad}`).click();
  await button('Discard for good').click();
  await sees(`Discarded ${members.bad}`);
  await expect(world.request('show', { id: members.bad })).rejects.toThrow(members.bad);

  await button('Undo').click();
  await sees('and in git main');
  expect(world.git('log', '--format=%s')).toBe('Add the notes');
});

test("the root's Swarm panel lists every failure with its whole reason, and re-runs them", async ({ openPage }) => {
  const items = Array.from({ length: 14 }, (_, place) => `m${place}`);
  let isRefusing = true;
  const world = await createConnectedWorld(
    ({ name, step }) => {
      if (name === 'root') return step ? 'Over.' : call('AgentSwarm', { prompt_template: '<<{{item}}>>', items });
      return isRefusing && Number(name.slice(1)) % 7 < 6 ? REFUSED : report('Fine.');
    },
    { config: '[limits]\nswarm_max_concurrency = 1' },
  );
  const { id } = await world.finish('<<root>>', { isolation: 'thread' });
  const { page, url, sees, button } = await openPage(world);
  await page.locator('.tabs').waitFor();
  await page.goto(`${url.origin}/#${id}/swarm`);
  await sees(/2\/14 completed, 12 failed[^]*The end\./, '.swarm');
  expect(await page.locator('.reason a').count()).toBe(12);

  isRefusing = false;
  const { id: first, swarmId } = (await world.records()).find(({ index }) => index === 0);
  await world.request('resume', { id: first, caller: { cwd: world.cwd, env: world.env } });
  await sees('3/14 completed, 11 failed', '.swarm');
  await button('Re-run 11 that did not complete').dblclick();
  await until(() => world.model.from('m1').length > 1);
  await world.request('wait', { id: swarmId });
  await sees('14/14 completed', '.swarm');
  expect(await page.locator('.problem').count()).toBe(0);
});

test('worktrees past the first few are read when they are scrolled to or looked for', async ({ openPage }) => {
  const world = await createReviewWorld((name) => `echo "from ${name}" > ${name}.txt`);
  const { id } = await world.swarm(
    Array.from({ length: 10 }, (_, place) => `m${place}`),
    { worktree: true },
  );
  const { unread } = await world.request('diff', { id, caller: world.caller, maxWorktrees: 8 });
  expect(unread.map(({ files }) => files)).toEqual([['m8.txt'], ['m9.txt']]);
  const { page, sees, button } = await review(openPage, world, id);
  await sees('10 files changed', '.bar');
  await page.getByLabel('Filter the files').fill('m9.txt');
  await sees(/^@@.*\s+\+from m9\s*$/, '.lines');

  await button('Merge as commits…').click();
  appendFileSync(join((await world.request('show', { id: unread[1].id })).worktree.root, 'm9.txt'), 'late\n');
  await button('Start').click();
  await sees(/Nothing was merged, because the work has changed[^]*\+late/);
  expect((await world.records()).filter(({ queue }) => queue)).toEqual([]);
});

test("a workflow's check shows its output, and a comment goes to the agent that wrote the file", async ({
  openPage,
}) => {
  const world = await createWorkflowWorld();
  world.replies.write = ({ step }) => (step ? report('Done.') : call('Write', { path: 'new.txt', content: 'new\n' }));
  const script = `await agent('write'); await agent('look')`;
  const run = await world.begin(script, { worktree: true, isolation: 'thread', verify: 'echo "saw $(cat new.txt)"' });
  await world.wait(run);
  const { page, sees, line } = await review(openPage, world, run.id);
  await page.getByRole('button', { name: /Check passed/ }).click();
  await sees('saw new', '.check .printed');
  await line('new.txt', 'line 1').click();
  await sees(/Draft for.*write/, '.comment');
});

test('Discard of a root names the unmerged work below it', async ({ openPage }) => {
  const world = await createConnectedWorld(({ name, step }) => {
    if (step === 0) return call('Write', { path: `${name}.txt`, content: 'new\n' });
    return name === 'root' && step === 1 ? call(...delegate('child', { subagent_type: 'apart' })) : report('Done.');
  });
  world.write('.agentd/agents/apart.md', '---\ndescription: Works apart\nisolation: worktree\n---\nDo the task.\n');
  const { id, worktree } = await world.finish('<<root>>', { worktree: true, isolation: 'thread' });
  const { sees, button } = await review(openPage, world, id);
  await button('Discard…').click();
  await sees(/root\.txt\s+The unmerged work of these[^]*be child/, 'dialog');
  await button('Discard for good').click();
  await sees('No agent has run yet');
  expect(existsSync(worktree.root)).toBe(false);
});

test('a comment reaches an agent that is still at work', async ({ openPage }) => {
  const world = await createReviewWorld(() => 'echo four >> notes.txt');
  world.replies.busy = HANG;
  const { id } = await world.start('<<busy>>');
  await until(() => world.model.from('busy').length > 1);
  const { page, sees, button, line } = await review(openPage, world, id);
  await line('notes.txt', 'line 4').click();
  await page.keyboard.type('Why?');
  expect(await button('Undo').getAttribute('aria-disabled')).toBe('true');
  await button('Send comments').click();
  await sees('Sent 1 comment');
  expect((await world.events(id)).find(({ type }) => type === 'inbox.added').text).toContain('notes.txt:4\nWhy?');
});

test('fenced code is highlighted on the page and in an export', async ({ openPage }) => {
  const world = await createConnectedWorld(() => '```ts title="a"\nconst tag = "<b>";\n\nreturn tag;\n```');
  const { id } = await world.finish('Show me.');
  await world.cli('export', id, '-o', 'run.html');
  const { page, sees } = await openPage(world);
  for (const url of [page.url(), pathToFileURL(world.path('run.html')).href]) {
    if (url.startsWith('file:')) await page.goto(url);
    await sees('const tag = "<b>";\n\nreturn tag;', '.markdown pre');
    const colourOf = (selector) =>
      page
        .locator(selector)
        .first()
        .evaluate((each) => getComputedStyle(each).color);
    expect(await colourOf('.code-keyword')).not.toBe(await colourOf('.markdown pre'));
  }
});
