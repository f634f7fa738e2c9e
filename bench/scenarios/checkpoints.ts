// What checkpoints add to a step in a large repository: the same steps are timed with them and without.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkpointsPath } from '../../shared/node/home.ts';
import { type Daemon, homeIn, withDaemon } from '../products/agentd.ts';
import { median, repeat, rss, timed, upTo } from '../support/meters.ts';
import { ANSWER, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { FILES, onStage, type Stage } from '../support/stage.ts';
import { check, gapsIn, type Scenario } from './compare.ts';

const ALL_FILES = 20_000;
const FILES_IN_A_FOLDER = 20;
const ROUNDS = 7;
const STEPS = 8;
/** Longer than a checkpoint takes, and shorter than any model does. */
const THINKING_MS = 250;

const script: Script = async ({ name, step }) => {
  if (step === STEPS) return ANSWER;
  if (name.startsWith('thinking')) await sleep(THINKING_MS);
  if (name.startsWith('read')) return [['Read', { path: `${step}.txt` }]];
  return [['Bash', { command: name.startsWith('idle') ? `echo ${step}` : `echo ${name} >> ${step}.txt` }]];
};

export const checkpoints: Scenario = () =>
  onStage(script, async (stage) => {
    const git = (...args: string[]) =>
      execFileSync('git', ['-c', 'gc.auto=0', ...args], {
        cwd: stage.cwd,
        env: { PATH: process.env.PATH, HOME: stage.home },
      });
    for (const file of upTo(ALL_FILES - FILES)) {
      const folder = Math.floor(file / FILES_IN_A_FOLDER);
      stage.write(`../repo/${folder % 20}/${folder}/${file}.js`, `// File ${file} holds this line.\n`.repeat(60));
    }
    git('add', '--all');
    git('commit', '--quiet', '--message=more');

    return withDaemon(stage, '', async (daemon) => {
      await steps(stage, daemon, 'idle-off', false);
      const memoryBefore = rss(daemon.pid);
      const [cold = NaN] = await steps(stage, daemon, 'idle-cold', true);
      const stored = () => readdirSync(checkpointsPath(homeIn(stage.home), 'store.git'), { recursive: true }).length;
      const before = stored();
      await steps(stage, daemon, 'idle-again', true);
      const added = stored() - before;

      const statuses: number[] = [];
      async function costOf(kind: string) {
        const rounds = await repeat(ROUNDS, async (round) => {
          const [on, off] = [
            await steps(stage, daemon, `${kind}-on-${round}`, true),
            await steps(stage, daemon, `${kind}-off-${round}`, false),
          ];
          statuses.push(await timed(async () => git('status', '--porcelain')));
          return { first: (on[0] ?? NaN) - (off[0] ?? NaN), later: median(on.slice(1)) - median(off.slice(1)) };
        });
        return { first: median(rounds.map(({ first }) => first)), later: median(rounds.map(({ later }) => later)) };
      }
      const [read, thinking, instant] = [await costOf('read'), await costOf('thinking'), await costOf('instant')];
      const status = median(statuses);
      return [
        own('`git status` in 20,000 files', status, 'ms'),
        own('What checkpoints add to a `Read` step', read.later, 'ms', 1),
        own(`To a step with a command, if the model takes ${THINKING_MS} ms`, thinking.later, 'ms', 2 * status),
        own('The same, if it answers instantly', instant.later, 'ms', 2 * status),
        own("To a new agent's first command", instant.first, 'ms', 3 * status),
        own('The first command of all, with an empty store', cold, 'ms'),
        own('Objects that a second agent stores for an unchanged tree', added, '', 0),
        own("The daemon's growth in memory", rss(daemon.pid) - memoryBefore, 'MiB'),
      ];
    });
  });

/** The time from each reply to the next request. */
async function steps(stage: Stage, { client, caller }: Daemon, name: string, enabled: boolean): Promise<number[]> {
  stage.write('.agentd/config.toml', `[checkpoints]\nenabled = ${enabled}`);
  const { id } = await client.request('run', {
    caller,
    prompt: `<<${name}>>`,
    options: { mode: 'yolo', type: 'coder' },
  });
  const { status, changedFiles = [] } = await client.request('wait', { id });
  const changes = enabled && /^(?:thinking|instant)/.test(name) ? STEPS : 0;
  check(status === 'completed' && changedFiles.length === changes, 'agentd', `record what ${name} changed`);
  return gapsIn(stage.model.from(name));
}
