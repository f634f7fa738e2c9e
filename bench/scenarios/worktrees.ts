// What a worktree that can run the project's tests costs, in time and on the disk, beside one that git alone makes.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Daemon, withDaemon } from '../products/agentd.ts';
import { median, repeat, timed, upTo } from '../support/meters.ts';
import { ANSWER, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { FILES, onStage, type Stage } from '../support/stage.ts';
import { check, type Scenario } from './compare.ts';

const ALL_FILES = 5000;
const FILES_IN_A_FOLDER = 20;
/** 20,000 files of 10 kB. */
const PACKAGES = { count: 500, folders: 4, files: 10, fileBytes: 10_000 };
const ROUNDS = 9;
const MEMBERS = 32;

/** It reads through a workspace's link, and says what kind of file system the dependencies are on. */
const COMMAND = 'cat node_modules/own/0.txt node_modules/p0/0/0.js >/dev/null && stat -f -c "on %T" node_modules';

const script: Script = ({ name, step }) => {
  if (step > 0) return ANSWER;
  // A member's change keeps its worktree.
  return [['Bash', { command: name.startsWith('member') ? `${COMMAND}; touch changed` : COMMAND }]];
};

export const worktrees: Scenario = () =>
  onStage(script, async (stage) => {
    const run = async (program: string, ...args: string[]) =>
      (await promisify(execFile)(program, args, { cwd: stage.cwd, env: { PATH: process.env.PATH, HOME: stage.home } }))
        .stdout;
    const megabytes = async (path: string) => Number.parseInt(await run('du', '-sB1', path), 10) / 1e6;
    writeProject(stage);
    await run('git', 'add', '--all');
    await run('git', '-c', 'gc.auto=0', 'commit', '--quiet', '--message=more');
    await run('git', 'gc', '--quiet');
    const dependencies = await megabytes('node_modules');

    return withDaemon(stage, '', async (daemon) => {
      const cold = await untilFirstResult(stage, daemon, 'cold', { mode: 'auto', worktree: true });
      check(cold.isOnOverlay, 'agentd', 'use an overlay, which needs bubblewrap on the PATH and Linux 5.11');
      const bare = join(stage.home, 'bare');
      const rounds = await repeat(ROUNDS, async (round) => {
        // Each begins with nothing left to write from the one before.
        const added = async (mode: 'auto' | 'yolo') => {
          const inPlace = await untilFirstResult(stage, daemon, `${mode}-in-place-${round}`, { mode });
          await run('sync');
          const apart = await untilFirstResult(stage, daemon, `${mode}-apart-${round}`, { mode, worktree: true });
          return { whole: apart.ms, added: apart.ms - inPlace.ms };
        };
        await run('sync');
        const git = await timed(() => run('git', 'worktree', 'add', '--quiet', '--detach', `${bare}-${round}`));
        return { git, overlay: await added('auto'), copy: await added('yolo') };
      });
      const files = await megabytes(`${bare}-0`);
      for (const round of upTo(ROUNDS)) rmSync(`${bare}-${round}`, { recursive: true });

      const before = await megabytes(stage.home);
      const { id } = await daemon.client.request('swarm', {
        caller: daemon.caller,
        template: '<<member-{{item}}>>',
        items: upTo(MEMBERS).map(String),
        options: { mode: 'auto', type: 'coder', worktree: true },
      });
      await daemon.client.request('wait', { id });
      const ready = stage.model.requests.filter(({ name, last }) => name.startsWith('member') && isOverlay(last));
      check(ready.length === MEMBERS, 'agentd', 'give each member an overlay');
      const all = (await megabytes(stage.home)) - before;

      const middle = (part: (round: (typeof rounds)[number]) => number) => median(rounds.map(part));
      return [
        own(
          'A bare `git worktree add`',
          middle(({ git }) => git),
          'ms',
        ),
        own(
          'What a ready worktree adds to an agent, with an overlay',
          middle(({ overlay }) => overlay.added),
          'ms',
        ),
        own(
          'The same, as a multiple of git',
          middle(({ overlay, git }) => overlay.added / git),
          '',
          1.5,
        ),
        own(
          "From the request to that agent's first result",
          middle(({ overlay }) => overlay.whole),
          'ms',
        ),
        own('The same for the first agent of all, with an empty store', cold.ms, 'ms'),
        own(
          'What a ready worktree adds, with a real copy',
          middle(({ copy }) => copy.added),
          'ms',
        ),
        own(
          'The same, as a multiple of git',
          middle(({ copy, git }) => copy.added / git),
          '',
        ),
        own('One copy of the dependencies', dependencies, 'MB'),
        own(`${MEMBERS} bare worktrees`, MEMBERS * files, 'MB'),
        own(`What ${MEMBERS} ready ones with overlays take beyond that`, all - MEMBERS * files, 'MB', dependencies),
      ];
    });
  });

const isOverlay = (result: string): boolean => result.includes('on overlay');

function writeProject(stage: Stage): void {
  for (const file of upTo(ALL_FILES - FILES - 1)) {
    const folder = Math.floor(file / FILES_IN_A_FOLDER);
    stage.write(`../repo/${folder % 20}/${folder}/${file}.js`, `// File ${file} holds this line.\n`.repeat(60));
  }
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

/** From the request until the model has the result of a command that uses the dependencies. */
async function untilFirstResult(
  stage: Stage,
  { client, caller }: Daemon,
  name: string,
  options: { mode: 'auto' | 'yolo'; worktree?: boolean },
) {
  const start = performance.now();
  const { id } = await client.request('run', { caller, prompt: `<<${name}>>`, options: { type: 'coder', ...options } });
  await client.request('wait', { id });
  const { at = NaN, last = '' } = stage.model.from(name)[1] ?? {};
  check(last.includes('"on '), 'agentd', `find the dependencies for ${name}`);
  return { ms: at - start, isOnOverlay: isOverlay(last) };
}
