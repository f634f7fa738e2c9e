// Draws the README's picture: the page during a swarm of 128, on a scripted model.
// Usage: npm run build && npx tsx scripts/web-picture.ts [FOLDER]. A folder also gets each panel in both themes.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Call, Conversation, Reply } from '../cli/demo/model-server.ts';
import { packagePath } from '../shared/node/package.ts';
import { launchChromium } from './browsers.ts';
import { withScriptedHome } from './scripted-home.ts';

const AREAS =
  'auth billing cart catalog email export feed invoice media orders payout profile search session tax users';
const PARTS = 'api cache client events jobs model routes store';
const FILES = AREAS.split(' ').flatMap((area) => PARTS.split(' ').map((part) => `src/${area}/${part}.ts`));
const SOURCE = `import { log } from '../log.ts';\n\nexport function handle(id: string) {\n  console.log('handling', id);\n}\n`;
const REPORT = `## Done\n\nIt now calls \`log.info\`.\n\n${'- The call keeps its arguments, and no other use of the console is left.\n'.repeat(3)}`;

function script({ task, results }: Conversation): Reply {
  const place = FILES.findIndex((file) => task.includes(`In ${file},`));
  const path = FILES[place];
  const swarm = { description: 'Replace console.log', prompt_template: 'In {{item}}, use the logger.', items: FILES };
  // One member in forty goes round in circles, so that the picture has failures too.
  if (place % 40 === 13) return { calls: [['Read', { path }]] };
  const steps: Call[] = path
    ? [
        ['Read', { path }],
        ['Edit', { path, old_string: 'console.log', new_string: 'log.info' }],
        ['Bash', { command: `sleep ${1 + ((place * 7) % 5)} && grep -c log.info ${path}` }],
      ]
    : [['AgentSwarm', swarm]];
  const call = steps[results.length];
  return call ? { calls: [call] } : { text: REPORT };
}

const [folder] = process.argv.slice(2);

await withScriptedHome(script, async ({ root, agentd }) => {
  for (const path of FILES.map((file) => join(root, 'work', file))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, SOURCE);
  }
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, colorScheme: 'dark' });
    page.setDefaultTimeout(120_000);
    page.on('pageerror', (error) => console.error(error));
    await page.goto(await agentd('web', '--no-open'));
    const id = await agentd(
      'run',
      '-d',
      '--mode',
      'yolo',
      '--isolation',
      'thread',
      'Move every module to the new logger',
    );
    const open = (panel: string) => page.getByRole('link', { name: panel, exact: true }).click();
    await open('swarm');
    await page.locator('.cell.good').nth(50).waitFor();
    await page.mouse.move(0, 0);
    await page.screenshot({ path: packagePath('docs/web.png') });
    if (!folder) return;

    for (const panel of ['timeline', 'cost', 'changes', 'details', 'transcript']) {
      if (panel === 'details') await page.getByRole('treeitem').nth(3).click();
      await open(panel);
      await page.waitForTimeout(1500);
      for (const colorScheme of ['dark', 'light'] as const) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: join(folder, `${panel}-${colorScheme}.png`) });
      }
    }
    await agentd('export', id, '-o', resolve(folder, 'export.html'));
    await page.goto(pathToFileURL(resolve(folder, 'export.html')).href);
    await page.screenshot({ path: join(folder, 'export.png') });
  } finally {
    await browser.close();
  }
});
