import { createConnectedWorld } from '../support/connected-world.ts';
import { call } from '../support/model-server.ts';
import { test } from './support.ts';

test('the page shows what a command prints, and how each call ended', async ({ openPage }) => {
  const commands = () => ['rm -rf x', 'seq 100 199; exit 3', `echo "<b>$((6 * 7))"; ${world.sleep.command}`];
  const world = await createConnectedWorld(({ step }) => call('Bash', { command: commands()[step] }));
  const { id } = await world.start('go', { deny: ['Bash(rm *)'] });
  const { page, sees, url } = await openPage(world);
  await page.goto(`${url.origin}/#${id}`);
  await sees('<b>42', '[role=log]');
  await sees(/denied[^]*failed \(exit 3\)[^]*199/);
  await world.request('kill', { ids: [id] });
  await sees(/killed[^]*<b>42\nThis call was interrupted/);
});
