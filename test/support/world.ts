// One test's surroundings: a scratch home, a git repository, a model server and the built command.
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa, execaSync } from 'execa';
import { onTestFinished, vi } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';
import { serveModel } from './model-server.ts';
import { isAlive, killAll, pidsWithVariable, uniqueSleep } from './processes.ts';
import { scratchFolder, writeFile } from './scratch.ts';

export const API_KEY = 'sk-test-not-a-real-key-5511';

export const BIN = packagePath('dist/agentd.cjs');

/** Resolves to the first truthy value of `condition`. A file that it reads may not be there yet. */
export function until(condition) {
  const attempt = async () => condition();
  const unlessMissing = (error) => (error?.code === 'ENOENT' ? false : Promise.reject(error));
  return vi.waitUntil(() => attempt().catch(unlessMissing), { timeout: 30_000, interval: 20 });
}

/** An `Agent` call whose child the script knows as `name`. */
export const delegate = (name, more = {}) => ['Agent', { description: `be ${name}`, prompt: `<<${name}>>`, ...more }];

/** A script for a parent that makes these calls in one reply, then answers with their results. */
export const relay = (request, ...calls) => (request.step === 0 ? { calls } : request.results.join('\n'));

export async function createWorld(script, serverOptions) {
  const root = scratchFolder();
  const cwd = join(root, 'repo');
  const env = { PATH: process.env.PATH, HOME: join(root, 'user'), LANG: 'C.UTF-8', AGENTD_HOME: join(root, 'home') };
  const model = script && (await serveModel(script, serverOptions));
  if (model) Object.assign(env, { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: API_KEY, AGENTD_MODEL: 'scripted' });

  const world = {
    root,
    cwd,
    env,
    model,
    sleep: uniqueSleep(),
    path: (file) => resolve(cwd, file),
    write: (file, content) => writeFile(world.path(file), content),
    read: (file, encoding = 'utf8') => readFileSync(world.path(file), encoding),
    exists: (file) => existsSync(world.path(file)),
    git: (...args) => execaSync('git', args, { cwd, env, extendEnv: false }).stdout,

    configure(toml) {
      mkdirSync(env.AGENTD_HOME, { recursive: true, mode: 0o700 });
      writeFile(join(env.AGENTD_HOME, 'config.toml'), toml);
    },

    /** The command with execa's options, such as `input`. It never rejects: look at `exitCode`. */
    cliWith: (options, ...args) =>
      execa(process.execPath, [BIN, ...args], { cwd, env, extendEnv: false, reject: false, ...options }),
    cli: (...args) => world.cliWith({ stdin: 'ignore' }, ...args),

    async json(...args) {
      const { stdout, stderr, exitCode } = await world.cli(...args, '--json');
      if (!stdout || stdout.startsWith('{"error":'))
        throw new Error(`agentd ${args[0]} printed nothing of use and exited with ${exitCode}: ${stderr}`);
      return JSON.parse(stdout);
    },

    /** Runs an agent to its end, with every permission, and gives its record. */
    run: (...args) => world.json('run', '--mode', 'yolo', ...args),

    /** Starts an agent with every permission, and gives its id. */
    async detach(...args) {
      const { stdout, stderr, exitCode } = await world.cli('run', '--detach', '--mode', 'yolo', ...args);
      if (exitCode !== 0) throw new Error(stderr);
      return stdout;
    },

    /** Waits for a record that matches. */
    agent: (matches) => until(async () => (await world.json('ps', '-a')).find(matches)),

    events: async (id) => (await world.cli('logs', id, '--json')).stdout.split('\n').map((line) => JSON.parse(line)),

    /** Live processes that were started with this home. */
    residents: () => pidsWithVariable(`AGENTD_HOME=${env.AGENTD_HOME}`),

    async crashDaemon() {
      const { pid } = await world.json('status');
      process.kill(pid, 'SIGKILL');
      await until(() => !isAlive(pid));
    },
  };

  writeFile(join(env.HOME, '.gitconfig'), '[user]\nname = Test\nemail = test@example.invalid\n');
  world.write('notes.txt', 'one\nthe password is walnut\nthree\n');
  world.git('init', '--quiet', '--initial-branch=main');
  world.git('add', '--all');
  world.git('commit', '--quiet', '--message=Add the notes');

  onTestFinished(async () => {
    if (world.residents().length) await world.cliWith({ timeout: 15_000, cwd: root }, 'stop');
    killAll([...world.residents(), ...world.sleep.pids()]);
  });
  return world;
}
