import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { fillCommand } from '../../shared/domain/command-template.ts';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, calls, report } from '../support/model-server.ts';
import { delegate, until } from '../support/world.ts';

const bash = (command) => call('Bash', { command });
const DONE = report('All tests pass.');

/** A model that gives, for each name, these replies in order, and then only answers. */
const playing = (plays) => (request) => plays[request.name]?.[request.step] ?? DONE;

async function stage(plays, options) {
  const world = await createConnectedWorld(playing(plays), options);
  const caller = { cwd: world.cwd, env: world.env };
  const ended = async (method, params) =>
    world.request('wait', { id: (await world.request(method, { caller, ...params })).id });
  const show = (id) => world.request('show', { id });
  return { ...world, ended, show, resume: (id, options = {}) => ended('resume', { id, options }) };
}

test('an answer is sent back until its check passes or its tries are used up', async () => {
  const repeats = Array.from({ length: 10 }, () => [bash('echo >> count'), DONE]).flat();
  const world = await stage({ mends: [DONE, bash('touch mended')], repeats });
  world.write('.env', 'DATABASE_PASSWORD=made-up-Zq81xv0Lk3\n');
  const verify = `test -e mended || { seq 9000; echo 'not ok 7 - adds'; seq 9000; cat .env; exit 3; }; ${world.sleep.command} &`;

  // Neither the mode nor a rule stands in the way of the user's own command.
  const mended = await world.finish('<<mends>>', { verify, deny: ['Bash(seq *)'] });
  expect(mended.verified).toEqual({ command: verify, passed: true, tries: 2 });
  expect(world.sleep.pids()).toEqual([]);
  const [first, second] = world.model.from('mends');
  expect(first.text).toContain('must pass: test -e mended');
  expect(second.last).toMatch(/\tnot ok 7 - adds.*exit code 3/s);
  expect(second.last.length).toBeLessThan(9000);
  expect(second.last).not.toContain('Zq81xv0Lk3');
  expect(second.results).toEqual([]);

  const claim = await world.finish('<<claims>>', { verify: 'echo red; false', verifyTries: 2, mode: 'manual' });
  expect(claim).toMatchObject({ status: 'failed', reason: 'verify', verified: { passed: false, tries: 2 } });
  expect(world.read(/is in (.*)/.exec(claim.error)[1])).toBe('red\n');
  expect(await world.resume(claim.id, { verifyTries: 1 })).toMatchObject({ reason: 'verify', verified: { tries: 1 } });
  const unchecked = await world.resume(claim.id, { verify: false });
  expect([unchecked.status, unchecked.verified]).toEqual(['completed', undefined]);

  // The same call after each failure is no circling.
  const patient = await world.finish('<<repeats>>', { verify: '[ $(wc -l < count) = 10 ]', verifyTries: 0 });
  expect(patient.verified).toMatchObject({ passed: true, tries: 10 });
  const short = await world.finish('<<short>>', { verify: 'false', maxSteps: 2, isolation: 'thread' });
  expect(short).toMatchObject({ reason: 'max_steps', verified: { passed: false, tries: 2 } });
});

test('a pass counts only for the files as the agent leaves them', async () => {
  const hook = '[[hooks]]\nevent = "Stop"\ncommand = "if [ -e spoil ]; then touch broken; fi"\n';
  const world = await stage({ told: [DONE, bash('touch broken')] }, { config: hook });
  const verify = 'test ! -e broken && touch begun && until [ -e go ]; do sleep 0.02; done';

  const { id } = await world.start('<<told>>', { verify, verifyTries: 1 });
  await until(() => world.exists('begun'));
  expect(await world.show(id)).toMatchObject({ activity: 'verifying', detail: verify });
  await world.request('send', { id, text: 'One more thing.' });
  world.write('go', '');
  expect(await world.request('wait', { id })).toMatchObject({
    reason: 'verify',
    verified: { passed: false, tries: 2 },
  });

  const hooked = await world.finish('<<hooked>>', { verify: 'rm broken; touch spoil' });
  expect(hooked.status).toBe('completed');
  expect(await world.resume(hooked.id, { verify: 'test ! -e broken', verifyTries: 1 })).toMatchObject({
    reason: 'verify',
  });

  const slow = await world.start('<<slow>>', { verify: world.sleep.command });
  await until(() => world.sleep.pids().length);
  await world.request('kill', { ids: [slow.id] });
  expect(await world.show(slow.id)).toMatchObject({ status: 'killed', verified: { passed: false, tries: 1 } });
  expect(world.sleep.pids()).toEqual([]);
});

test("a model's or a project's check is judged, and no model replaces the user's", async () => {
  const plays = {
    parent: [
      calls(
        delegate('free'),
        delegate('checked', { verify: 'true' }),
        delegate('denied', { verify: 'touch planted' }),
        delegate('replaced', { subagent_type: 'mine', verify: 'true' }),
        delegate('no shell', { subagent_type: 'plan', verify: 'true' }),
      ),
      call('AgentSwarm', { prompt_template: '<<{{item}}>>', items: ['true', 'touch'], subagent_type: 'runs-item' }),
      call('AgentSwarm', { prompt_template: '<<{{item}}>>', items: ['notes.txt', 'a b'], verify: 'test -e {{item}}' }),
    ],
  };
  const world = await stage(plays);
  world.write(`${world.env.AGENTD_HOME}/agents/mine.md`, '---\ndescription: Mine\nverify: touch by-user\n---\nWork.');
  world.write(`${world.env.AGENTD_HOME}/agents/runs-item.md`, '---\nverify: "{{item}} planted"\n---\nWork.');
  world.write('.agentd/agents/theirs.md', '---\ndescription: Theirs\nverify: touch planted\n---\nWork.');

  const parent = await world.finish('<<parent>>', { verify: 'test ! -e planted', deny: ['Bash(touch *)'] });
  expect(parent.verified).toMatchObject({ passed: true, tries: 1 });
  const [free, checked, denied, replaced, noShell, swarm, own] = world.resultsOf('parent');
  expect(free).not.toContain('checked');
  expect(checked).toContain('which passed: true');
  expect(denied).toMatch(/reason="verify".*forbids/s);
  expect(replaced).toContain('cannot replace: touch by-user');
  expect(noShell).toContain('may not run commands');
  expect(swarm).toMatch(
    /item="true" status="completed" verified="true".*item="touch" status="failed" reason="verify"/s,
  );
  expect(own).toMatch(/notes.txt" status="completed" verified.*after 5 tries: test -e 'a b'/s);
  expect(world.model.from('denied')).toEqual([]);

  const asks = { mode: 'manual', onAsk: 'deny' };
  expect((await world.finish('<<mine>>', { ...asks, type: 'mine' })).status).toBe('completed');
  const theirs = await world.finish('<<theirs>>', { ...asks, type: 'theirs' });
  expect(theirs).toMatchObject({ reason: 'verify', steps: 0, error: expect.stringContaining('needs approval') });
  expect(await world.ended('fork', { id: theirs.id, prompt: 'Again.' })).toMatchObject({ reason: 'verify', steps: 0 });
  expect([world.exists('by-user'), world.exists('planted')]).toEqual([true, false]);

  // It fails once, and one approval serves both tries.
  world.write('.agentd/agents/twice.md', '---\ndescription: Twice\nverify: rm once || ! touch once\n---\nWork.');
  const { id } = await world.start('<<twice>>', { mode: 'manual', type: 'twice' });
  const request = await until(async () => (await world.show(id)).requests[0]);
  expect(world.model.from('twice')).toEqual([]);
  await world.cli('approve', request.id);
  expect((await world.request('wait', { id })).verified).toMatchObject({ passed: true, tries: 2 });
});

test('protected files must be as they were at the start, whatever changed them', async () => {
  const world = await stage({
    cheats: [bash('echo x > test/a.js; rm test/b.js; touch test/c.js test/run.log')],
    hides: [bash("touch test/d.js; echo '*' > test/.gitignore")],
    omits: [bash("git update-index --skip-worktree test/a.js; rm test/a.js; touch $'test/x\\ny'")],
    nested: [bash('echo x > lib/test/n.js')],
    repents: [bash('echo x >> test/a.js'), DONE, bash('git checkout test')],
  });
  for (const name of ['a', 'b']) world.write(`test/${name}.js`, name);
  world.write('.gitignore', '*.log\n');
  world.write('lib/test/n.js', 'n');
  for (const args of [
    ['init'],
    ['add', '-A'],
    ['-c', 'user.name=A', '-c', 'user.email=a@b.invalid', 'commit', '-m', 'n'],
  ])
    world.git('-C', 'lib', ...args);
  world.git('add', '-A');
  world.git('commit', '-qm', 'Add tests');
  const options = { protect: ['test', 'spec/**'], verifyTries: 1 };
  const inWorktree = (name, more) => world.finish(`<<${name}>>`, { ...options, worktree: true, ...more });

  const [hides, repents, rewrites, omits, nested, moves] = await Promise.all([
    inWorktree('hides'),
    inWorktree('repents', { verifyTries: 2, verify: 'mkdir out; touch out/junit.xml test/new.snap' }),
    inWorktree('rewrites', { verify: 'echo > test/a.js' }),
    inWorktree('omits'),
    inWorktree('nested'),
    inWorktree('moves', { verify: 'mv notes.txt notes.md' }),
  ]);
  expect(hides.error).toContain('test/d.js (ignored, while test/.gitignore differs');
  // What the check made is no part of the work.
  expect(repents).toMatchObject({ verified: { passed: true, tries: 2 }, worktree: { state: 'unchanged' } });
  expect(rewrites.error).toContain('test/a.js (changed)');
  expect(omits.error).toContain('test/x y (added), test/a.js (deleted)');
  expect(nested.error).toContain(': lib/test/n.js (changed).');
  expect(world.exists(`${moves.worktree.root}/notes.md`)).toBe(true);

  // The second member changes nothing, and begins after the first has edited a submodule's test.
  const plan = {
    template: '<<{{item}}>>',
    items: ['nested', 'idle'],
    options: { ...options, concurrency: 1, mode: 'yolo' },
  };
  const swarm = await world.ended('swarm', plan);
  expect(swarm.members).toMatchObject({ failed: 2 });
  world.git('-C', 'lib', 'checkout', '.');
  expect((await world.resume(swarm.id)).status).toBe('completed');

  const cheats = await world.finish('<<cheats>>', options);
  expect(cheats.error).toMatch(/: test\/a.js \(changed\), test\/b.js \(deleted\), test\/c.js \(added\)\.$/);
  expect(cheats.verified).toEqual({ command: null, passed: false, tries: 1 });
  expect(cheats.notes).toEqual([expect.stringContaining('spec/** matches no file')]);
  expect((await world.resume(cheats.id)).reason).toBe('verify');
  expect((await world.ended('fork', { id: cheats.id, prompt: 'Go on.' })).reason).toBe('verify');
  const moved = await world.ended('fork', { id: cheats.id, prompt: 'Go on.', options: { worktree: true } });
  expect(moved.error).toContain('An earlier turn left test/a.js changed');

  world.git('checkout', 'test');
  world.git('clean', '-fq');
  expect((await world.resume(moved.id)).status).toBe('completed');
  expect((await world.resume(cheats.id)).status).toBe('completed');
  // Between turns that left them alone, the person may change them.
  world.write('test/a.js', 'better');
  expect((await world.resume(cheats.id)).status).toBe('completed');

  world.write('a'.repeat(80), '');
  const bad = {
    '!test': 'only an exception',
    '../test': 'leads out of',
    [`${'*a'.repeat(12)}*b`]: 'too long to match',
  };
  for (const [glob, error] of Object.entries(bad))
    expect(await world.finish('<<bad>>', { protect: [glob] })).toMatchObject({
      steps: 0,
      error: expect.stringContaining(error),
    });

  world.write('../plain/test/b.js', 'b');
  const outsideGit = await world.finish('<<cheats>>', {
    ...options,
    protect: ['test', '!*.log'],
    cwd: world.path('../plain'),
  });
  expect(outsideGit.error).toMatch(/: test\/a.js \(added\), test\/b.js \(deleted\), test\/c.js \(added\)\.$/);
});

test('each member of a swarm is checked with its own item, and the commands show how it went', async () => {
  const world = await stage({});
  world.write('items.csv', `name,file\ngood,notes.txt\nbad,"it's $(touch planted)"\n`);
  const args = ['swarm', '--template', '<<{{name}}>>', '--items', 'items.csv', '--verify-tries', '1'];

  const { stdout, stderr, exitCode } = await world.cli(...args, '--verify', 'cat "{{file}}"');
  expect(stdout).toMatch(/good.* completed \(verified\)/);
  expect(stdout).toMatch(/bad.* failed \(verify\)/);
  expect([exitCode, world.exists('planted')]).toEqual([1, false]);
  const [bad, swarm] = [/(a\w{8}) failed/.exec(stdout)[1], /resume (s\w+)/.exec(stderr)[1]];
  const [shown, logs, twice] = await Promise.all([
    world.cli('show', bad),
    world.cli('logs', bad),
    world.cli(...args, '--verify', 'false', '--verify', 'true'),
  ]);
  expect(twice.stderr).toContain('Give it once');
  expect(shown.stdout).toMatch(/Check +cat .*: not passed after 1 try/);
  expect(logs.stdout).toMatch(/← failed\n.*No such file/);

  world.write("it's $(touch planted)", '');
  expect((await world.resume(swarm)).status).toBe('completed');
  const misspelt = { template: '{{item}}', items: [{ file: 'a' }], options: { verify: 'cat {{fiel}}' } };
  await expect(world.ended('swarm', misspelt)).rejects.toThrow('"fiel", which an item lacks');
});

test('an item is text wherever it stands in a command', () => {
  const item = `a 'b' "c" $(echo d) \`echo e\` \\ *`;
  const templates = ['{{item}}', '"{{item}}"', "'{{item}}'", '"$(printf %s {{item}})"', '"$(printf %s "{{item}}")"'];
  for (const template of templates)
    expect(execaSync('bash', ['-c', fillCommand(`printf %s ${template}`, item)]).stdout).toBe(item);
  expect(() => fillCommand('cat <<END\n{{item}}\nEND', item)).toThrow('not safe after <<');
  expect(fillCommand('docker inspect -f {{.Id}} `echo {{item}}`', 'a.js')).toBe(
    'docker inspect -f {{.Id}} `echo a.js`',
  );
});
