import { pluginLines } from '../../shared/view/plugin.ts';
import { ask } from '../daemon.ts';
import { inform, printJson, printLines, warn } from '../terminal/output.ts';

export default async function listPlugins({ json }: { json?: boolean }): Promise<void> {
  const { plugins, problems } = await ask('plugins', {});
  if (json) printJson(plugins);
  else if (plugins.length + problems.length === 0) inform('There are no plugins. `agentd plugin add` adds one.');
  else printLines(plugins.flatMap((plugin) => ['', ...pluginLines(plugin)]).slice(1));
  for (const problem of problems) warn(problem);
}
