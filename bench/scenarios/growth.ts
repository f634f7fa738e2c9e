// Costs at ten times the usual size.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { IdIndex } from '../../daemon/journal/id-index.ts';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { commandOn, type Daemon, homeIn, withDaemon } from '../products/agentd.ts';
import {
  descendants,
  descriptors,
  median,
  peakRss,
  processesWith,
  repeat,
  rss,
  timed,
  until,
  upTo,
} from '../support/meters.ts';
import { ANSWER, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { FILES, onStage, type Stage } from '../support/stage.ts';
import { check, gapsIn, type Scenario } from './compare.ts';

const BIG_WINDOW = '[models.scripted]\ncontext_window = 2000000\n[limits]\nmax_steps = 3000';

export const long: Scenario = () => {
  const script: Script = ({ step }) => (step < 2000 ? [['Read', { path: `${step % FILES}.txt` }]] : ANSWER);
  return onStage(script, async (stage) => {
    await withDaemon(stage, BIG_WINDOW, ({ cli }) => cli('run', '--quiet', '<<root>>'));
    const { requests } = stage.model;
    check(requests.length === 2001, 'agentd', 'take 2,000 steps');
    const around = (step: number) => median(gapsIn(requests.slice(step - 40, step + 1)));
    const tokens = (step: number) => Math.round((requests[step]?.bytes ?? NaN) / 4000);
    const full = requests.findIndex(({ bytes }) => bytes >= 800_000);
    return [
      own(`Step 200, with ${tokens(200)},000 tokens of context`, around(200), 'ms'),
      own(`Step ${full}, with 200,000 tokens`, around(full), 'ms'),
      own(`Step 2,000, with ${tokens(2000)},000 tokens`, around(2000), 'ms'),
    ];
  });
};

export const crowded: Scenario = () =>
  onStage(
    () => ANSWER,
    async (stage) => {
      const cli = commandOn(stage);
      async function timeCommands() {
        const rounds = await repeat(7, async () => [
          await timed(() => cli('start')),
          await timed(() => cli('ps')),
          await timed(() => cli('stop')),
        ]);
        const [start = NaN, ps = NaN] = [0, 1].map((place) => median(rounds.map((times) => times[place] ?? NaN)));
        return { start, ps };
      }
      try {
        const empty = await timeCommands();
        const original: AgentRecord = JSON.parse((await cli('run', '--json', 'one task')).stdout);
        await cli('stop');
        const rows = [];
        for (const [count, more] of [
          [10_000, 9999],
          [50_000, 40_000],
        ] as const) {
          copyAgent(stage, original, more);
          const { start, ps } = await timeCommands();
          const all = await timed(async () =>
            check((await cli('ps', '-aq')).stdout.split('\n').length === count, 'agentd', 'list them all'),
          );
          await cli('stop');
          const among = `with ${count.toLocaleString('en')} ended agents`;
          rows.push(
            own(`\`start\` ${among}, against none`, start / empty.start, '×', 2),
            own(`\`ps\` ${among}, against none`, ps / empty.ps, '×', 2),
            own(`\`ps -aq\` ${among}`, all / 1000, 's'),
          );
        }
        return rows;
      } finally {
        await cli('stop');
      }
    },
  );

function copyAgent({ home }: Stage, original: AgentRecord, copies: number): void {
  const files = readdirSync(original.dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .map((path) => ({ path, text: readFileSync(path, 'utf8') }));
  const index = new IdIndex(homeIn(home));
  for (let made = 0; made < copies; made++) {
    const { id, dir } = index.claim('agent', null);
    for (const { path, text } of files) {
      const copy = path.replace(original.dir, dir);
      mkdirSync(dirname(copy), { recursive: true });
      writeFileSync(copy, text.replaceAll(original.id, id));
    }
    index.unmarkRunning(id);
  }
}

/** The time for each item. The command fails unless every member completes. */
async function swarmOf(stage: Stage, { cli }: Daemon, count: number, round = 0): Promise<number> {
  stage.write(
    'items.txt',
    upTo(count)
      .map((index) => `${round}-${index}`)
      .join('\n'),
  );
  return (
    (await timed(() =>
      cli('swarm', '--quiet', '--template', '<<{{item}}>>', '--items', join(stage.home, 'items.txt')),
    )) / count
  );
}

export const many: Scenario = async () => {
  const measure = (count: number) =>
    onStage(
      () => ANSWER,
      (stage) =>
        withDaemon(stage, '', async (daemon) => ({
          each: await swarmOf(stage, daemon, count),
          peak: peakRss(daemon.pid),
        })),
    );
  const [few, all] = [await measure(1000), await measure(10_000)];
  return [
    own('A swarm of 1,000: time for each item', few.each, 'ms'),
    own('A swarm of 10,000: time for each item', all.each, 'ms', few.each),
    own("A swarm of 1,000: the daemon's peak memory", few.peak, 'MiB'),
    own("A swarm of 10,000: the daemon's peak memory", all.peak, 'MiB', few.peak * 1.5),
  ];
};

/** Ten swarms of 1,000 in a row, each member reading a file, and every tenth running a command. */
export const leaks: Scenario = () => {
  const script: Script = ({ name, step }) =>
    step > 0 ? ANSWER : [name.endsWith('0') ? ['Bash', { command: 'echo ok' }] : ['Read', { path: '0.txt' }]];
  return onStage(script, (stage) =>
    withDaemon(stage, '[permissions]\nmode = "yolo"', async (daemon) => {
      const { pid } = daemon;
      const readings = await repeat(10, async (round) => {
        await swarmOf(stage, daemon, 1000, round);
        if (round !== 1 && round !== 9) return [];
        await until(() => descendants(pid).length <= 1);
        return [
          { memory: rss(pid), descriptors: descriptors(pid), processes: processesWith(`HOME=${stage.home}`).length },
        ];
      });
      const [early, late] = readings.flat();
      const growth = (part: 'memory' | 'descriptors' | 'processes') => (late?.[part] ?? NaN) - (early?.[part] ?? NaN);
      return [
        own('At rest after 10,000 agents, against 2,000: more memory', growth('memory'), 'MiB', 10),
        own('The same: more descriptors', growth('descriptors'), '', 0),
        own('The same: more processes', growth('processes'), '', 0),
      ];
    }),
  );
};
