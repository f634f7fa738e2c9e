import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { API_KEY, until } from '../support/world.ts';
import { contentsOf, createTreeWorld } from './support.ts';

const NINE = '1\n2\n3\n4\n5\n6\n7\n8\n9\n';
const BOTH = NINE.replace('1', 'mine').replace('9', 'agent');
const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 9\n`;

test("a merge changes no byte or mode that the agent did not, whatever git converts, and nothing in the user's .git", async () => {
  const world = await createTreeWorld();
  world.write('large.psd', POINTER);
  world.sh(`
    for way in clean smudge; do git config filter.crypt.$way 'tr 0-9a-z a-z0-9'; done
    git config --global filter.lossy.clean 'grep -v output'
    git config --global filter.zip.clean 'gzip -d'; git config --global filter.zip.smudge 'gzip -n'
    git config --global core.autocrlf input
    printf '%s\\n' '*.sec filter=crypt' '*.nb filter=lossy' '*.gz filter=zip' '*.psd filter=lfs' \\
      '*.wide working-tree-encoding=UTF-16LE' > .gitattributes
    seq 9 | tee a.sec creds.ini local.yml > /dev/null; seq 20 > moved.sec; chmod 600 creds.ini
    (seq 9; echo output) > a.nb; seq 9 | gzip -n > a.gz; seq 9 | iconv -t UTF-16LE > a.wide; seq 9 | sed 's/$/\\r/' > a.csv
    git add --all; git commit -qm Files
    git update-index --skip-worktree local.yml; echo local >> local.yml
    head -c 9000000 /dev/zero > untracked.bin
    for way in clean smudge; do git config --global filter.lfs.$way 'touch ${world.root}/lfs-ran; false'; done
    git config --global filter.lfs.required true`);
  const edit = (from, to) =>
    `sed -i s/^${from}/${to}/ a.sec creds.ini local.yml a.nb a.csv; gzip -d < a.gz | sed s/^${from}/${to}/ | gzip -n > t; mv t a.gz; ` +
    `iconv -f UTF-16LE a.wide | sed s/^${from}/${to}/ | iconv -t UTF-16LE > t; mv t a.wide`;
  const [git, files] = [contentsOf(world.path('.git')), contentsOf(world.cwd)];

  const { id, cwd } = await world.apart(`cp -a . ${world.root}/seen; ${edit(9, 'agent')}; mv moved.sec b.sec`);
  expect(contentsOf(world.path('../seen'))).toEqual(files);
  expect(await world.diff(id)).toEqual(expect.arrayContaining(['+agent']));
  expect(world.sh('git ls-files -t local.yml', cwd)).toBe('S local.yml');
  world.sh(edit(1, 'mine'));
  const before = contentsOf(world.cwd);
  expect(await world.merge(id)).toMatchObject({ merged: [id], conflicts: [] });

  expect(['a.sec', 'creds.ini', 'local.yml', 'a.nb', 'a.csv'].map((file) => world.read(file))).toEqual([
    BOTH,
    BOTH,
    `${BOTH}local\n`,
    `${BOTH}output\n`,
    BOTH.replaceAll('\n', '\r\n'),
  ]);
  expect([gunzipSync(world.read('a.gz', null)).toString(), world.read('a.wide', 'utf16le')]).toEqual([BOTH, BOTH]);
  expect([contentsOf(world.cwd)['b.sec'], world.modeOf('creds.ini')]).toEqual([files['moved.sec'], '600']);
  expect([world.read('large.psd'), world.exists('../lfs-ran')]).toEqual([POINTER, false]);
  await world.undo(id);
  expect([contentsOf(world.cwd), contentsOf(world.path('.git'))]).toEqual([before, git]);
});

test('a rename on either side meets an edit on the other', async () => {
  const world = await createTreeWorld();
  world.sh('seq 9 > one; seq 11 30 > two; chmod 600 one two');
  const { id } = await world.apart('mkdir far; mv one far/uno; sed -i s/30/agent/ two');
  world.sh('sed -i s/1/mine/ one; mv two dos');
  const before = contentsOf(world.cwd);
  expect(await world.merge(id)).toMatchObject({ files: ['dos', 'far/uno', 'one'], conflicts: [] });
  expect([world.read('far/uno'), world.sh('tail -2 dos; ls')]).toEqual([
    NINE.replace('1', 'mine'),
    '29\nagent\ndos\nfar\nnotes.txt',
  ]);
  expect([world.modeOf('far/uno'), world.modeOf('dos')]).toEqual(['600', '600']);
  await world.undo(id);
  expect(contentsOf(world.cwd)).toEqual(before);
});

test("inner repositories are spared on the user's side, and kept on the agent's", async () => {
  const world = await createTreeWorld();
  world.sh(`
    git clone -q . ../far; git -c protocol.file.allow=always submodule -q add ../far sub
    mkdir src; echo a > src/a; git add src; git commit -qm Sub
    git clone -q ../far inner; git init -q unborn; for d in sub inner unborn; do echo mine > $d/new.c; done`);
  const before = contentsOf(world.cwd);
  const [, replaced, removed, made, moved] = await world.swarm(
    '$ rm -r sub inner unborn; ln -s notes.txt sub; echo x > inner; echo x > unborn',
    '$ git rm -q --cached sub; rm -r sub inner unborn',
    '$ echo work > work.txt; git init -q fixture; git init -q src',
    '$ git mv sub moved',
  );
  const conflicts = [{ id: replaced.id, files: ['inner', 'sub', 'unborn'] }];
  expect(await world.merge(replaced.id)).toMatchObject({ merged: [], conflicts });
  expect(await world.merge(replaced.id, { markers: true })).toMatchObject({ files: [], conflicts });
  expect([removed.worktree.state, contentsOf(world.cwd)]).toEqual(['unchanged', before]);

  const kept = ['fixture', 'src'].map((name) => join(made.cwd, name));
  expect(await world.merge(made.id)).toMatchObject({ files: ['work.txt'], kept });
  expect(kept.map((folder) => existsSync(join(folder, '.git')))).toEqual([true, true]);
  expect([await world.diff(made.id), (await world.merge(made.id)).files]).toEqual([['+work'], []]);
  expect(await world.merge(moved.id)).toMatchObject({
    kept: [join(moved.cwd, 'moved')],
    warnings: [expect.stringMatching(/submodules.*: sub\./)],
  });
});

test("what git ignores is saved, masked, to the agent's output before its worktree goes", async () => {
  const world = await createTreeWorld();
  world.write('.gitignore', 'out/\nnode_modules/\n');
  world.write('key.txt', API_KEY);
  const make = 'mkdir out node_modules; touch node_modules/a; (echo found; cat key.txt) > out/report.md';
  const [, only, also] = await world.swarm(`$ ${make}`, `$ ${make}; touch new`);
  const folderOf = ({ dir }) => join(dir, 'output/ignored');
  expect(only).toMatchObject({ worktree: { state: 'unchanged' }, notes: [expect.stringContaining(folderOf(only))] });
  expect(await world.merge(also.id)).toMatchObject({ files: ['new'], saved: [folderOf(also)] });
  for (const folder of [only, also].map(folderOf)) {
    expect(Object.keys(contentsOf(folder))).toEqual(['out', 'out/report.md']);
    expect(readFileSync(join(folder, 'out/report.md'), 'utf8')).toMatch(/^found\n./);
    expect(readFileSync(join(folder, 'out/report.md'), 'utf8')).not.toContain(API_KEY);
  }
});

test('what cannot be saved is named, and what an earlier turn saved makes way', async () => {
  const world = await createTreeWorld();
  world.write('.gitignore', 'out\nnode_modules/\nbuild/\n*.log\n');
  const long = `${'n'.repeat(240)}.log`;
  const make = 'mkdir build node_modules; touch build/a node_modules/a; truncate -s 11M big.log; ln -s x link.log';
  const { id, dir, notes } = await world.apart(`${make}; touch out ${long}`);
  const lost = expect.stringMatching(/could not be saved.*: big.log, build\/, link.log\.$/);
  expect(notes).toContainEqual(lost);
  await world.request('resume', {
    id,
    caller: { cwd: world.cwd, env: world.env },
    prompt: `$ ${make}; mkdir out; touch out/a new`,
  });
  await world.request('wait', { id });
  expect(await world.merge(id)).toMatchObject({ files: ['new'], warnings: [lost] });
  expect(Object.keys(contentsOf(join(dir, 'output/ignored'))).sort()).toEqual([long, 'out', 'out/a']);
});

test('a branch or a stash keeps its worktree until it is fetched, and a sparse checkout is no change', async () => {
  const world = await createTreeWorld();
  world.sh(`
    git switch -qc mine; git commit -qm Mine --allow-empty; git switch -q -
    mkdir in out; echo a | tee in/a out/a out/b; git add .; git commit -qm Two; git sparse-checkout set in`);
  const [, branched, sparse, hidden] = await world.swarm(
    '$ git switch -qc "it\'s"; touch fix; git add fix; git commit -qm Fix; git switch -q --detach HEAD~; touch s; git stash -u',
    '$ git sparse-checkout set out; echo b > out/b',
    '$ echo b > in/a; git commit -qam Hidden; git sparse-checkout set out',
  );
  const { warnings } = await world.merge(branched.id);
  expect([warnings.length, existsSync(branched.cwd)]).toEqual([2, true]);
  for (const warning of warnings) world.sh(/git fetch .*(?=\.$)/.exec(warning)[0]);
  expect([world.git('log', '-1', '--format=%s', "from-agent/it's"), world.exists('s')]).toEqual(['Fix', true]);
  expect([(await world.merge(branched.id)).warnings, existsSync(branched.cwd)]).toEqual([[], false]);

  expect(await world.merge(sparse.id)).toMatchObject({ files: ['out/b'], warnings: [] });
  expect(await world.merge(hidden.id)).toMatchObject({ files: [], warnings: [expect.stringMatching(/kept.*in\/a/)] });

  // As if a crash had come before its removal.
  world.sh(`mkdir ${sparse.cwd} ${sparse.cwd}.git`);
  await world.crashDaemon();
  await world.cli('start');
  await until(() => !existsSync(`${sparse.cwd}.git`));
  expect([existsSync(sparse.cwd), existsSync(hidden.cwd)]).toEqual([false, true]);
});

test.runIf(process.getuid() !== 0)('what cannot be read is not deleted, and keeps its worktree', async () => {
  const world = await createTreeWorld();
  world.sh('mkdir old; echo a > old/a');
  const { id, cwd } = await world.apart('mkdir shut; touch new locked shut/a; chmod 0 locked shut; chmod 644 old');
  expect(await world.diff(id, { step: 1 })).toEqual([]);
  const warnings = [expect.stringMatching(/cannot be read: \S+locked, \S+old, \S+shut\./)];
  expect(await world.merge(id)).toMatchObject({ files: ['new'], warnings });
  world.sh('chmod 755 locked shut old', cwd);
  expect(await world.merge(id)).toMatchObject({ files: ['locked', 'shut/a'], warnings: [] });
  expect([world.read('old/a'), existsSync(cwd)]).toEqual(['a\n', false]);
});

test("a crash while a worktree is made leaves nothing, in the home or in the user's .git", async () => {
  const world = await createTreeWorld();
  const worktrees = () => readdirSync(join(world.env.AGENTD_HOME, 'worktrees'));
  // Copying a pipe waits for a writer.
  world.sh('mkfifo .git/info/sparse-checkout; echo untracked > new.txt');
  const git = contentsOf(world.path('.git'));
  const { id } = await world.start('$ true', { worktree: true });
  await until(() => world.exists(`../home/worktrees/${id}.git/config`));
  await world.crashDaemon();
  expect(await world.cli('rm', id)).toMatchObject({ exitCode: 0 });
  expect([worktrees(), world.model.requests, contentsOf(world.path('.git'))]).toEqual([[], [], git]);
});

test('a folder that nobody may write to is copied as it is, and goes with its worktree', async () => {
  const world = await createTreeWorld();
  world.sh('mkdir fixed; echo old > fixed/a; chmod 555 fixed');
  const { id, cwd, result } = await world.apart('touch new; ls -ld fixed');
  await world.merge(id);
  expect([result.includes('dr-xr-xr-x'), world.modeOf('fixed'), existsSync(cwd)]).toEqual([true, '555', false]);
  world.sh('chmod 755 fixed');
});

test('work can be merged after the commit that it started on has gone', async () => {
  const world = await createTreeWorld();
  const { id } = await world.apart('echo work > work.txt');
  world.sh('git commit -q --amend -m Other; git reflog expire --expire=all --all; git gc -q --prune=now');
  expect([await world.diff(id), (await world.merge(id)).files]).toEqual([['+work'], ['work.txt']]);
});
