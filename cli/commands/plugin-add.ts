import { currentCaller } from '../../shared/client/caller.ts';
import { pluginLines } from '../../shared/view/plugin.ts';
import { withDaemon } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { confirm } from '../terminal/input.ts';
import { inform, printLines } from '../terminal/output.ts';

const QUESTION = 'These programs would run as you, outside the sandbox, in every project. Add it?';

export default function addPlugin(
  source: string,
  { name, replace, yes }: { name?: string; replace?: boolean; yes?: boolean },
): Promise<number> {
  return withDaemon(async ({ request }) => {
    const plugin = await request('stagePlugin', { caller: currentCaller(), source, name, replace });
    printLines(pluginLines(plugin));
    const startsPrograms = plugin.hooks.length + plugin.servers.length > 0;
    if (startsPrograms && !yes && !(await confirm(QUESTION, 'let it start these programs'))) return EXIT.failed;
    await request('addPlugin', {});
    inform(`Added ${plugin.name}.${startsPrograms ? '' : ' It starts no program.'}`);
    return EXIT.ok;
  });
}
