import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, calls, report } from '../support/model-server.ts';
import { isStopped } from '../support/processes.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { delegate, until } from '../support/world.ts';
import { contentsOf, withChanges } from '../workspace/support.ts';
import { createClusterWorld } from './cluster-world.ts';

const bash = (command, more) => ['Bash', { command, ...more }];

test('the workspace travels there and back, and the model sees one set of paths', async () => {
  const world = await createClusterWorld(({ step, system, results, last }) => {
    const folder = /Working folder: (.*)/.exec(system)[1];
    const saved = () => /\/\S+\/output\/\d+-\d+\.txt/.exec(results[4])[0];
    return [
      () => calls(bash('pwd; git status --short; git log --format=%s; ls'), ['Read', { path: `${folder}/notes.txt` }]),
      () =>
        calls(
          ['Edit', { path: `${folder}/notes.txt`, old_string: 'edited', new_string: 'edited twice' }],
          bash(`head -c 3000000 /dev/urandom > big.bin; sha1sum big.bin; rm new.txt; git commit -qam 'Edit it'`),
          bash('seq 100000'),
          ['Write', { path: 'secret.log', content: '' }],
          ['Write', { path: 'secret.log', content: 'written\n' }],
        ),
      () => 'Done.',
      () => calls(bash(`git log -1 --format=%s; cat secret.log; wc -l < ${saved()}`)),
      () => last,
    ][step]();
  });
  world.write('notes.txt', 'edited\n');
  world.write('new.txt', 'new\n');
  world.write('.git/info/exclude', '*.log\n');
  world.write('ignored.log', 'stays here\n');

  const { id, cwd, dir, pid, runner } = await world.finish('go');
  const { results, text } = world.model.requests.at(-1);
  expect({ pid, runner }).toEqual({ pid: null, runner: 'one' });
  expect(results[0]).toBe(`${cwd}\n M notes.txt\n?? new.txt\nAdd the notes\nnew.txt\nnotes.txt\n`);
  expect(text).not.toContain(world.runners[0].root);
  expect(readFileSync(`${dir}/output/2-2.txt`, 'utf8').split('\n')).toHaveLength(100_001);
  expect((await world.cli('diff', id)).stdout).toContain('+edited twice');

  await world.request('resume', { caller: world.caller, id, prompt: 'again', options: {} });
  expect((await world.request('wait', { id })).result).toBe('Edit it\nwritten\n100000\n');
  await world.cli('merge', id);
  expect([world.read('notes.txt'), world.exists('new.txt')]).toEqual(['edited twice\n', false]);
  expect(results[3]).toContain(createHash('sha1').update(world.read('big.bin', null)).digest('hex'));
  await expect.poll(world.runners[0].copies).toEqual([]);

  world.git('commit', '--quiet', '--all', '--message=Later');
  world.git('clone', '--quiet', '--depth=1', `file://${world.cwd}`, '../shallow');
  for (const [folder, log] of [
    [world.cwd, 'Later\nAdd the notes\nbig'],
    [world.path('../shallow'), 'Later\nnotes'],
  ]) {
    await world.finish(`<<${folder}>>`, { cwd: folder, maxSteps: 2 });
    expect(world.resultsOf(folder)[0]).toContain(log);
  }
  // The runner's store keeps only the files of each repository's last agent.
  await expect.poll(() => readdirSync(`${world.runners[0].root}/home/runners/one/checkpoints/kept`)).toHaveLength(2);
  const { exitCode, stderr } = await world.cli('run', '--isolation', 'remote', '--cwd', world.env.HOME, 'go');
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('needs a git repository')]);
});

test("a remote agent's work is exact to the byte, has checkpoints, and adds nothing to the user's .git", async () => {
  const steps = [
    'cp -a . $HOME/seen; git status --short out; sed -i s/9/agent/ a.sec a.nb a.csv creds.ini',
    'echo new > new.sh; chmod 750 new.sh; ln -s a.csv link; git add new.sh; git commit -qm New',
    'mkdir logs; touch logs/empty; echo found $A_TOKEN > logs/report',
  ];
  const script = ({ step }) => (steps[step] ? calls(bash(steps[step])) : 'Done.');
  const world = withChanges(await createClusterWorld(script, { runners: [] }));
  const runner = await world.startRunner('one', { A_TOKEN: 'of-the-Runner-1' });
  world.sh(`
    for way in clean smudge; do git config filter.crypt.$way 'tr 0-9a-z a-z0-9'; done
    git config --global filter.lossy.clean 'grep -v output'; git config --global core.autocrlf input
    printf '%s\\n' '*.sec filter=crypt' '*.nb filter=lossy' '*.csv text' > .gitattributes; echo logs > .gitignore
    seq 8 9 | tee a.sec creds.ini out; chmod 600 creds.ini; (seq 8 9; echo output) > a.nb; printf '8\\r\\n9\\r\\n' > a.csv
    git add --all; git commit -qm Files; git update-index --skip-worktree out; rm out
    head -c 9000000 /dev/zero > untracked.bin`);
  const [git, before] = [contentsOf(world.path('.git')), contentsOf(world.cwd)];

  const { id, cwd, dir, notes } = await world.finish('go', { allow: ['Env(A_TOKEN)'] });
  expect([contentsOf(join(runner.root, 'user/seen')), world.model.requests.at(-1).results[0]]).toEqual([
    before,
    '[No output.]',
  ]);
  expect(notes).toContainEqual(expect.stringContaining(`${dir}/output/ignored`));
  expect(world.sh('ls; cat report', `${dir}/output/ignored/logs`)).toMatch(/^empty\nreport\nfound (?!.*Runner)./);
  expect(await world.diff(id, { step: 2 })).toEqual(['+a.csv', '+new']);
  await world.undo(id, { step: 2 });
  expect(world.sh('git log -1 --format=%s; ls new.sh link 2> /dev/null || true', cwd)).toBe('Files');
  await world.redo(id);

  await world.merge(id);
  expect(['a.sec', 'a.nb', 'a.csv'].map((file) => world.read(file))).toEqual([
    '8\nagent\n',
    '8\nagent\noutput\n',
    '8\r\nagent\r\n',
  ]);
  expect([world.modeOf('creds.ini'), world.modeOf('new.sh'), world.exists('logs')]).toEqual(['600', '750', false]);
  await world.undo(id);
  expect([contentsOf(world.cwd), contentsOf(world.path('.git'))]).toEqual([before, git]);
});

test('files that cannot travel are kept on the runner, and the cause is named', async () => {
  const made = 'git init -q lib && cd lib && echo precious > a.txt';
  const world = await createClusterWorld(({ name, step }) => {
    const command = name === 'nested' ? `${made} && git add . && git commit -qm First` : made;
    return [calls(bash(command)), calls(bash('true'))][step] ?? 'Done.';
  });
  for (const name of ['nested', 'unborn']) {
    const { notes } = await world.finish(`<<${name}>>`);
    await expect.poll(world.runners[0].copies).toEqual([]);
    const kept = /lib.*one keeps them in (\S+)\./.exec(notes.join('\n'))[1];
    expect(readFileSync(`${kept}/lib/a.txt`, 'utf8')).toBe('precious\n');
  }
  expect(world.resultsOf('nested').map((result) => /are not saved.*: lib\./.test(result))).toEqual([true, false]);

  world.write('notes.txt', 'later\n');
  world.git('commit', '--quiet', '--all', '--message=Later');
  world.git('config', 'uploadpack.allowFilter', 'true');
  world.git('clone', '--quiet', '--filter=blob:none', `file://${world.cwd}`, '../partial');
  const { stderr } = await world.cli('run', '--isolation', 'remote', '--cwd', world.path('../partial'), 'go');
  expect(stderr).toMatch(/pack-objects failed.*promisor/);
});

test("a remote parent merges its child's changes into its own copy", async () => {
  const world = await createClusterWorld(({ name, step, last }) => {
    if (name === 'child') return step === 0 ? calls(bash('cat parent.txt > child.txt')) : report('Copied.');
    if (step === 0) return calls(bash('echo handed down > parent.txt'), delegate('child'));
    if (step === 1) return calls(['MergeChanges', { id: /\ba[0-9a-f]{8}\b/.exec(last)[0] }], bash('cat child.txt'));
    return last;
  });
  expect((await world.finish('<<parent>>')).result).toBe('handed down\n');
});

test('approvals, pause, send, resources, tasks and the memory limit reach a remote agent', async () => {
  const world = await createClusterWorld(
    ({ name, step, last, text }) => {
      if (name === 'hog') return calls(bash(`node -e 'const b = Buffer.alloc(5e8, 1); setInterval(() => b, 1000)'`));
      const task_id = /task_id: (\w+)/.exec(text)?.[1];
      return (
        [
          calls(bash(`echo started; ${world.sleep.command}`, { run_in_background: true })),
          call('Edit', { path: 'notes.txt', old_string: 'walnut', new_string: 'pecan' }),
          call('TaskStop', { task_id }),
        ][step] ?? last
      );
    },
    { config: '[limits]\nmemory = "300MiB"' },
  );
  const { id } = await world.start('go', { mode: 'manual', allow: ['Bash'] });
  const { requests } = await world.when(id, (record) => record.requests.length);
  expect(requests[0].detail).toContain(' one\n-the password is walnut\n+the password is pecan');
  const [sleeper] = await until(() => world.sleep.pids().length && world.sleep.pids());
  await expect.poll(async () => (await world.request('resources', {})).agents[id]?.processes).toBeGreaterThan(1);
  await world.request('pause', { id });
  expect(isStopped(sleeper)).toBe(true);
  await world.cli('send', id, 'Mind the gap.');
  await world.request('unpause', { id });
  expect(isStopped(sleeper)).toBe(false);
  await world.cli('approve', id);
  expect(await world.request('wait', { id })).toMatchObject({ result: expect.stringContaining('started'), notes: [] });
  expect(world.model.requests.at(-1).text).toContain('Mind the gap.');
  expect(await world.finish('<<hog>>')).toMatchObject({ reason: 'memory' });
});

test('a patch on a runner reaches the daemon whole, and the next edit is no conflict', async () => {
  const input = [
    '*** Begin Patch',
    '*** Add File: made.log\n+one',
    '*** Update File: notes.txt\n*** Move to: moved.txt',
    '*** End Patch',
  ].join('\n');
  const edit = call('Edit', { path: 'made.log', old_string: 'one', new_string: 'two' });
  const world = await createClusterWorld(({ step }) => [call('apply_patch', { input }), edit][step] ?? 'Done.');
  world.write('.gitignore', '*.log\n');
  const { id } = await world.finish('go', { mode: 'auto', onAsk: 'deny' });
  await world.cli('merge', id);
  expect([world.read('made.log'), world.exists('moved.txt'), world.exists('notes.txt')]).toEqual([
    'two\n',
    true,
    false,
  ]);
});

test('on a runner, /tmp is one folder, cwd and rg work, and what a command leaves running is a task', async () => {
  const tmp = scratchFolder();
  const world = await createClusterWorld(async ({ step, text }) => {
    if (step === 1) await until(() => world.sleep.pids().length);
    const task_id = /task_id: (\w+)/.exec(text)?.[1];
    const secret = join(world.runners[0].root, 'user/.ssh');
    return (
      [
        calls(
          bash(`mkdir -p ${tmp} && echo quince > ${tmp}/a.log && ln -s ${secret} ${tmp}/link`),
          ['Read', { path: `${tmp}/a.log` }],
          ['Write', { path: `${tmp}/b.txt`, content: 'pear\n' }],
          bash('rg pear', { cwd: tmp }),
          ['Read', { path: `${tmp}/given` }],
          ['Write', { path: `${tmp}/link/authorized_keys`, content: '' }],
          ['Read', { path: '~/.profile' }],
          bash(`(until [ -e go ]; do sleep 0.02; done; echo listening; touch said; ${world.sleep.command}) &`, {
            cwd: tmp,
          }),
          bash('touch go; until [ -e said ]; do sleep 0.02; done', { cwd: tmp }),
        ),
        call('TaskStop', { task_id }),
      ][step] ?? 'Done.'
    );
  });
  writeFile(`${tmp}/given`, 'real\n');
  const { notes } = await world.finish('go', { mode: 'auto', onAsk: 'deny' });
  expect(world.model.requests.at(-1).results).toEqual([
    '[No output.]',
    '1\tquince',
    expect.stringContaining(`Created ${tmp}/b.txt`),
    'b.txt:pear\n',
    '1\treal',
    expect.stringContaining('leads to'),
    expect.stringContaining('Give the whole path'),
    expect.stringContaining('task_id'),
    '[No output.]',
    expect.stringMatching(/none of its processes is left.*listening/s),
  ]);
  expect(notes).toEqual([expect.stringMatching(/b\.txt was written .* on a runner/)]);
});

test('a remote type that an MCP caller starts works in a worktree, which the caller is told how to merge', async () => {
  const world = await createClusterWorld(({ step }) =>
    step ? report('Written.') : call('Write', { path: 'far.txt', content: 'far' }),
  );
  world.write('.agentd/agents/far.md', '---\ndescription: Works elsewhere\nisolation: remote\n---\nWork.\n');
  const use = ([name, args]) => world.request('guestCall', { caller: world.caller, name, args });
  const { id } = (await use(delegate('far', { subagent_type: 'far' }))).running;
  expect(await world.request('wait', { id })).toMatchObject({
    status: 'completed',
    runner: 'one',
    worktree: { state: 'unmerged' },
  });
  const { content } = await use(['TaskOutput', { task_id: id }]);
  expect(content).toContain(`run \`agentd merge ${id}\` in your shell`);
  expect(content).not.toContain('MergeChanges');
  expect(world.exists('far.txt')).toBe(false);
});
