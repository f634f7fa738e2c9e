// What it costs to give many members a worktree each, and to merge their work, beside git alone.
import { join } from 'node:path';
import { withDaemon } from '../products/agentd.ts';
import { median, repeat, timed, upTo } from '../support/meters.ts';
import { ANSWER, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { commitAll, growTo, LARGE } from '../support/repository.ts';
import { FILES, onStage } from '../support/stage.ts';
import { check, type Scenario } from './compare.ts';

const ITEMS = upTo(32).map((index) => `new${index}`);
const ROUNDS = 3;

const script: Script = ({ name, step }) => (step ? ANSWER : [['Write', { path: `${name}.txt`, content: name }]]);

const measure = (files: number) =>
  onStage(script, async (stage) => {
    const { run, home } = stage;
    growTo(stage, files);
    await commitAll(stage);
    const add = (item: string) => run('git', 'worktree', 'add', '--quiet', '--detach', join(home, 'bare', item));
    const bare = await timed(async () => {
      for (const item of ITEMS) await add(item);
    });
    await run('sync');
    stage.write('items.txt', ITEMS.join('\n'));
    return withDaemon(stage, '', async ({ cli }) => {
      const start = performance.now();
      const items = ['--template', '<<{{item}}>>', '--items', join(home, 'items.txt')];
      const { stdout: id } = await cli('swarm', '--detach', '--worktree', ...items);
      await cli('wait', id);
      const swarm = performance.now() - start;
      const merge = await timed(() => cli('merge', id));
      const merged = (await run('git', 'status', '--porcelain')).trim().split('\n');
      check(merged.length === ITEMS.length, 'agentd', 'merge every file');
      return { bare, swarm, merge };
    });
  });

export const merge: Scenario = async () => {
  const large = await repeat(ROUNDS, () => measure(LARGE));
  const small = await repeat(ROUNDS, () => measure(FILES));
  const seconds = (part: 'bare' | 'swarm' | 'merge', runs = large) => median(runs.map((run) => run[part])) / 1000;
  return [
    own(`${ITEMS.length} bare \`git worktree add\`, of ${LARGE} files`, seconds('bare'), 's'),
    own(`${ITEMS.length} members in worktrees, one write each`, seconds('swarm'), 's', seconds('bare')),
    own('Merging their changes', seconds('merge'), 's', (8 * seconds('bare')) / ITEMS.length),
    own(`The same among ${FILES} files`, seconds('merge', small), 's'),
  ];
};
