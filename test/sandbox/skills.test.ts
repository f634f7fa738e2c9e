import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shellWorld } from '../confinement/support.ts';
import { IN_SANDBOX, outcomes } from './support.ts';

test("the files of skills in agentd's home can be read and run, and no others there", async () => {
  const world = await shellWorld();
  world.configure('');
  const home = world.env.AGENTD_HOME;
  for (const folder of ['skills/own', 'plugins/kit/skills/audit']) {
    world.write(join(home, folder, 'SKILL.md'), '---\ndescription: Checks.\n---\nRun check.sh.');
    world.write(join(home, folder, 'check.sh'), 'true');
  }
  world.write(join(home, 'plugins/kit/.mcp.json'), '{"mcpServers": {}}');
  world.write(join(home, 'plugins/other/notes.txt'), 'It has no skill.');
  const table = {
    [IN_SANDBOX]: 'worked',
    [`sh ${home}/skills/own/check.sh`]: 'worked',
    [`sh ${home}/plugins/kit/skills/audit/check.sh`]: 'worked',
    [`touch ${home}/plugins/kit/hooks.toml`]: 'failed',
    [`grep -q mcpServers ${home}/plugins/kit/.mcp.json`]: 'failed',
    [`cat ${home}/plugins/other/notes.txt`]: 'failed',
    [`cat ${home}/config.toml`]: 'failed',
  };
  expect(await outcomes(world, table)).toEqual(table);
});
