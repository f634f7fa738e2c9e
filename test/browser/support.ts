import { test as base, expect, inject } from 'vitest';
import { launchChromium, launchFirefox } from '../../scripts/browsers.ts';

const LAUNCHERS = { chromium: launchChromium, firefox: launchFirefox };

/** For `openPage`. */
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true };

/** Ways to read and work one tab. */
export function helpersFor(page) {
  return {
    page,
    sees: (text, within = 'main') => expect.poll(() => page.locator(within).allInnerTexts().then(String)).toMatch(text),
    button: (name) => page.getByRole('button', { name, exact: true }),
    link: (name) => page.getByRole('link', { name, exact: true }),
    /** Over BiDi, Playwright's own `tap` silently does nothing. */
    tap: (locator) => (inject('browser') === 'firefox' ? locator.click() : locator.tap()),
    /** Presses the key that leads to a field, and sends the text from there. */
    async type(key, text) {
      await page.keyboard.press(key);
      await page.locator(':is(input, textarea):focus').waitFor();
      await page.keyboard.type(`${text}\n`);
    },
  };
}

/** Any error in a page, breach of its policy or request to another origin is a fault. */
function watch(page, origin, faults) {
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('dialog', (dialog) => faults.push(dialog.message()));
  page.on('console', (message) => /Content.Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => {
    const url = request.url();
    if (!url.startsWith('file:') && !url.startsWith(`${origin}/`)) faults.push(url);
  });
}

/** Each test runs once in each browser: they are the projects `chromium` and `firefox`. */
export const test = base.extend({
  browser: [
    // oxlint-disable-next-line no-empty-pattern -- Vitest reads what a fixture needs from the pattern.
    async ({}, use) => {
      const browser = await LAUNCHERS[inject('browser')]();
      await use(browser);
      await browser.close();
    },
    { scope: 'file' },
  ],

  /** `openPage(world, options)` opens the world's page in a fresh profile. A fault in any of its tabs fails the test. */
  async openPage({ browser }, use) {
    const [contexts, faults] = [[], []];
    await use(async (world, options = {}) => {
      const url = new URL((await world.cli('web', '--no-open')).stdout);
      const context = await browser.newContext({ viewport: { width: 1280, height: 720 }, ...options });
      contexts.push(context);
      context.setDefaultTimeout(90_000);
      context.on('page', (page) => watch(page, url.origin, faults));
      const page = await context.newPage();
      await page.goto(url.href);
      const helpers = helpersFor(page);
      await helpers.sees('running', 'header');
      return { ...helpers, url };
    });
    for (const context of contexts) await context.close();
    expect(faults).toEqual([]);
  },
});
