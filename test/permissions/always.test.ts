import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { loadSavedRules, projectOf, removeSavedRule, saveRules } from '../../daemon/config/saved-rules.ts';
import { prefixOf } from '../../daemon/policy/shell/prefix.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { createStage, sh, write } from './stage.ts';

test('a prefix is offered only where it does not amount to anything', () => {
  const prefixes = ['npm test', 'npm run build:web', 'git commit', 'python3 -m pytest', 'npx vitest', 'cargo test'];
  expect(prefixes.map((prefix) => prefixOf(`${prefix} -x y`))).toEqual(prefixes);
  const open =
    'bash x,sudo npm test,python x.py,python -m http.server,rm x,npx cowsay,npm run --x,npm run $X,npm testx,npm install x,git -c a=b commit,git push,make test,./pytest,yarn run sh,env pytest';
  expect(open.split(',').filter(prefixOf)).toEqual([]);
});

test("a person's Always allows prefixes and folders, short of ask rules, and --always only what it did", async () => {
  const stage = await createStage('[permissions]\nask = ["Bash(mkdir asked*)"]');
  stage.plays.root = [
    sh('mkdir a'),
    sh('mkdir b && touch c'),
    sh('mkdir d'),
    sh('mkdir asked'),
    sh('mkdir e > f'),
    write('src/[id]/one'),
    write('src/[id]/deep/two'),
    write('src/three'),
  ];
  const { id } = await stage.start('<<root>>', { mode: 'manual' });
  const next = async (summary) => {
    const [request] = await stage.open();
    expect(request.summary).toBe(summary);
    return request;
  };
  await stage.cli('approve', (await next('Bash mkdir a')).id, '--always');
  const compound = await next('Bash mkdir b && touch c');
  expect((await stage.cli('approvals')).stdout).toContain('"Always" allows Bash(mkdir *), Bash(touch c).');
  await stage.cli('approve', compound.id, '--similar');

  const asked = await next('Bash mkdir asked');
  expect(asked).not.toHaveProperty('similar');
  await expect(stage.decide(asked, 'approved', { save: true })).rejects.toThrow('cannot be saved');
  await stage.decide(asked, 'denied');
  await stage.decide(await next('Bash mkdir e > f'), 'denied');
  await stage.decide(await next('Write src/[id]/one'), 'approved', { always: true, similar: true });
  await stage.decide(await next('Write src/three'), 'denied');
  const { denied } = await stage.request('wait', { id });
  expect(['d', 'src/[id]/deep/two'].map(stage.exists)).toEqual([true, true]);
  expect(denied.at(-1)).toMatchObject({ tool: 'Write', by: 'user', rules: ['Edit(./**)'] });
});

test('Always for the whole workspace gives way to ask rules too, and a saved script holds in a later session', async () => {
  const stage = await createStage('[permissions]\nask = ["Edit(asked/**)"]');
  stage.plays.root = [sh('mkdir -p a > out'), write('top'), write('src/free'), write('asked/one')];
  await stage.start('<<root>>', { mode: 'manual' });
  await stage.cli('approve', (await stage.open())[0].id, '--save');
  await stage.cli('approve', (await stage.open())[0].id, '--similar');
  expect((await stage.open())[0].summary).toBe('Write asked/one');
  await stage.decide((await stage.open())[0], 'denied');
  const scripts = ['mkdir -p a > out', 'mkdir -p a > other'];
  expect(
    await stage.fates(
      scripts.map((script) => sh(script)),
      { mode: 'manual' },
    ),
  ).toEqual(['ran', 'asks']);
});

test('a saved rule holds in the project and its worktrees, nowhere else, and until it is removed', async () => {
  const stage = await createStage();
  const [linked, other] = [join(scratchFolder(), 'linked'), scratchFolder()];
  execaSync('git', ['worktree', 'add', '--detach', linked], { cwd: stage.cwd, env: stage.env });
  stage.plays.root = [sh('mkdir a')];
  await stage.start('<<root>>', { mode: 'manual', worktree: true });
  await stage.cli('approve', (await stage.open())[0].id, '--save');
  expect(await stage.json('rules')).toEqual([{ rule: 'Bash(mkdir *)', project: stage.cwd }]);

  const fateIn = async (cwd) => (await stage.fates([sh('mkdir -p b')], { mode: 'manual', cwd }))[0];
  expect([await fateIn(stage.cwd), await fateIn(linked), await fateIn(other)]).toEqual(['ran', 'ran', 'asks']);
  writeFile(join(other, '.git'), readFileSync(join(linked, '.git'), 'utf8'));
  expect(projectOf(other)).toBe(other);

  expect((await stage.cli('rules', '--remove', 'Bash(mkdir)')).exitCode).toBe(2);
  await stage.cli('rules', '--remove', 'Bash(mkdir *)');
  expect(await fateIn(stage.cwd)).toBe('asks');
});

test("saving and removing keep the user's own lines, whatever a rule or a folder holds", async () => {
  const home = scratchFolder();
  const mine = '# mine\r\nNetwork(a.example) # docs\n\n"Bash(ls)" in "/p" # why\n';
  writeFile(`${home}/allowed.txt`, mine);
  const odd = { rule: 'Bash(echo "#" in "/"\nNetwork(*))', project: '/a "b" #c' };
  await Promise.all([saveRules(home, [odd]), saveRules(home, [odd])]);
  expect((await loadSavedRules(home)).slice(1)).toEqual([{ rule: 'Bash(ls)', project: '/p' }, odd]);
  await removeSavedRule(home, odd);
  expect(readFileSync(`${home}/allowed.txt`, 'utf8')).toBe(mine);
});
