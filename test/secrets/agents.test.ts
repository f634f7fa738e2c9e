import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createStage, read, sh } from '../permissions/stage.ts';
import { API_KEY, until } from '../support/world.ts';
import { GITHUB, PASSWORD, plain } from './made-up.ts';

/** The files of the sessions that hold the text. */
function holders(stage, text) {
  const entries = readdirSync(join(stage.env.AGENTD_HOME, 'sessions'), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  return files.filter((file) => readFileSync(file, { encoding: 'utf8', flag: 'a+' }).includes(text));
}

const firstLines = (stage, name) => stage.resultsOf(name).map((text) => plain(text).split('\n')[0]);

test('commands get a credential only by a rule, and both the model and the user are told the rule', async () => {
  const stage = await createStage(
    '[permissions]\nallow = ["Env(A_TOKEN)", "Env(ANTHROPIC_AUTH_TOKEN)"]\nask = ["Bash(true)"]',
  );
  Object.assign(stage.env, { A_TOKEN: PASSWORD, B_TOKEN: GITHUB, C_TOKEN: 'ccc', ANTHROPIC_AUTH_TOKEN: 'key' });
  stage.write('check.sh', 'echo "Please set C_TOKEN"; exit 1');
  stage.plays.root = [
    sh('echo "$A_TOKEN,$B_TOKEN,$ANTHROPIC_AUTH_TOKEN"'),
    sh('sh check.sh'),
    sh('true'),
    sh('echo ${#B_TOKEN}'),
  ];
  const { id } = await stage.start('<<root>>', { onAsk: 'wait' });
  const [request] = await stage.open();
  await stage.cli('permit', id, '--allow', 'Env(B_TOKEN)');
  await stage.decide(request, 'approved');
  const { notes } = await stage.request('wait', { id });
  expect(firstLines(stage, 'root')).toEqual(['#,,', 'Please set C_TOKEN', '[No output.]', `${GITHUB.length}`]);
  for (const [index, name] of ['B_TOKEN', 'C_TOKEN'].entries())
    for (const told of [stage.resultsOf('root')[index], notes[index]]) expect(told).toContain(`--allow 'Env(${name})'`);
});

test('no result, saved output or preview holds a secret, even one from a file that appears during the run', async () => {
  const stage = await createStage('[permissions]\nask = ["Edit(notes.txt)"]');
  stage.write('apps/web/.env.local', `API_TOKEN=${PASSWORD}\n`);
  stage.write('notes.txt', `one\n${PASSWORD} ${API_KEY}\n`);
  const late = 'made-up-LATE-secret-1';
  stage.plays.root = [
    sh('cat notes.txt'),
    ['Edit', { path: 'notes.txt', old_string: 'one', new_string: 'two' }],
    [
      'Bash',
      {
        command: 'tail -n 1 notes.txt | head -c 12; sleep 0.2; tail -n 1 notes.txt | tail -c +13; touch printed',
        run_in_background: true,
      },
    ],
    sh('until [ -e printed ]; do sleep 0.02; done'),
    sh('mkdir new; printf "B_SECRET=made-up-%s-secret-1\\n" LATE > new/.env; cat new/.e*; seq 20000'),
    sh('echo "API_TOKEN=[masked:0123abcd]" > apps/web/.env.local'),
  ];
  const { id } = await stage.start('<<root>>', { onAsk: 'wait' });
  const [request] = await stage.open();
  expect(plain(request.detail)).toContain('+two\n # #');
  await stage.decide(request, 'approved');
  await stage.request('wait', { id });
  expect(JSON.stringify(stage.model.from('root').at(-1))).toContain('only stands for a secret');
  expect([stage.read('notes.txt'), stage.read('apps/web/.env.local')]).toEqual([
    `two\n${PASSWORD} ${API_KEY}\n`,
    `API_TOKEN=${PASSWORD}\n`,
  ]);
  await until(() => holders(stage, late).length === 0);
  expect([PASSWORD.slice(0, 12), API_KEY].flatMap((text) => holders(stage, text))).toEqual([]);
});

test("an agent in a worktree does not see the secrets of the user's checkout", async () => {
  const stage = await createStage();
  stage.write('.git/info/exclude', '.env\n');
  stage.write('.env', `API_TOKEN=${PASSWORD}\n`);
  stage.plays.root = [sh(`cat ${stage.cwd}/.e*`)];
  await stage.finish('<<root>>', { worktree: true });
  expect(firstLines(stage, 'root')).toEqual(['API_TOKEN=#']);
});

test('a read-only agent cannot open a secret file, whatever the mode and the rules', async () => {
  const stage = await createStage();
  for (const file of ['.env', 'a/.env.test', '.env.example']) stage.write(file, 'PORT=1\n');
  for (const file of ['../user/.npmrc', 'a/.npmrc']) stage.write(file, `//r.example/:_authToken=${PASSWORD}\nPORT=1\n`);
  stage.write('.npmrc', 'save-exact=true\n');
  symlinkSync('.env', stage.path('innocent'));
  const closed = [
    ...['.env', 'a/.env.test', 'innocent', '~/.npmrc', 'a/.npmrc'].map(read),
    sh('cat .env'),
    sh('grep x < ~/.npmrc'),
  ];
  const open = [read('.env.example'), read('.npmrc'), ['Grep', { pattern: 'PORT' }]];
  for (const mode of ['auto', 'yolo']) {
    const fates = await stage.fates([...closed, ...open], { type: 'explore', mode, allow: ['Read(.env)'] });
    expect(fates).toEqual([...closed.map(() => 'refused'), 'ran', 'ran', 'ran']);
  }
  expect(stage.resultsOf('run2').at(-1)).toBe('.env.example:1:PORT=1');
});
