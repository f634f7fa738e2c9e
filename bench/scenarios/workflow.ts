// A workflow of 10,000 agent steps, and a resume that has only to replay them.
import { join } from 'node:path';
import type { AgentRecord } from '../../shared/domain/record.ts';
import { type Daemon, withDaemon } from '../products/agentd.ts';
import { cpuSeconds, peakRss, timed } from '../support/meters.ts';
import { ANSWER } from '../support/model.ts';
import { own } from '../support/report.ts';
import { onStage } from '../support/stage.ts';
import { check, type Scenario } from './compare.ts';

/** All of the first stage is asked for at once, and each prompt of the second is made of a result. */
const SCRIPT = `
const results = await pipeline(
  Array(args / 2).keys(),
  (item) => agent('<<find ' + item + '>>', { phase: 'Find' }),
  (found, item) => agent('<<check ' + item + '>> ' + found, { phase: 'Check' }),
);
return results.filter(Boolean).length * 2;`;

async function measure({ cli, pid }: Daemon, steps: number, ...command: string[]) {
  let record: AgentRecord | undefined;
  const ms = await timed(async () => (record = JSON.parse((await cli(...command, '--quiet', '--json')).stdout)));
  check(record?.data === steps, 'agentd', 'finish every step');
  return { id: record?.id ?? '', ms, cpuMs: cpuSeconds(pid, 'own') * 1000, peak: peakRss(pid) };
}

/** The resume has a new daemon, so it knows only what is on the disk. */
const runAndReplay = (steps: number) =>
  onStage(
    () => ANSWER,
    async (stage) => {
      stage.write('flow.js', SCRIPT);
      const command = ['workflow', 'run', join(stage.home, 'flow.js'), '--args', `${steps}`];
      const run = await withDaemon(stage, '', (daemon) => measure(daemon, steps, ...command));
      const replay = await withDaemon(stage, '', (daemon) => measure(daemon, steps, 'resume', run.id));
      check(stage.model.requests.length === steps, 'agentd', 'pay once for each step');
      return { ...run, each: run.ms / steps, cpuEach: run.cpuMs / steps, replay };
    },
  );

export const workflow: Scenario = async () => {
  const [few, all] = [await runAndReplay(1000), await runAndReplay(10_000)];
  return [
    own('A workflow of 1,000 agent steps: time for each', few.each, 'ms'),
    own('A workflow of 10,000: time for each', all.each, 'ms', few.each),
    own("A workflow of 1,000: the daemon's CPU for each", few.cpuEach, 'ms'),
    own("A workflow of 10,000: the daemon's CPU for each", all.cpuEach, 'ms'),
    own("A workflow of 1,000: the daemon's peak memory", few.peak, 'MiB'),
    own("A workflow of 10,000: the daemon's peak memory", all.peak, 'MiB', few.peak * 1.5),
    own('A resume that replays those 10,000: time', all.replay.ms / 1000, 's', all.ms / 10_000),
    own("The same: the daemon's peak memory", all.replay.peak, 'MiB'),
  ];
};
