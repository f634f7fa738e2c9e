// A checkout with dependencies, laid out as npm, pnpm and pip leave them.
import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';

export const SITE = 'env/lib/python3.12/site-packages';

/** What each way into the workspace's own package gives, and then what an installed one does. */
export const IMPORTS = `node -p "['near', '@scope/far', 'outer', 'dep'].map(require).join()"`;
export const CHANGE_CODE = `echo 'module.exports = "ours"' > packages/lib/index.js`;

/** Git is told to ignore none of it. There is enough in `node_modules` and `env` to be worth an overlay. */
export function install(world) {
  const link = (path, target) => {
    mkdirSync(dirname(world.path(path)), { recursive: true });
    symlinkSync(target, world.path(path));
  };
  const program = (path, text) => {
    world.write(path, text);
    chmodSync(world.path(path), 0o755);
  };
  world.write('packages/lib/index.js', 'module.exports = "original"');
  world.write('packages/app/index.js', 'module.exports = require("nested")');
  world.git('add', '--all');
  world.git('commit', '--quiet', '--message=Add the packages');

  world.write('node_modules/dep/index.js', 'module.exports = "installed"');
  for (const folder of ['node_modules/dep', SITE]) world.write(`${folder}/large.bin`, Buffer.alloc(2 ** 21));
  link('node_modules/near', '../packages/lib');
  link('node_modules/@scope/far', world.path('packages/lib'));
  link('../alias', world.cwd);
  world.write('node_modules/outer/index.js', 'module.exports = require("inner")');
  link('node_modules/outer/node_modules/inner', world.path('packages/lib'));
  world.write('../sibling/index.js', 'module.exports = "sibling"');
  link('node_modules/sibling', '../../sibling');
  link('packages/app/node_modules/nested', '../../../../alias/packages/lib');
  program('node_modules/.bin/tool', `#!/bin/sh\nexec node -p 'require("${world.path('packages/lib')}")'\n`);

  world.write('env/pyvenv.cfg', `home = /usr/bin\ncommand = python -m venv ${world.path('env')}\n`);
  program('env/bin/script', `#!/bin/sh\necho "${world.path('../alias/env')}"\n`);
  world.write(`${SITE}/__editable__.lib.pth`, `${world.path('packages')}\n${world.cwd}-other\n`);
}
