// Strikes a merge queue at each step of a landing. The branch, the index and the files must then agree, and it must resume.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { shareDaemon } from '../durability/stage.ts';
import { writeFile } from '../support/scratch.ts';
import { shell } from '../workspace/support.ts';
import { DAEMON_STRIKES, strike } from './keep/strikes.ts';

const MOMENTS = [
  { moment: 'commits are copied', folder: '.git/objects', name: /./ },
  { moment: 'drafts are written', folder: '.', name: /^\.agentd-/ },
  { moment: 'files are replaced', folder: '.', name: /^one$/ },
  { moment: 'the index moves', folder: '.git', name: /^index\.lock$/ },
  { moment: 'the branch moves', folder: '.git/refs/heads', name: /^main\.lock$/ },
];

const daemon = shareDaemon();

test.for(MOMENTS.flatMap((each) => ['the agent', ...DAEMON_STRIKES].map((victim) => ({ ...each, victim }))))(
  '$victim, as $moment',
  async ({ folder, name, victim }) => {
    const { cwd, caller, wait, resume } = await daemon.stage(shell);
    const sh = (script) => execaSync('sh', ['-ec', script], { cwd, env: caller.env, extendEnv: false }).stdout;
    sh('git init -qb main; git add -A; git -c user.name=Test -c user.email=test@example.invalid commit -qm Start');
    const items = ['one', 'two', 'bad', 'three'].map((file) => `$ echo ${file} > ${file}`);
    const options = { mode: 'yolo', worktree: true };
    const { id } = await wait(await daemon.ask('swarm', { caller, template: '{{item}}', items, options }));
    writeFile(join(cwd, 'notes.txt'), 'mine');

    let queue;
    const plan = { victim, folders: [join(cwd, folder)], matches: (file) => name.test(file), whileFrozen() {} };
    const isStruck = await strike(daemon, plan, async () => {
      queue = await daemon.ask('mergeQueue', { caller, id, verify: 'test ! -e bad' });
      await wait(queue);
    });
    expect(isStruck).toBe(true);
    if (victim !== 'the agent') await daemon.start();
    expect(sh('git status --porcelain')).toBe(' M notes.txt');
    const { commits } = await daemon.ask('mergeResult', { id: queue.id });
    expect(sh('git rev-list --reverse HEAD').split('\n').slice(1)).toEqual(commits.map(({ commit }) => commit));

    expect((await resume(queue)).queue).toMatchObject({ landed: 3, left: 1, waiting: 0 });
    expect(sh('git log --format= --name-only; git status --porcelain')).toBe(
      'three\ntwo\none\nnotes.txt\n M notes.txt',
    );
    await daemon.ask('undo', { caller, id: queue.id });
    expect(sh('git log --format=%s; git status --porcelain')).toBe('Start\n M notes.txt');
    await daemon.ask('prune', { force: true });
    expect(readdirSync(join(daemon.home, 'worktrees'))).toEqual([]);
  },
);
