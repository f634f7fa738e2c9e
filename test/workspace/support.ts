// A connected world in which an agent runs the command in its prompt.
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, report } from '../support/model-server.ts';

/** An agent whose latest prompt is `$ COMMAND` runs that, and answers with what it printed. */
export function shell({ messages, results }) {
  const place = messages.findLastIndex(({ role, content }) => role === 'user' && /^\$ /m.test(content));
  if (messages.slice(place).some(({ role }) => role === 'tool')) return report(results.at(-1));
  return call('Bash', { command: /^\$ (.*)/m.exec(messages[place].content)[1] });
}

/** The mode and the content of every path in a folder, without the folder's own `.git`. */
export function contentsOf(folder) {
  function describe(path) {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `-> ${readlinkSync(path)}`;
    const hash = stats.isFile() ? createHash('sha1').update(readFileSync(path)).digest('hex') : '';
    return `${stats.mode.toString(8)} ${hash}`;
  }
  const paths = readdirSync(folder, { recursive: true }).filter((path) => !/^\.git(\/|$)/.test(path));
  return Object.fromEntries(paths.map((path) => [path, describe(join(folder, path))]));
}

/** A person's ways to work in a connected world's checkout, and with what agents have changed. */
export function withChanges(world) {
  const caller = { cwd: world.cwd, env: world.env };
  const ask = (method) => (id, more) => world.request(method, { id, caller, ...more });
  return {
    ...world,
    sh: (script, cwd = world.cwd) => execaSync('sh', ['-ec', script], { cwd, env: world.env, extendEnv: false }).stdout,
    modeOf: (file) => (lstatSync(world.path(file)).mode & 0o777).toString(8),
    merge: ask('merge'),
    undo: ask('undo'),
    redo: ask('redo'),
    /** The lines that its patches add and remove. */
    async diff(id, selection) {
      const { patches } = await ask('diff')(id, selection);
      return patches.flatMap(({ path }) => readFileSync(path, 'utf8').match(/^[+-](?![+-]{2} ).*/gm) ?? []);
    },
  };
}

/** An agent with a name in `plays` makes those calls, one a step. A function there is given the request. */
export async function createTreeWorld(options) {
  const plays = {};
  const world = await createConnectedWorld((request) => {
    if (!plays[request.name]) return shell(request);
    const step = plays[request.name][request.step];
    const next = typeof step === 'function' ? step(request) : step;
    return Array.isArray(next) ? calls(next) : (next ?? report('Done'));
  }, options);
  return {
    ...withChanges(world),
    plays,
    /** Runs a command in a worktree, and gives the agent's record. */
    apart: (command) => world.finish(`$ ${command}`, { worktree: true }),
    /** Gives the swarm's id, and its members' records in order. */
    async swarm(...items) {
      const options = { mode: 'yolo', worktree: true };
      const caller = { cwd: world.cwd, env: world.env };
      const { id } = await world.request('swarm', { caller, template: '{{item}}', items, options });
      await world.request('wait', { id });
      const records = await world.records();
      return [id, ...items.map((item) => records.find((record) => record.swarmId === id && record.item === item))];
    },
  };
}

/** Gives the checkout a submodule `lib`, which ignores `*.o`. Its own submodule, `deep`, has an uncommitted change. */
export function addSubmodules({ sh }) {
  const submodule = 'git -c protocol.file.allow=always submodule -q';
  sh(`
    git init -q ../core; (cd ../core; echo core > core; git add .; git commit -qm Core)
    git init -q ../lib; (cd ../lib; echo '*.o' > .gitignore; ${submodule} add ../core deep; git add .; git commit -qm Lib)
    ${submodule} add ../lib lib; ${submodule} update --init --recursive; git commit -qm Submodules
    echo mine >> lib/deep/core`);
}
