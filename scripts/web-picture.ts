// Draws the README's picture: the review of a swarm's work, on a scripted model.
// Usage: npm run build && npx tsx scripts/web-picture.ts [FOLDER]. A folder also gets each panel, at two widths and in both themes.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import type { Call, Conversation, Reply } from '../cli/demo/model-server.ts';
import { packagePath } from '../shared/node/package.ts';
import { launchChromium } from './browsers.ts';
import { withScriptedHome } from './scripted-home.ts';

const AREAS = 'auth billing cart catalog email export invoice media orders payout search users'.split(' ');
const FILES = AREAS.map((area) => `src/${area}/api.ts`);
const BEFORE = "console.log('loading', id);";
const AFTER = "log.info({ id }, 'loading');";
const SOURCE = `import { log } from '../log.ts';
import { store } from './store.ts';

export async function load(id: string) {
  ${BEFORE}
  return (await store.find(id)) ?? null;
}
`;
const SIZES = { wide: { width: 1280, height: 720 }, phone: { width: 390, height: 844 } };

function script({ task, results }: Conversation): Reply {
  const path = FILES.find((file) => task.includes(`In ${file},`));
  const steps: Call[] = [
    ['Read', { path }],
    ['Edit', { path, old_string: BEFORE, new_string: AFTER }],
  ];
  const call = steps[results.length];
  return call ? { calls: [call] } : { text: 'It now calls `log.info`.' };
}

const [folder] = process.argv.slice(2);

await withScriptedHome(script, async ({ root, agentd }) => {
  const cwd = join(root, 'work');
  for (const path of FILES.map((file) => join(cwd, file))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, SOURCE);
  }
  const git = execa({ cwd, env: { PATH: process.env.PATH, HOME: root }, extendEnv: false });
  await git`git init`;
  await git`git add .`;
  await git`git -c user.name=Demo -c user.email=demo@example.com commit -m Start`;
  writeFileSync(join(root, 'items'), FILES.join('\n'));
  const swarm = 'swarm --mode yolo --isolation thread --worktree'.split(' ');
  const [template, check] = ['In {{item}}, use the logger', '! grep console.log {{item}}'];
  await agentd(...swarm, '--items', join(root, 'items'), '--template', template, '--verify', check);

  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: SIZES.wide, colorScheme: 'dark' });
    page.setDefaultTimeout(120_000);
    page.on('pageerror', (error) => console.error(error));
    await page.goto(await agentd('web', '--no-open'));
    const open = (panel: string) => page.getByRole('link', { name: panel, exact: true }).click();
    await open('changes');
    const file = page.getByRole('article', { name: FILES[0] });
    await file.getByRole('button', { name: 'Comment on line 5', exact: true }).click();
    await page.locator('.comment textarea').fill('This runs on every request, so make it log.debug.');
    await page.locator('.lines').nth(1).waitFor();
    await page.mouse.move(0, 0);
    await page.screenshot({ path: packagePath('docs/web.png') });
    if (!folder) return;

    for (const panel of ['changes', 'swarm', 'timeline', 'cost']) {
      await open(panel);
      for (const [name, size] of Object.entries(SIZES)) {
        await page.setViewportSize(size);
        await page.waitForTimeout(1500);
        for (const colorScheme of ['dark', 'light'] as const) {
          await page.emulateMedia({ colorScheme });
          await page.screenshot({ path: join(folder, `${panel}-${name}-${colorScheme}.png`) });
        }
      }
    }
  } finally {
    await browser.close();
  }
});
