// How busy the web page is during a swarm, on a scripted model: each panel is watched for a while in real Chromium.
// Usage: npm run build && npx tsx bench/web-page.ts [MEMBERS]
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launchChromium } from '../scripts/browsers.ts';
import { withScriptedHome } from '../scripts/scripted-home.ts';

const WATCHED_MS = 2500;
const members = Number(process.argv[2] ?? 1000);

await withScriptedHome(
  ({ results }) => (results.length < 2 ? { calls: [['Glob', { pattern: `*.${results.length}` }]] } : { text: 'Done.' }),
  async ({ root, agentd }) => {
    // As many ended agents again are on the page from the start.
    const items = join(root, 'items.txt');
    writeFileSync(items, Array.from({ length: members }, (_, place) => `item ${place}\n`).join(''));
    const swarm = ['swarm', '--template', '{{item}}', '--items', items, '--isolation', 'thread', '--mode', 'yolo'];
    writeFileSync(join(root, 'home', 'config.toml'), '[limits]\nmax_agents = 64\n');
    await agentd(...swarm);

    const browser = await launchChromium();
    try {
      const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
      const devtools = await page.context().newCDPSession(page);
      await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
      const busyMs = async () =>
        1000 *
        ((await devtools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration')?.value ??
          NaN);

      const url = await agentd('web', '--no-open');
      const opened = performance.now();
      await page.goto(url);
      await page
        .locator('.cell.good')
        .nth(Math.min(members, 1024) - 1)
        .waitFor({ state: 'attached' });
      console.log(`${members} ended agents are shown after ${Math.round(performance.now() - opened)} ms`);

      const id = await agentd(...swarm, '--detach');
      for (const panel of ['swarm', 'timeline', 'cost']) {
        await page.goto(new URL(`/#${id}/${panel}`, url).href);
        const before = await busyMs();
        await page.waitForTimeout(WATCHED_MS);
        const share = Math.round((100 * ((await busyMs()) - before)) / WATCHED_MS);
        console.log(
          `${panel}: the main thread uses ${share}% of a core (${await page.locator('.totals').innerText()})`,
        );
      }
    } finally {
      await browser.close();
    }
  },
);
