import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { packagePath } from '../../shared/node/package.ts';
import { REQUESTS } from '../../shared/protocol/script.ts';
import { call } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { createWorkflowWorld, REFUSAL } from './world.ts';

const [, SCRIPT] = /```js\n([^]*?)```/.exec(readFileSync(packagePath('docs/guides/write-a-workflow.md'), 'utf8'));

test("the guide's script audits, fixes, reviews, asks and lands", async () => {
  let isDown = true;
  const world = await createWorkflowWorld('', ({ text, step, results }) => {
    const [, audited] = /List the bugs in src\/(\w+)/.exec(text) ?? [];
    const [, fixed] = /Fix bugs in src\/(\w+)/.exec(text) ?? [];
    if (audited === 'down' && isDown) return REFUSAL;
    if (audited) return JSON.stringify({ bugs: ['good', 'sloppy'].includes(audited) ? ['It is wrong.'] : [] });
    if (fixed) return step === 0 ? call('Bash', { command: `echo ${fixed} fix > src/${fixed}` }) : 'Fixed.';
    if (step === 0) return call('Bash', { command: 'cat src/*' });
    return JSON.stringify({ approved: results[0].includes('good fix'), reason: 'Sloppy.' });
  });
  for (const name of ['clean', 'down', 'good', 'sloppy']) world.write(`src/${name}`, 'old\n');
  world.write('.agentd/workflows/audit.js', SCRIPT);
  world.sh('git add --all && git commit --quiet --message=More');

  const tried = await world.json('workflow', 'run', 'audit', '--dry-run');
  expect([tried.errors, [...new Set(tried.steps.map(({ phase }) => phase))]]).toEqual([[], tried.phases]);

  const args = ['--args', '{"verify": "test -e src/clean"}'];
  const { stdout: id } = await world.cli('workflow', 'run', 'audit', '--mode', 'yolo', '--detach', ...args);
  const question = await world.question();
  expect(JSON.stringify(question)).toMatch(/Land these fixes\?\\nsrc\/good: agentd diff a\w+"/);
  expect(world.read('src/good')).toBe('old\n');
  await world.answer(question, 'yes');
  const report = (down) => `src/clean: clean\nsrc/down: ${down}\nsrc/good: landed\nsrc/sloppy: rejected: Sloppy.`;
  expect((await world.wait({ id })).data).toBe(report('the audit failed'));
  expect(world.git('show', '--format=%s', '--name-only')).toBe('Fix bugs in src/good\n\nsrc/good');
  expect([world.read('src/good'), world.read('src/sloppy'), await world.diff(id)]).toEqual([
    'good fix\n',
    'old\n',
    ['-old', '+good fix'],
  ]);

  isDown = false;
  const before = world.asked().length;
  await world.reopen(id, { retry: true, onAsk: 'wait' });
  await world.answer(await world.question(), 'yes');
  expect((await world.wait({ id })).data).toBe(report('clean'));
  expect(world.asked()).toHaveLength(before + 1);
});

const MISTAKES = `
const work = await agent('go', { details: true, schema: { properties: { bugs: { items: { properties: { line: {} } } } } } });
work.result?.bugs[0].line;
const [text, output] = await parallel([() => agent('go'), () => sh('ls')]);
text?.trim() + '' + output?.code;
await pipeline(['a'], (name) => agent(name), (answer, name, index) => answer.trim() + name.trim() + index.toFixed());
${[
  "(await agent('go')).trim()",
  'work.result?.bugs[0].lien',
  "agent('go', { isolaton: 'worktree' })",
  "sh('ls', { in: await agent('go') })",
  'output?.trim()',
  'process.env',
]
  .map((mistake) => `// @ts-expect-error\n${mistake};`)
  .join('\n')}`;

test("the types pass the guide's script, have every option, and catch mistakes", async () => {
  const folder = scratchFolder();
  for (const name of ['agentd.d.ts', 'jsconfig.json']) cpSync(packagePath(`workflows/${name}`), join(folder, name));
  const options = { agent: 'Agent', sh: 'Sh', ask: 'Ask', merge: 'Merge' };
  const everyOption = Object.entries(options).map(([kind, type]) => {
    const names = Object.keys(REQUESTS[kind].shape).filter((name) => !/^(prompt|command|question|works)$/.test(name));
    return `/** @type {(keyof Workflow.${type}Options)[]} */\nconst ${kind}s = ${JSON.stringify(names)};`;
  });
  writeFile(join(folder, 'audit.js'), SCRIPT);
  writeFile(join(folder, 'mistakes.js'), MISTAKES);
  writeFile(join(folder, 'options.js'), everyOption.join('\n'));
  const { all } = await execa(packagePath('node_modules/.bin/tsc'), ['-p', 'jsconfig.json'], {
    cwd: folder,
    all: true,
    reject: false,
  });
  expect(all).toBe('');
});
