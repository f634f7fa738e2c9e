// A world with a running daemon and a client of it in this process, which costs far less than a command for each request.
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { connect } from '../../shared/client/connect.ts';
import { ENTRIES, packagePath } from '../../shared/node/package.ts';
import { createWorld, until } from './world.ts';

/** `alter` maps files of the package to functions that rewrite them, in a copy that the daemon then runs from. */
export async function createConnectedWorld(script, { config = '', alter } = {}) {
  const world = await createWorld(script);
  world.configure(config);
  const bin = alter
    ? join(alteredCopy(join(world.root, 'package'), alter), ENTRIES.cli[1])
    : packagePath(ENTRIES.cli[1]);
  await execa(process.execPath, [bin, 'start'], { env: world.env, extendEnv: false });
  const { request, close, daemon } = await connect(world.env);
  onTestFinished(close);

  const start = (prompt, options) =>
    request('run', { caller: { cwd: world.cwd, env: world.env }, prompt, options: { mode: 'yolo', ...options } });
  const records = async () => (await request('list', { all: true })).records;
  return {
    ...world,
    bin,
    daemon,
    request,
    start,
    records,
    /** Runs an agent to its end, and gives its record. */
    finish: async (prompt, options) => request('wait', { id: (await start(prompt, options)).id }),
    /** Waits for the child that `delegate(name)` started, in a state that matches. */
    child: (name, matches = () => true) =>
      until(async () => (await records()).find((record) => record.description === `be ${name}` && matches(record))),
    /** What the model was last shown as the results of that agent's calls. */
    resultsOf: (name) => world.model.from(name).at(-1).results,
  };
}

/** The `alter` that rewrites the daemon's code, whichever of its chunks holds it. */
export function inDaemon(rewrite) {
  const chunks = readdirSync(packagePath('dist')).filter((name) => /^daemon-.*\.cjs$/.test(name));
  return Object.fromEntries(chunks.map((name) => [`dist/${name}`, rewrite]));
}

function alteredCopy(folder, alter) {
  for (const part of [
    'package.json',
    'dist',
    'daemon',
    'shared/node/read-only.bash',
    'worker/script/dialect.js',
    'workflows',
  ])
    cpSync(packagePath(part), join(folder, part), { recursive: true });
  symlinkSync(packagePath('node_modules'), join(folder, 'node_modules'));
  for (const [file, rewrite] of Object.entries(alter)) {
    writeFileSync(join(folder, file), rewrite(readFileSync(join(folder, file), 'utf8')));
  }
  return folder;
}
