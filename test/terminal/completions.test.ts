import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { HANG } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { BIN } from '../support/world.ts';
import { openPane } from './pane.ts';

const SHELLS = [
  [['bash', '--norc'], 'PS1="> "; eval "$(agentd completions bash)"'],
  [['zsh', '-f'], 'PS1="> "; autoload -U compinit; compinit -u -D; eval "$(agentd completions zsh)"'],
  [
    ['fish', '--no-config'],
    'function fish_prompt; echo "> "; end; set fish_autosuggestion_enabled 0; agentd completions fish | source',
  ],
] as const;

test.each(SHELLS)('Tab completes in %j', async (command, setUp) => {
  const config = '[models."qwen:7b"]\n[models."odd $(touch ran)"]\n';
  const world = await createConnectedWorld(() => HANG, { config });
  const bin = join(world.root, 'bin');
  // Every Tab here has something to offer. An empty answer came too late, so it is asked for again.
  const answer = `said=$("${process.execPath}" "${BIN}" "$@")`;
  writeFile(
    join(bin, 'agentd'),
    `#!/bin/sh\nwhile ${answer}; [ "$said" = words ]; do :; done\nprintf '%s\\n' "$said"\n`,
  );
  chmodSync(join(bin, 'agentd'), 0o755);
  world.write('nested/file.txt', '');
  const first = await world.start('$(touch ran) `touch ran` %F{red} \x1b]2;taken\x07first');
  const pane = openPane(command, {
    cwd: world.cwd,
    env: { ...world.env, PATH: `${bin}:${world.env.PATH}` },
    columns: 120,
  });
  pane.type(`${setUp}; echo rea''dy\n`);
  await pane.waitFor('ready');

  async function completes(typed, expected) {
    pane.press('C-u', 'C-l');
    pane.type(`agentd ${typed}\t`);
    await pane.waitFor(`> agentd ${expected}`);
  }
  await completes('unp', 'unpause');
  await completes('kill ', `kill ${first.id}`);
  await completes('run --isolation=t', 'run --isolation=thread');
  await completes('run "two words" --type exp', 'run "two words" --type explore');
  await completes('run --model qwen:', 'run --model qwen:7b');
  await completes('run --model o', 'run --model odd\\ \\$\\(touch\\ ran\\)');
  await completes('swarm --items no', 'swarm --items notes.txt');
  await completes('run --cwd=n', 'run --cwd=nested/');

  await world.start('second');
  await completes('kill a', 'kill a');
  pane.press('Tab', 'Tab');
  expect(await pane.waitFor(/^(?=[^]*second)(?=[^]*first)/)).toContain('$(touch ran) `touch ran` %F{red} first');
  expect(world.exists('ran')).toBe(false);
  expect(pane.variable('pane_title')).not.toBe('taken');
});
