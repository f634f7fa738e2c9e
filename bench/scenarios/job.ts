// A whole job, from the first command to the last commit, beside a shell script that runs the same git and test commands.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { trashPath } from '../../shared/node/home.ts';
import { homeIn, withDaemon } from '../products/agentd.ts';
import { median, repeat, timed, upTo } from '../support/meters.ts';
import { ANSWER, type Reply, type Script } from '../support/model.ts';
import { own, type Row } from '../support/report.ts';
import { commitAll, growTo, LARGE } from '../support/repository.ts';
import { FILES, onStage, type Stage } from '../support/stage.ts';
import { check, type Scenario } from './compare.ts';

const ITEMS = upTo(64).map((index) => `sum${index}`);
const ROUNDS = 3;
const TARGET = 1.25;

const script: Script = ({ name, step }) => {
  const path = `src/${name}.js`;
  const replies: Reply[] = [
    [['Read', { path }]],
    [['Edit', { path, old_string: 'a - b', new_string: 'a + b' }]],
    [['Bash', { command: `node --test test/${name}.js` }]],
  ];
  return replies[step] ?? ANSWER;
};

/** Until the worktrees are deleted, as the script's are, although a user does not wait for that. */
async function byAgentd(stage: Stage): Promise<void> {
  stage.write('items.txt', ITEMS.join('\n'));
  await withDaemon(stage, '', async ({ cli }) => {
    const items = ['--template', 'Fix <<{{item}}>>.', '--items', join(stage.home, 'items.txt')];
    const { stdout } = await cli(
      'swarm',
      '--detach',
      '--worktree',
      '--verify',
      'node --test test/{{item}}.js',
      ...items,
    );
    await cli('wait', stdout);
    await cli('merge', stdout, '--commit', '--verify', 'node --test');
  });
  await stage.run('rm', '-rf', trashPath(homeIn(stage.home)));
  const hasTested = (item: string) => stage.model.from(item)[3]?.last.includes('pass 1');
  check(ITEMS.every(hasTested), 'agentd', 'run every test');
}

const byScript = ({ run, home }: Stage) =>
  run('sh', join(import.meta.dirname, 'job.sh'), join(home, 'trees'), String(availableParallelism()), ...ITEMS);

const secondsFor = (files: number, name: string, work: (stage: Stage) => Promise<unknown>) =>
  onStage(script, async (stage) => {
    growTo(stage, files);
    for (const item of ITEMS) {
      stage.write(`../repo/src/${item}.js`, 'module.exports = (a, b) => a - b;\n');
      stage.write(`../repo/test/${item}.js`, `require('node:assert').equal(require('../src/${item}.js')(1, 2), 3);\n`);
    }
    await commitAll(stage);
    const start = (await stage.run('git', 'rev-parse', 'HEAD')).trim();
    const ms = await timed(() => work(stage));
    const commits = Number(await stage.run('git', 'rev-list', '--count', `${start}..`));
    const fixed = (await stage.run('git', 'grep', '--files-with-matches', 'a + b', 'HEAD')).trim().split('\n');
    check(commits === ITEMS.length && fixed.length === ITEMS.length, name, 'land a commit for each item');
    return ms / 1000;
  });

async function rowsFor(files: number): Promise<Row[]> {
  const pairs = await repeat(ROUNDS, async () => ({
    shell: await secondsFor(files, 'The script', byScript),
    agentd: await secondsFor(files, 'agentd', byAgentd),
  }));
  return [
    own(
      `${ITEMS.length} fixes, tested and landed, among ${files} files`,
      median(pairs.map(({ agentd }) => agentd)),
      's',
    ),
    own('The same by a shell script', median(pairs.map(({ shell }) => shell)), 's'),
    own('As a multiple of the script', median(pairs.map(({ agentd, shell }) => agentd / shell)), '', TARGET),
  ];
}

export const job: Scenario = async () => [...(await rowsFor(LARGE)), ...(await rowsFor(FILES))];
