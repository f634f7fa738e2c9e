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
import { ANSWER, type Call, type Script } from '../support/model.ts';
import { own, type Row } from '../support/report.ts';
import { FILES, onStage } from '../support/stage.ts';
import { check, gapsIn, type Scenario } from './compare.ts';
import { MEMBERS } from './fan-out.ts';

const WIDE = '[limits]\nmax_agents = 128';
const KILLS = 100;
const GIGABYTE = 1_000_000_000;
const TEMPLATE = '<<{{item}}>>';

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
  return [{ measure: 'Memory of a live agent, PSS', unit: 'MiB', values: { agentd, threads }, atMost: 12 }];
};

/** Timed on an open connection, so the client's own start is left out. Each victim is replaced, so 128 always stream. */
export const kill: Scenario = () =>
  onStage(
    ({ step }) => (step === 0 ? [['Bash', { command: 'setsid sleep 600 & echo $!' }]] : { tokensPerSecond: 50 }),
    (stage) =>
      withDaemon(stage, WIDE, async ({ pid, client, caller }) => {
        const streaming = () =>
          stage.model.requests.filter(({ step, closedAt }) => step === 1 && Number.isNaN(closedAt));
        const items = [...MEMBERS, ...MEMBERS.slice(0, KILLS).map((name) => `next-${name}`)];
        const swarm = await client.request('swarm', { caller, options: { mode: 'yolo' }, template: TEMPLATE, items });
        const times = await repeat(KILLS, async (round) => {
          await until(() => streaming().length === MEMBERS.length);
          const victim = (await client.request('list', {})).records.find(({ index }) => index === round);
          const request = streaming().find(({ name }) => name === victim?.item);
          const pids = [victim?.pid ?? 0, Number(/"(\d+)\\n/.exec(request?.last ?? '')?.[1])];
          check(pids.every(processIdentity), 'agentd', 'have a worker and a stray process to kill');
          return timed(async () => {
            await client.request('kill', { ids: [victim?.id ?? ''] });
            check(!pids.some(processIdentity), 'agentd', 'end every process');
            await until(() => !Number.isNaN(request?.closedAt));
          });
        });
        await until(() => streaming().length === MEMBERS.length);
        const workers = descendants(pid).length;
        const whole = await timed(() => client.request('kill', { ids: [swarm.id] }));
        check(descendants(pid).length < workers - MEMBERS.length + 3, 'agentd', 'end every worker');
        return [
          own('`kill` of one among 128 that stream, median', median(times), 'ms'),
          own('The same, 99th percentile of 100', percentile(times, 0.99), 'ms', 250),
          own('`kill` of all 128 at once', whole, 'ms'),
        ];
      }),
  );

const HOGS: Record<string, Call> = {
  'prints 1 GB': ['Bash', { command: `yes 'a line of output' | head -c ${GIGABYTE}` }],
  'reads a 1 GB line': ['Read', { path: '../line.txt', line_offset: 2 }],
};

export const neighbour: Scenario = async () => {
  const rows: Row[] = [];
  for (const [doing, hog] of Object.entries(HOGS)) {
    // The hog repeats its call for as long as its sibling runs, each time a little differently.
    const script: Script = ({ name, step }) => {
      if (name === 'hog') return [[hog[0], { ...hog[1], timeout: 300 + step, n_lines: 1 + step }]];
      return step < FILES * 2 ? [['Read', { path: `${step % FILES}.txt` }]] : ANSWER;
    };
    await onStage(script, (stage) =>
      withDaemon(stage, '', async ({ pid, client, caller }) => {
        execFileSync(
          'sh',
          ['-c', `{ head -c ${GIGABYTE} /dev/zero | tr '\\0' x; printf '\\nend\\n'; } > ../line.txt; sync ../line.txt`],
          { cwd: stage.cwd },
        );
        const start = (name: string) =>
          client.request('run', { caller, prompt: `<<${name}>>`, options: { mode: 'yolo' } });
        async function stepOf(name: string): Promise<number> {
          await client.request('wait', { id: (await start(name)).id });
          return median(gapsIn(stage.model.from(name)));
        }
        await stepOf('warm-up');
        const alone = await stepOf('alone');
        const before = rss(pid);
        const { id } = await start('hog');
        await until(() => stage.model.from('hog').length);
        const beside = stepOf('beside');
        const peak = await peakOf(
          () => rss(pid),
          Promise.all([beside, until(() => stage.model.from('hog').length > 1)]),
        );
        check((await client.request('show', { id })).endedAt === null, 'agentd', 'keep the hog running');
        rows.push(
          own(`A step while a sibling ${doing}`, (await beside) / alone, '×', 2),
          own("The same: the daemon's growth", peak - before, 'MiB', 50),
        );
      }),
    );
  }
  return rows;
};

export const idle: Scenario = () =>
  onStage(
    () => ANSWER,
    (stage) =>
      withDaemon(stage, '', async ({ pid, cli }) => {
        await cli('run', 'one task');
        // Only the janitor's shell stays.
        await until(() => descendants(pid).length <= 1);
        const before = cpuSeconds(pid, 'own');
        await sleep(30_000);
        return [
          own('An idle daemon: CPU in 30 s', (cpuSeconds(pid, 'own') - before) * 1000, 'ms', 30),
          own('An idle daemon: resident memory', rss(pid), 'MiB', 80),
        ];
      }),
  );
