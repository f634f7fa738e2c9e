import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf } from '../workspace/support.ts';
import { createQueueWorld, ids } from './support.ts';

const LINES = 'a\nb\nc\nd\ne\nf\ng\nh\ni\n';

test('what conflicts, fails alone, fails together or did not complete holds nobody up, and undo takes back the rest', async () => {
  const world = await createQueueWorld();
  world.plays.stuck = [{ calls: [['Bash', { command: 'touch half' }]] }, { status: 400 }];
  const [id, ...members] = await world.swarm(
    '$ touch left',
    // It conflicts with the fourth, which must land all the same.
    '$ touch bad; sed -i s/one/bad/ notes.txt',
    '$ touch right',
    '$ sed -i s/one/first/ notes.txt',
    '$ sed -i s/one/second/ notes.txt',
    '$ mkdir -p deep/er; echo x > deep/er/x; chmod +x deep/er/x; ln -s deep link',
    '$ touch ./left',
    '<<stuck>>',
  );
  const [left, bad, right, first, second, deep, twin, stuck] = ids(members);
  world.write('mine.txt', 'not for any commit');
  const [before, head] = [contentsOf(world.cwd), world.git('rev-parse', 'HEAD')];

  // It also shows that git sees a clean commit there, without the user's file or what the last run left.
  const verify = 'test -z "$(git status --porcelain)" && touch litter && ! ls bad && ! ls left right';
  const { exitCode, stdout, stderr } = await world.cli('merge', id, '--commit', '--verify', verify, '--json');
  const result = JSON.parse(stdout);
  expect(result).toMatchObject({
    merged: [left, first, deep, twin],
    files: ['deep/er/x', 'left', 'link', 'notes.txt'],
    conflicts: [{ id: second, files: ['notes.txt'] }],
    rejected: [{ id: bad }, { id: right }],
    skipped: [{ id: stuck, status: 'failed' }],
  });
  expect(exitCode).toBe(1);
  expect(stderr).toContain('4 of 8 landed on main, 4 left');
  expect(readFileSync(result.rejected[1].output, 'utf8')).toContain('left\nright\n');
  expect(world.commits()).toEqual(['left', 'notes.txt', 'deep/er/x link']);
  expect(world.git('log', '-1', '--format=%an %cn%n%B')).toMatch(
    new RegExp(`^Test Test\n.*mkdir[^]*\nAgent: ${deep} `),
  );
  expect(world.status()).toBe('?? mine.txt');
  expect(world.git('fsck', '--no-dangling')).toBe('');
  const worktrees = readdirSync(dirname(members[0].worktree.root)).filter((name) => !name.includes('.'));
  expect(new Set(worktrees)).toEqual(new Set([bad, right, second, stuck]));

  const after = [contentsOf(world.cwd), world.git('rev-parse', 'HEAD'), world.status()];
  for (const named of [result.id, id]) {
    expect(await world.undo(named)).toMatchObject({ isApplied: true, refs: ['main'] });
    expect([contentsOf(world.cwd), world.git('rev-parse', 'HEAD'), world.status()]).toEqual([
      before,
      head,
      '?? mine.txt',
    ]);
    await world.redo(named);
    expect([contentsOf(world.cwd), world.git('rev-parse', 'HEAD'), world.status()]).toEqual(after);
  }
});

test("the user's work stays uncommitted, and so does what git ignores or would have to encrypt", async () => {
  const world = await createQueueWorld();
  for (const name of ['apart', 'near', 'staged', 'later', 'hidden']) world.write(name, LINES);
  world.write('.gitignore', '*.local\n');
  world.write('.gitattributes', '*.secret filter=crypt\n*.bat eol=crlf\n*.odd filter=broken\n');
  world.sh('git config --global filter.broken.clean false; git config --global filter.broken.required true');
  world.sh('git add -A; git commit -qm More; git config filter.crypt.clean "tr a-z b-za"');
  world.sh('sed -i s/a/mine/ apart near hidden; git update-index --skip-worktree hidden');
  world.plays.writer = [
    {
      calls: [
        ['Write', { path: 'key.local', content: 'k' }],
        ['Write', { path: 'run.bat', content: 'x\r\n' }],
      ],
    },
  ];
  const [id, ...members] = await world.swarm(
    '$ sed -i s/^i/theirs/ apart hidden',
    '$ sed -i s/mine/theirs/ near',
    '$ sed -i s/^i/theirs/ staged',
    '$ sed -i s/^i/theirs/ later',
    '$ echo plain > new.secret',
    '$ echo x > a.txt; echo x > new.odd',
    '<<writer>>',
  );
  const [apart, near, staged, later, secret, odd, writer] = ids(members);
  world.sh('sed -i s/a/mine/ staged; git add staged; sed -i s/^i/mine/ later');

  const result = await world.land(id, { repair: 1 });
  expect(result).toMatchObject({
    merged: [apart, writer],
    rejected: [
      { id: odd, reason: expect.stringContaining('new.odd') },
      { id: secret, reason: expect.stringContaining('the filter "crypt"') },
    ],
  });
  expect(Object.fromEntries(result.conflicts.map(({ id, reason }) => [id, reason]))).toEqual({
    [near]: expect.stringContaining('builds on changes to near that were uncommitted'),
    [staged]: expect.stringContaining('staged changes'),
    [later]: expect.stringContaining('uncommitted changes in the same places'),
  });
  expect(world.git('log', '--patch')).not.toMatch(/mine|plain|a\.txt|key\.local/);
  expect(world.sh('git cat-file -s HEAD:run.bat')).toBe('2');
  for (const file of ['apart', 'hidden'])
    expect(world.read(file)).toBe(LINES.replace('i', 'theirs').replace('a', 'mine'));
  expect(world.status()).toBe(' M apart\n M later\n M near\nM  staged');
  expect(readFileSync(join(result.saved[0], 'key.local'), 'utf8')).toBe('k');
  // No agent can put these right.
  expect(world.model.requests.filter(({ last }) => last.includes('could not land'))).toEqual([]);
});

test('--branch leaves the checkout alone, a failing branch is reported as that, and wrong options start nothing', async () => {
  const world = await createQueueWorld();
  const [id] = await world.swarm('$ touch one', '$ touch two');
  const fixer = await world.apart('touch fixed');
  const before = contentsOf(world.cwd);

  for (const [more, message] of [
    [{ branch: 'main' }, 'is checked out'],
    [{ branch: 'a..b' }, 'cannot name a branch'],
    [{ branch: 'main/x' }, 'in the way of its name'],
    [{ options: { isolation: 'thread' } }, 'does not take'],
  ])
    await expect(world.startQueue(id, more)).rejects.toThrow(message);
  expect(await world.cli('merge', id, '--verify', 'true')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/Add --commit/),
  });

  const red = await world.land(id, { branch: 'out', verify: 'ls fixed' });
  expect(red.record).toMatchObject({
    reason: 'verify',
    queue: { checks: 2 },
    error: expect.stringMatching(/already fails on out/),
  });
  expect([red.merged, red.rejected, red.skipped.length, world.git('branch')]).toEqual([[], [], 2, '* main']);

  // A change may be what makes it pass. The queue needs no model.
  const { OPENAI_BASE_URL, OPENAI_API_KEY, AGENTD_MODEL, ...env } = world.env;
  const args = ['merge', fixer.id, '--commit', '--branch', 'out', '--verify', 'ls fixed'];
  expect(await world.cliWith({ env, stdin: 'ignore' }, ...args)).toMatchObject({ exitCode: 0, stdout: 'fixed' });
  const { record } = await world.resume(red.record.id);
  expect([record.status, world.commits('out'), world.commits()]).toEqual(['completed', ['fixed', 'one', 'two'], []]);
  expect([contentsOf(world.cwd), world.status()]).toEqual([before, '']);
  expect(
    (await world.request('diff', { id: record.id, caller: { cwd: world.cwd, env } })).patches[0].files,
  ).toHaveLength(2);

  await world.undo(record.id);
  expect([world.commits('out'), contentsOf(world.cwd)]).toEqual([['fixed'], before]);
  await expect(world.startQueue(record.id)).rejects.toThrow('is itself a merge');
});

test('each commit has the files of its own agent, in the form that the attributes of that commit give them', async () => {
  const world = await createQueueWorld();
  world.sh('mkdir folder; echo a > folder/a; echo b > file; git add -A; git commit -qm More');
  const [id] = await world.swarm(
    String.raw`$ printf 'x\r\n' > early.crlf; echo odd > "$(printf 'é "a"\nb')"; ln -s file link`,
    '$ rm -r folder; echo file > folder; chmod +x file',
    '$ echo "*.crlf text eol=crlf" > .gitattributes',
    String.raw`$ printf 'x\r\n' > late.crlf`,
    String.raw`$ printf 'x\r\n' > late.crlf; mkdir new; echo new > new/file`,
    '$ mkdir new; echo new > new/file',
  );
  expect((await world.land(id)).merged).toHaveLength(6);
  expect(world.commits().slice(1)).toEqual([
    String.raw`early.crlf link "\303\251 \"a\"\nb"`,
    'file folder folder/a',
    '.gitattributes',
    'late.crlf',
    'new/file',
  ]);
  expect(world.sh('git cat-file -s HEAD:early.crlf; git cat-file -s HEAD:late.crlf')).toBe('3\n2');
  expect(world.git('ls-tree', '--format=%(objectmode)', 'HEAD', 'file', 'link')).toBe('100755\n120000');
  world.git('fsck', '--strict');
});
