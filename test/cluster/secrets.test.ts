import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GITHUB, PASSWORD, plain } from '../secrets/made-up.ts';
import { calls } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { createClusterWorld } from './cluster-world.ts';

const bash = (command) => ['Bash', { command }];

test("a runner withholds and masks its own secrets, and masks the user's", async () => {
  const plays = {
    coder: [
      bash('echo "$A_TOKEN,$B_TOKEN,$C_TOKEN"'),
      bash('cat copied.txt ~/.npmrc | tr "\\n" " "'),
      bash('printf "X_SECRET=made-up-%s-77\\n" Late > .env.local; cat .e*local'),
    ],
    reader: [['Read', { path: '.env.test' }], bash('cat .env.test ~/.npmrc | wc -c'), ['Grep', { pattern: 'PORT' }]],
  };
  const world = await createClusterWorld(({ name, step }) => (step === 0 ? calls(...plays[name]) : 'done'), {
    runners: [],
  });
  world.write('.git/info/exclude', '.env\n');
  world.write('.gitignore', '.env.local\n');
  world.write('.env', `API_TOKEN=${PASSWORD}\n`);
  world.write('.env.test', 'PORT=1\n');
  world.write('copied.txt', `${PASSWORD}\n`);
  world.env.C_TOKEN = 'of-the-client';
  const { root } = await world.startRunner('one', { A_TOKEN: 'of-the-Runner-1', B_TOKEN: GITHUB });
  writeFile(join(root, 'user/.npmrc'), '_authToken=of-the-Runner-2\n');
  const firstLines = (name) => world.resultsOf(name).map((text) => plain(text).split('\n')[0].trim());

  const { notes } = await world.finish('<<coder>>', { allow: ['Env(A_TOKEN)', 'Env(C_TOKEN)'] });
  expect(firstLines('coder')).toEqual(['#,,', '# _authToken=#', 'X_SECRET=#']);
  expect(notes.join()).toContain("--allow 'Env(B_TOKEN)'");
  await world.finish('<<reader>>', { type: 'explore' });
  expect(firstLines('reader')).toEqual([expect.stringContaining('cannot open'), '0', 'No matches.']);
});
