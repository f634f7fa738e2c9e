import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calls } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { createClusterWorld } from './cluster-world.ts';

test("a runner keeps a project's caches between agents, apart from its user's", async () => {
  const command = 'echo theirs | tee -a ~/.npm/tool $npm_config_cache/tool &>/dev/null; cat $npm_config_cache/tool';
  const world = await createClusterWorld(({ step, last }) => (step === 0 ? calls(['Bash', { command }]) : last), {
    runners: [],
  });
  const { root } = await world.startRunner('one');
  const tool = join(root, 'user/.npm/tool');
  writeFile(tool, 'mine');
  for (const name of ['first', 'second']) await world.finish(`<<${name}>>`, { mode: 'auto' });
  expect([world.resultsOf('second'), readFileSync(tool, 'utf8')]).toEqual([['theirs\ntheirs\n'], 'mine']);
});
