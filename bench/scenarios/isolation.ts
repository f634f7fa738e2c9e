// What agents cost while they live, what one can do to another, and how fast they go.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { ISOLATIONS } from '../../shared/domain/record.ts';
import { processIdentity } from '../../shared/node/processes/table.ts';
import { withDaemon } from '../products/agentd.ts';
import {
  cpuSeconds,
  descendants,
  median,
  peakOf,
  percentile,
  pss,
  repeat,
  rss,
  sum,
  timed,
  until,
} from '../support/meters.ts';
import { ANSWER, type Call, type Request, type Script } from '../support/model.ts';
import { own, type Row } from '../support/report.ts';
import { FILES, onStage } from '../support/stage.ts';
import { check, gapsIn, type Scenario } from './compare.ts';
import { MEMBERS } from './fan-out.ts';

const WIDE = '[limits]\nmax_agents = 128';
const KILLS = 100;
const GIGABYTE = 1_000_000_000;
const TEMPLATE = '<<{{item}}>>';

/** The pid that an agent's command printed. */
const strayOf = (request: Request | undefined): number => Number(/"(\d+)\\n/.exec(request?.last ?? '')?.[1]);

const readThenStream: Script = ({ step }) => (step === 0 ? [['Read', { path: '0.txt' }]] : { tokensPerSecond: 1 });

/** All that 32 more agents add, in the daemon too, shared out among them. */
export const memory: Scenario = async () => {
  const items = MEMBERS.slice(0, 64);
  const [agentd, threads] = await repeat(2, (round) =>
    onStage(readThenStream, (stage) =>
      withDaemon(stage, WIDE, async ({ pid, client, caller }) => {
        const [half, all] = await repeat(2, async (part) => {
          const options = { isolation: ISOLATIONS[round] };
          await client.request('swarm', {
            caller,
            options,
            template: TEMPLATE,
            items: items.slice(part * 32, (part + 1) * 32),
          });
          await until(() => stage.model.requests.length === (part + 1) * 64);
          await sleep(1000);
          return sum([pid, ...descendants(pid)].map(pss));
        });
        return ((all ?? NaN) - (half ?? NaN)) / 32;
      }),
    ),
  );
  return [{ measure: 'Memory of each further live agent, PSS', unit: 'MiB', values: { agentd, threads }, atMost: 12 }];
};

/** Timed on an open connection, so the client's own start is left out. Each victim is replaced, so 128 always stream. */
export const kill: Scenario = () =>
  onStage(
    ({ step }) => (step === 0 ? [['Bash', { command: 'setsid sleep 600 & echo $!' }]] : { tokensPerSecond: 50 }),
    (stage) =>
      withDaemon(stage, WIDE, async ({ client, caller }) => {
        const streaming = () =>
          stage.model.requests.filter(({ step, closedAt }) => step === 1 && Number.isNaN(closedAt));
        const items = [...MEMBERS, ...MEMBERS.slice(0, KILLS).map((name) => `next-${name}`)];
        const swarm = await client.request('swarm', { caller, options: { mode: 'yolo' }, template: TEMPLATE, items });
        const times = await repeat(KILLS, async (round) => {
          await until(() => streaming().length === MEMBERS.length);
          const victim = (await client.request('list', {})).records.find(({ index }) => index === round);
          const request = streaming().find(({ name }) => name === victim?.item);
          const pids = [victim?.pid ?? 0, strayOf(request)];
          check(pids.every(processIdentity), 'agentd', 'have a worker and a stray process to kill');
          return timed(async () => {
            await client.request('kill', { ids: [victim?.id ?? ''] });
            check(!pids.some(processIdentity), 'agentd', 'end every process');
            await until(() => !Number.isNaN(request?.closedAt));
          });
        });
        await until(() => streaming().length === MEMBERS.length);
        const { records } = await client.request('list', {});
        const pids = [...records.flatMap((record) => record.pid ?? []), ...streaming().map(strayOf)];
        check(pids.length === MEMBERS.length * 2 && pids.every(processIdentity), 'agentd', 'have 128 of each to kill');
        const whole = await timed(async () => {
          await client.request('kill', { ids: [swarm.id] });
          check(!pids.some(processIdentity), 'agentd', 'end every process');
          await until(() => streaming().length === 0);
        });
        return [
          own('`kill` of one among 128 that stream, median', median(times), 'ms'),
          own('The same, 99th percentile of 100', percentile(times, 0.99), 'ms', 250),
          own('`kill` of all 128 at once', whole, 'ms'),
        ];
      }),
  );

/** Each hog's call, and what its result has to show. */
const HOGS: Record<string, [Call, string]> = {
  'prints 1 GB': [['Bash', { command: `yes 'a line of output' | head -c ${GIGABYTE}` }], `Output of ${GIGABYTE} bytes`],
  'reads a 1 GB line': [['Read', { path: '../line.txt', line_offset: 2 }], '2\\tend'],
};

export const neighbour: Scenario = async () => {
  const rows: Row[] = [];
  for (const [doing, [call, proof]] of Object.entries(HOGS)) {
    let steps = FILES;
    let isProved = false;
    const script: Script = ({ name, step, last }) => {
      if (name !== 'hog') return step < steps ? [['Read', { path: `${step % FILES}.txt` }]] : ANSWER;
      if (step === 0) return [call];
      [steps, isProved] = [0, last.includes(proof)];
      return ANSWER;
    };
    await onStage(script, (stage) =>
      withDaemon(stage, '[limits]\nmax_steps = 100000', async ({ pid, client, caller }) => {
        const line = `{ head -c ${GIGABYTE} /dev/zero | tr '\\0' x; printf '\\nend\\n'; } > ../line.txt; sync ../line.txt`;
        if (call[0] === 'Read') execFileSync('sh', ['-c', line], { cwd: stage.cwd });
        async function finish(name: string): Promise<number[]> {
          const { id } = await client.request('run', { caller, prompt: `<<${name}>>`, options: { mode: 'yolo' } });
          await client.request('wait', { id });
          return gapsIn(stage.model.from(name));
        }
        await finish('warm-up');
        const alone = await finish('alone');
        const before = rss(pid);
        // The sibling steps from the hog's start to its result.
        steps = Infinity;
        const beside = until(() => stage.model.from('hog').length).then(() => finish('beside'));
        const peak = await peakOf(() => rss(pid), Promise.all([finish('hog'), beside]));
        check(isProved, 'agentd', 'get through the gigabyte');
        rows.push(
          own(`The mean step while a sibling ${doing}`, mean(await beside) / mean(alone), '×', 2),
          own('The same: the slowest step', Math.max(...(await beside)), 'ms'),
          own("The same: the daemon's growth", peak - before, 'MiB', 50),
        );
      }),
    );
  }
  return rows;
};

const mean = (values: number[]): number => sum(values) / values.length;

export const idle: Scenario = () =>
  onStage(
    () => ANSWER,
    (stage) =>
      withDaemon(stage, '', async ({ pid, client, caller }) => {
        const { id } = await client.request('swarm', { caller, template: TEMPLATE, items: MEMBERS });
        await client.request('wait', { id });
        // Only the janitor's shell stays.
        await until(() => descendants(pid).length <= 1);
        // V8 gives memory back once it notices the quiet, which is work that does not recur.
        const [first = NaN, later = NaN] = await repeat(2, async () => {
          const before = cpuSeconds(pid, 'own');
          await sleep(30_000);
          return (cpuSeconds(pid, 'own') - before) * 1000;
        });
        return [
          own('An idle daemon, after 128 agents: CPU in its first 30 s', first, 'ms'),
          own('The same: CPU in the next 30 s', later, 'ms', 30),
          own('The same: resident memory', rss(pid), 'MiB', 80),
        ];
      }),
  );
