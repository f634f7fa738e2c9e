import { currentCaller } from '../../shared/client/caller.ts';
import { quoted } from '../../shared/view/requests.ts';
import { strong } from '../../shared/view/text.ts';
import { ask } from '../daemon.ts';
import { EXIT } from '../exit-codes.ts';
import { confirm } from '../terminal/input.ts';
import { inform, printJson, printLines } from '../terminal/output.ts';

const QUESTION = 'They start programs as you, outside the sandbox. Trust them?';

export default async function trust({
  yes,
  revoke,
  json,
}: {
  yes?: boolean;
  revoke?: boolean;
  json?: boolean;
}): Promise<number> {
  const caller = currentCaller();
  const project = await ask('trust', { caller, revoke });
  const { root, files, state, digest } = project;
  if (json) printJson(yes ? await ask('trust', { caller, grant: digest }) : project);
  else if (revoke) inform(`${root} is not trusted now: its hooks and MCP servers will not start.`);
  else if (files.length === 0)
    inform(`${root} has no .agentd/hooks.toml and no .mcp.json, so there is nothing to trust.`);
  else if (state === 'trusted') inform(`${root} is trusted, with its files as they are now.`);
  else {
    printLines(files.flatMap(({ path, content }) => [strong(path), ...quoted(content), '']));
    if (state === 'changed') inform('These files have changed since you trusted them.');
    if (!yes && !(await confirm(QUESTION, 'trust these files'))) return EXIT.failed;
    await ask('trust', { caller, grant: digest });
    inform(`${root} is trusted until these files change.`);
  }
  return EXIT.ok;
}
