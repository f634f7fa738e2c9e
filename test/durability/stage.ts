// One daemon for a whole test file, spoken to over its socket. Each test brings its own model server and settings.
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { connect } from '../../shared/client/connect.ts';
import { serveModel } from '../support/model-server.ts';
import { isAlive, killAll, pidsWithVariable, uniqueSleep } from '../support/processes.ts';
import { scratchFolder } from '../support/scratch.ts';
import { BIN, until } from '../support/world.ts';

export const occurrences = (text, part) => text.split(part).length - 1;
export const agentIdIn = (text) => /\ba[0-9a-f]{8}\b/.exec(text)[0];
export const commandIdIn = (text) => /\bb[0-9a-f]{8}\b/.exec(text)[0];

/** How a child's result begins, wherever its parent reads it. */
export const resultFrame = (id) => `<agent_result agent_id="${id}"`;

export const readJsonLines = (path) =>
  readFileSync(path, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

/** A script from a list of replies for each name. A reply may be a function of the request; the last one repeats. */
export const steps = (lists) => (request) => {
  const list = lists[request.name];
  const reply = list[Math.min(request.step, list.length - 1)];
  return typeof reply === 'function' ? reply(request) : reply;
};

/** A reply that is held back until `open` is called. */
export function gate(reply) {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return Object.assign(() => opened.then(() => reply), { open });
}

/** `prepare(home)` runs before the first start. */
export function shareDaemon(prepare = () => {}) {
  const daemon = {
    cli: (...args) => execa(process.execPath, [BIN, ...args], { env: daemon.env, extendEnv: false, reject: false }),
    ask: (method, params = {}) => daemon.client.request(method, params),
    residents: () => pidsWithVariable(`AGENTD_HOME=${daemon.home}`),

    /** `limits` is a shell command, such as `ulimit`, that runs first. */
    async start(limits = ':') {
      const command = ['-c', `${limits}; exec "$@"`, 'sh', process.execPath, BIN, 'start'];
      await execa('/bin/sh', command, { env: daemon.env, extendEnv: false });
      daemon.client = await connect(daemon.env);
    },

    async kill() {
      const { pid } = daemon.client.daemon;
      killAll([pid]);
      await until(() => !isAlive(pid));
    },

    async stop() {
      await daemon.ask('stop');
      await until(() => daemon.residents().length === 0);
    },

    async events(id) {
      const events = [];
      for (let page = { cursor: 0, more: true }; page.more; events.push(...page.events)) {
        page = await daemon.ask('log', { id, cursor: page.cursor });
      }
      return events;
    },

    stage: (script, config) => stage(daemon, script, config),
  };

  beforeAll(async () => {
    daemon.home = realpathSync(mkdtempSync(join(tmpdir(), 'agentd-test-')));
    daemon.env = { PATH: process.env.PATH, HOME: daemon.home, AGENTD_HOME: daemon.home };
    prepare(daemon.home);
    await daemon.start();
  });
  afterAll(async () => {
    await daemon.stop().catch(() => killAll(daemon.residents()));
    rmSync(daemon.home, { recursive: true, force: true, maxRetries: 5 });
  });
  return daemon;
}

async function stage(daemon, script, config = '') {
  const { ask } = daemon;
  const cwd = scratchFolder();
  const model = await serveModel(script);
  const sleep = uniqueSleep();
  const caller = { cwd, env: { PATH: process.env.PATH, HOME: cwd, OPENAI_BASE_URL: model.url, AGENTD_MODEL: 'main' } };
  const configure = (toml) => writeFileSync(join(daemon.home, 'config.toml'), toml);
  configure(config);
  writeFileSync(join(cwd, 'notes.txt'), 'the password is walnut\n');
  onTestFinished(async () => {
    await ask('kill', { ids: 'all', force: true }).catch(() => {});
    killAll(sleep.pids());
  });

  const wait = ({ id }) => ask('wait', { id });
  const start = (prompt, options) => ask('run', { caller, prompt, options: { mode: 'yolo', ...options } });
  return {
    cwd,
    caller,
    model,
    sleep,
    configure,
    start,
    wait,
    run: (prompt, options) => start(prompt, options).then(wait),
    resume: ({ id }, prompt, options) => ask('resume', { caller, id, prompt, options }).then(wait),
    fork: ({ id }, prompt, options) => ask('fork', { caller, id, prompt, options }).then(wait),
    show: ({ id }) => ask('show', { id }),
    reaches: ({ id }, activity) => until(async () => (await ask('show', { id })).activity === activity),

    /** The records of its children, oldest first. */
    async children({ id }) {
      const tasks = (await daemon.events(id)).flatMap(({ task }) => (task?.kind === 'agent' ? task.id : []));
      return Promise.all([...new Set(tasks)].map((id) => ask('show', { id })));
    },
  };
}
