// What a worktree that can run the project's tests costs, in time and on the disk, beside one that git alone makes.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { trashPath } from '../../shared/node/home.ts';
import { type Daemon, homeIn, withDaemon } from '../products/agentd.ts';
import { median, repeat, timed, until, upTo } from '../support/meters.ts';
import { ANSWER, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { commitAll, growTo, LARGE } from '../support/repository.ts';
import { onStage, type Stage } from '../support/stage.ts';
import { check, type Scenario } from './compare.ts';

/** 20,000 files of 10 kB. */
const PACKAGES = { count: 500, folders: 4, files: 10, fileBytes: 10_000 };
const ROUNDS = 7;
const FEW_ROUNDS = 3;
const MEMBERS = 32;

interface Options {
  mode: 'auto' | 'yolo';
  worktree?: boolean;
}

/** It reads through a workspace's link, and says what kind of file system the dependencies are on. */
const COMMAND = 'cat node_modules/own/0.txt node_modules/p0/0/0.js >/dev/null && stat -f -c "on %T" node_modules';

const script: Script = ({ name, step }) => {
  if (step > 0) return ANSWER;
  // A change keeps the worktree.
  return [['Bash', { command: name.startsWith('kept') ? `${COMMAND}; touch changed` : COMMAND }]];
};

export const worktrees: Scenario = () =>
  onStage(script, async (stage) => {
    const { run } = stage;
    const megabytes = async (path: string) => Number.parseInt(await run('du', '-sB1', path), 10) / 1e6;
    writeProject(stage);
    await commitAll(stage);
    const dependencies = await megabytes('node_modules');

    const bare = async (name: string) => {
      await run('sync');
      return timed(() => run('git', 'worktree', 'add', '--quiet', '--detach', join(stage.home, `bare-${name}`)));
    };
    /** What a worktree adds to the same work in place, with git's time from just before. */
    const pair = async (name: string, measure: (name: string, worktree: boolean) => Promise<number>) => {
      const [inPlace, git] = [await measure(`${name}-in-place`, false), await bare(name)];
      await run('sync');
      return { git, added: (await measure(`${name}-apart`, true)) - inPlace };
    };
    const rows = (what: string, pairs: { git: number; added: number }[], atMost?: number) => [
      own(what, median(pairs.map(({ added }) => added)), 'ms'),
      own('As a multiple of git', median(pairs.map(({ added, git }) => added / git)), '', atMost),
    ];

    // A new daemon has unpacked no files yet.
    const first = await repeat(FEW_ROUNDS, (round) =>
      withDaemon(stage, '', async (daemon) => {
        await alone(stage, daemon, `warm-${round}`, { mode: 'auto' });
        return pair(`first-${round}`, (name, worktree) => alone(stage, daemon, name, { mode: 'auto', worktree }));
      }),
    );
    return withDaemon(stage, '', async (daemon) => {
      const agent = (mode: Options['mode']) => (name: string, worktree: boolean) =>
        alone(stage, daemon, name, { mode, worktree });
      const member = async (name: string, worktree: boolean) =>
        median((await swarm(stage, daemon, name, { size: 4, concurrency: 1, worktree })).slice(1));
      await agent('auto')('warm', true);
      const members = await repeat(ROUNDS, (round) => pair(`member-${round}`, member));
      const agents = await repeat(ROUNDS, (round) => pair(`agent-${round}`, agent('auto')));
      const copies = await repeat(FEW_ROUNDS, (round) => pair(`copy-${round}`, agent('yolo')));

      // The earlier rounds' worktrees would count before, and be gone after.
      const trash = trashPath(homeIn(stage.home));
      await until(() => !existsSync(trash) || readdirSync(trash).length === 0);
      const [files, before] = [await megabytes(join(stage.home, 'bare-agent-0')), await megabytes(stage.home)];
      await swarm(stage, daemon, 'kept', { size: MEMBERS, concurrency: 4, worktree: true });
      const beyond = (await megabytes(stage.home)) - before - MEMBERS * files;
      return [
        own('A bare `git worktree add`', median([...members, ...agents].map(({ git }) => git)), 'ms'),
        ...rows("A ready worktree with an overlay, for a swarm's member", members, 1.5),
        ...rows('The same for a single agent', agents, 1.5),
        ...rows("The same as a new daemon's first worktree", first),
        ...rows('A ready worktree with a real copy, for a single agent', copies),
        own('One copy of the dependencies, on the disk', dependencies, 'MB'),
        own(`${MEMBERS} bare worktrees`, MEMBERS * files, 'MB'),
        own(`What ${MEMBERS} ready ones with overlays take beyond that`, beyond, 'MB', dependencies),
      ];
    });
  });

function writeProject(stage: Stage): void {
  growTo(stage, LARGE);
  stage.write('../repo/.gitignore', 'node_modules/\n');
  const { count, folders, files, fileBytes } = PACKAGES;
  mkdirSync(join(stage.cwd, 'node_modules/.bin'), { recursive: true });
  symlinkSync(stage.cwd, join(stage.cwd, 'node_modules/own'));
  for (const name of upTo(count)) {
    for (const file of upTo(folders * files))
      stage.write(
        `../repo/node_modules/p${name}/${file % folders}/${file}.js`,
        randomBytes(fileBytes / 2).toString('hex'),
      );
    if (name % 10 === 0) symlinkSync(`../p${name}/0/0.js`, join(stage.cwd, `node_modules/.bin/p${name}`));
  }
}

/** When the model got the result of that agent's command. */
function resultAt(stage: Stage, name: string, { mode, worktree }: Options): number {
  const { at = NaN, last = '' } = stage.model.from(name)[1] ?? {};
  check(last.includes('"on '), 'agentd', `find the dependencies for ${name}`);
  if (worktree && mode === 'auto')
    check(last.includes('"on overlay'), 'agentd', 'use an overlay, which needs bubblewrap on the PATH and Linux 5.11');
  return at;
}

/** From the request to the first result. */
async function alone(stage: Stage, { client, caller }: Daemon, name: string, options: Options): Promise<number> {
  const start = performance.now();
  const { id } = await client.request('run', { caller, prompt: `<<${name}>>`, options: { type: 'coder', ...options } });
  await client.request('wait', { id });
  return resultAt(stage, name, options) - start;
}

/** For each member, from its start to its first result. */
async function swarm(
  stage: Stage,
  { client, caller }: Daemon,
  name: string,
  { size, concurrency, worktree }: { size: number; concurrency: number; worktree: boolean },
): Promise<number[]> {
  const [items, options] = [upTo(size).map((place) => `${name}-${place}`), { mode: 'auto', worktree } as const];
  const { id } = await client.request('swarm', {
    caller,
    template: '<<{{item}}>>',
    items,
    concurrency,
    options: { type: 'coder', ...options },
  });
  await client.request('wait', { id });
  const { records } = await client.request('members', { id });
  return records
    .toSorted((a, b) => a.index - b.index)
    .map((record, place) => {
      const start = 'createdAt' in record ? Date.parse(record.createdAt) - performance.timeOrigin : NaN;
      return resultAt(stage, `${name}-${place}`, options) - start;
    });
}
