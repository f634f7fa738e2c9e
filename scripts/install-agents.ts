// Installs other products' agents for `npm run test:agents` and the benchmark. They are too large to be dependencies.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { FOLDER, isInstalled, PACKAGES, PATH } from '../bench/external/packages.ts';

const run = execaSync({ env: { PATH } });

const node = run('node', ['--version']).stdout;
if (node.localeCompare('v22.19', 'en', { numeric: true }) < 0) {
  console.error(`The agents need Node 22.19 or later, and the one on the PATH is ${node}. To give them their own:
  micromamba create -y -p ${join(FOLDER, 'node')} -c conda-forge nodejs=22`);
  process.exit(1);
}
if (!isInstalled()) {
  console.error(`Installing the agents in ${FOLDER}. They take 1.4 GB.`);
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, 'package.json'), JSON.stringify({ private: true, dependencies: PACKAGES }));
  run('npm', ['install', '--prefix', FOLDER, '--no-audit', '--no-fund'], { cwd: FOLDER, stdio: 'inherit' });
}
