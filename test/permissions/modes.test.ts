import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, delegate, until } from '../support/world.ts';
import { createStage, read, sh, write } from './stage.ts';

/** Each row is a call and its fate. */
async function expectFates(stage, options, rows) {
  const fates = await stage.fates(
    rows.map(([call]) => call),
    options,
  );
  expect(rows.map(([call], place) => [call, fates[place]])).toEqual(rows);
}

test('each mode lets through what it should, with symlinks resolved and guarded files asked about', async () => {
  const stage = await createStage();
  for (const file of ['.env', '.env.example', '../user/.ssh/config', '../elsewhere/file'])
    stage.write(file, 'SECRET=walnut\n');
  symlinkSync('../elsewhere', stage.path('exit'));
  symlinkSync('.env', stage.path('innocent'));
  const swarm = ['AgentSwarm', { description: 'x', prompt_template: '{{item}}', items: ['a', 'b'] }];
  const table = [
    [read('notes.txt'), 'ran', 'ran'],
    [read('../elsewhere/file'), 'ran', 'ran'],
    [read('.env.example'), 'ran', 'ran'],
    [sh('git log | head -1'), 'ran', 'ran'],
    [['TodoList', {}], 'ran', 'ran'],
    [delegate('child'), 'ran', 'ran'],
    [write('src/new.txt'), 'asks', 'ran'],
    [write('..dots.txt'), 'asks', 'ran'],
    [sh('touch made'), 'asks', 'asks'],
    [write('../outside.txt'), 'asks', 'asks'],
    [write('exit/through.txt'), 'asks', 'asks'],
    [write('.git/hooks/pre-commit'), 'asks', 'asks'],
    [read('.env'), 'asks', 'asks'],
    [read('innocent'), 'asks', 'asks'],
    [sh('cat .env'), 'asks', 'asks'],
    [sh('cat ~/.ssh/config'), 'asks', 'asks'],
    [read('../user/.ssh/config'), 'asks', 'asks'],
    [read(join(stage.env.AGENTD_HOME, 'config.toml')), 'asks', 'asks'],
  ];
  await expectFates(
    stage,
    { mode: 'manual' },
    table.map(([call, manual]) => [call, manual]),
  );
  await expectFates(
    stage,
    { mode: 'auto' },
    table.map(([call, , auto]) => [call, auto]),
  );
  expect(['made', '../outside.txt', '../elsewhere/through.txt', '.git/hooks/pre-commit'].filter(stage.exists)).toEqual(
    [],
  );
  await expectFates(
    stage,
    { mode: 'yolo' },
    table.map(([call]) => [call, 'ran']),
  );

  await expectFates(stage, { mode: 'manual' }, [[swarm, 'asks']]);
  await expectFates(stage, { mode: 'auto' }, [[read('/proc/self/environ'), 'asks']]);
  await expectFates(stage, { mode: 'manual', swarmMode: 'task' }, [[swarm, 'ran']]);

  stage.plays.search = [['Grep', { pattern: 'SECRET=', path: '..', glob: '!*.jsonl' }]];
  await stage.finish('<<search>>', { mode: 'auto' });
  expect(
    stage
      .resultsOf('search')[0]
      .match(/[^/\n]+(?=:1:)/g)
      .toSorted(),
  ).toEqual(['.env.example', 'file']);
});

test('rules refine a mode, cover every command of a script, and deny always wins', async () => {
  const stage = await createStage(`[permissions]
allow = ["Bash(mkdir -p *)", "Bash(git tag:*)", "Edit(docs/**)", "Edit(*.md)"]
ask = ["Bash(git tag -d *)", "Edit(docs/legal/**)"]
deny = ["Bash(rm *)", "Read(private)", "Edit(*.lock)", "Agent(plan)"]`);
  stage.write('private/diary.txt', 'walnut\n');
  await expectFates(stage, { mode: 'manual' }, [
    [sh('mkdir -p a/b'), 'ran'],
    [sh('mkdir -p c && ls | wc -l'), 'ran'],
    [sh('git tag'), 'ran'],
    [sh('mkdir -p d; touch e'), 'asks'],
    [sh('mkdir -p "$(touch e)"'), 'asks'],
    [sh('mkdir -p d > e'), 'asks'],
    [sh('git tag -d v1'), 'asks'],
    [write('docs/a/b.txt'), 'ran'],
    [write('deep/down/README.md'), 'ran'],
    [write('docs/../escape.txt'), 'asks'],
    [write('docs/legal/terms.txt'), 'asks'],
    [write('docs/.env'), 'asks'],
  ]);
  await expectFates(stage, { mode: 'yolo', allow: ['Bash', 'Edit', 'Read'], deny: ['Bash(echo no)'] }, [
    [sh('rm notes.txt'), 'refused'],
    [sh('ls && /bin/rm notes.txt'), 'refused'],
    [sh('echo "$(\'rm\' notes.txt)"'), 'refused'],
    [sh('echo notes.txt | xargs rm'), 'refused'],
    [sh('echo no'), 'refused'],
    [sh('cat private/diary.txt'), 'refused'],
    [read('private/diary.txt'), 'refused'],
    [write('sub/yarn.lock'), 'refused'],
    [delegate('x', { subagent_type: 'plan' }), 'refused'],
    [sh('echo rm'), 'ran'],
  ]);
  expect(['notes.txt', 'e'].filter(stage.exists)).toEqual(['notes.txt']);

  stage.plays.search = [['Grep', { pattern: 'walnut' }]];
  await stage.finish('<<search>>');
  expect(stage.resultsOf('search')).toEqual(['notes.txt:2:the password is walnut']);
  await expect(stage.start('go', { deny: ['Bsh(rm *)'] })).rejects.toThrow('names no tool');
  await expect(stage.start('go', { allow: ['Bash(rm'] })).rejects.toThrow('is no rule');
});

test('with no terminal a run denies, and the flags that it names are enough', async () => {
  const stage = await createStage();
  stage.write('.env', 'A=1\n');
  stage.plays.root = [sh("touch 'it''s' *.txt && echo \"it's\" > made"), read('.env'), write('../out (1).txt')];
  const denied = await stage.cli('run', '--quiet', '<<root>>');
  const flags = denied.stderr.match(/--allow .*/g);
  expect([denied.exitCode, flags.length, stage.exists('made')]).toEqual([0, 3, false]);

  const allowed = await stage.cliWith({ shell: true, stdin: 'ignore' }, 'run', '--quiet', ...flags, "'<<root>>'");
  expect([allowed.stderr, stage.read('made'), stage.read('../out (1).txt')]).toEqual(['', "it's\n", 'new\n']);
});

test("git commands that would take others' work are refused while others run there", async () => {
  const stage = await createStage();
  const discarding = ['git stash', 'git reset --hard', 'git checkout .', 'cd . && git -C . clean -fd'].map(sh);
  stage.plays.other = [write('theirs.txt'), sh(stage.sleep.command)];
  const { id } = await stage.start('<<other>>');
  await until(() => stage.sleep.pids().length);
  expect(await stage.fates([...discarding, sh('git stash list')])).toEqual([
    'refused',
    'refused',
    'refused',
    'refused',
    'ran',
  ]);
  expect(stage.exists('theirs.txt')).toBe(true);

  stage.git('worktree', 'add', '--quiet', '../linked');
  expect(await stage.fates(discarding, { cwd: stage.path('../linked') })).toEqual(['refused', 'ran', 'ran', 'ran']);
  await stage.request('kill', { ids: [id] });
  expect(await stage.fates(discarding)).toEqual(['ran', 'ran', 'ran', 'ran']);
});

test("an agent's own commands can look at the daemon, but not approve, loosen or start anything", async () => {
  const stage = await createStage();
  stage.plays.asker = [write('asked.txt')];
  const asker = await stage.start('<<asker>>', { mode: 'manual' });
  const [request] = await stage.open();
  const agentd = `${process.execPath} ${BIN}`;
  stage.plays.insider = [
    [
      sh(`${agentd} approve ${request.id}`),
      sh(`env -i AGENTD_HOME="$AGENTD_HOME" ${agentd} permit ${asker.id} --mode yolo`),
      sh(`setsid -w ${agentd} run -d go`),
      sh(`${agentd} ps -q`),
    ],
  ];
  await stage.finish('<<insider>>');
  const refusal = expect.stringContaining("An agent's own commands");
  expect(stage.resultsOf('insider')).toEqual([refusal, refusal, refusal, expect.stringContaining(asker.id)]);
  expect(await stage.open()).toEqual([request]);
});
