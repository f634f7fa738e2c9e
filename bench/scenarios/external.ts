// What supervision adds to another product's agent: the same program does the same job, directly and through agentd.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { execa } from 'execa';
import { PRESETS } from '../../daemon/config/external/presets.ts';
import { hasOnlyLoopback, type Script, serveMock } from '../external/mock.ts';
import { isInstalled, PATH } from '../external/packages.ts';
import { type Program, PROGRAMS } from '../external/programs.ts';
import { commandOn, withDaemon } from '../products/agentd.ts';
import { median, repeat, timed, upTo } from '../support/meters.ts';
import { own, type Row } from '../support/report.ts';
import { onStage, type Stage } from '../support/stage.ts';
import { check, type Scenario } from './compare.ts';

const ROUNDS = 7;
const COMMANDS = 5;
/** Real models are slower, which makes agentd's share smaller. */
const REPLY_MS = 1000;
const TARGET_PERCENT = 10;
/** It is not 127.0.0.1, so that requests go through agentd's proxy, as those to a provider do. */
const ADDRESS = '10.77.0.1';

export const external: Scenario = async () => {
  if (!isInstalled() || !hasOnlyLoopback()) {
    console.error(
      'External agents are not measured. Install them with `npm run install:agents`, and name this scenario.',
    );
    return [];
  }
  await execa('ip', ['address', 'replace', `${ADDRESS}/32`, 'dev', 'lo']);
  const rows: Row[] = [];
  for (const program of PROGRAMS) {
    for (const replyMs of [REPLY_MS, 0]) {
      const { direct, supervised } = await compareOn(program, replyMs);
      const job = `${program.name}, ${replyMs ? `${replyMs} ms a reply` : 'instant replies'}`;
      rows.push(
        own(`${job}: run directly`, direct / 1000, 's'),
        own('The same through agentd', supervised / 1000, 's'),
        own('The same: added', (supervised / direct - 1) * 100, '%', replyMs ? TARGET_PERCENT : undefined),
      );
    }
  }
  return rows;
};

async function compareOn(program: Program, replyMs: number) {
  const script: Script = async ({ name, step }) => {
    await sleep(replyMs);
    return step < COMMANDS ? program.shell(`echo ${name} > ${step}.txt`) : 'Done.';
  };
  const mock = await serveMock(script, ADDRESS);
  const env = { PATH, ...program.env(mock.url) };
  const config = `[external.${program.name}]\nhosts = ["${mock.url}"]`;
  const measure = async (stage: Stage) => {
    stage.write(program.settingsFile, program.settings(mock.url));
    for (const [file, content] of Object.entries(program.installed ?? {})) stage.write(file, content);
    async function time(name: string, run: (prompt: string) => Promise<unknown>) {
      const ms = await timed(() => run(`<<${name}>>`));
      const hasRun = (step: number) => readFileSync(join(stage.cwd, `${step}.txt`), 'utf8') === `${name}\n`;
      check(upTo(COMMANDS).every(hasRun), name, `run the commands of ${program.name}`);
      return ms;
    }
    const rounds = await repeat(ROUNDS + 1, async (round) => ({
      direct: await time(`direct-${round}`, (prompt) => runDirectly(stage, program, env, prompt)),
      supervised: await time(`agentd-${round}`, (prompt) =>
        commandOn(stage, env)('run', '--type', program.name, prompt),
      ),
    }));
    // The first round warms the daemon, and the state in the user's home, which only the direct runs use.
    const of = (way: 'direct' | 'supervised') => median(rounds.slice(1).map((round) => round[way]));
    return { direct: of('direct'), supervised: of('supervised') };
  };
  return onStage(
    () => '',
    (stage) => withDaemon(stage, config, () => measure(stage)),
  ).finally(() => mock.close());
}

/** The least that a client can do, with the preset's own arguments, switches and options. It allows every request. */
async function runDirectly({ cwd, home }: Stage, { name }: Program, env: Record<string, string>, text: string) {
  const { command = '', args = [], env: variables = {}, options = {} } = PRESETS.get(name) ?? {};
  const switches = Object.fromEntries(Object.entries(variables).filter(([, value]) => !value.startsWith('$')));
  const child = execa(command, args, {
    cwd,
    env: { ...switches, ...env, HOME: home },
    extendEnv: false,
    detached: true,
    stderr: 'ignore',
    buffer: false,
    reject: false,
  });
  try {
    const { agent } = client()
      .onNotification('session/update', () => {})
      .onRequest('session/request_permission', ({ params }) => {
        const optionId = params.options.find(({ kind }) => kind === 'allow_once')?.optionId ?? '';
        return { outcome: { outcome: 'selected', optionId } };
      })
      .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>));
    const { agentCapabilities } = await agent.request('initialize', { protocolVersion: 1 });
    const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] });
    for (const [configId, value] of Object.entries(options))
      await agent.request('session/set_config_option', { sessionId, configId, value });
    await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
    if (agentCapabilities?.sessionCapabilities?.close) await agent.request('session/close', { sessionId });
  } finally {
    if (child.pid && child.exitCode === null) process.kill(-child.pid, 'SIGKILL');
    await child;
  }
}
