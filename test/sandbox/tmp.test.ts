import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createConnectedWorld } from '../support/connected-world.ts';
import { call, report } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { delegate } from '../support/world.ts';
import { IN_SANDBOX } from './support.ts';

const sh = (command, more) => ['Bash', { command: `${IN_SANDBOX}; ${command}`, ...more }];
const read = (path) => ['Read', { path }];
const write = (path, content = 'new\n') => ['Write', { path, content }];
const edit = (path) => ['Edit', { path, old_string: 'quince', new_string: 'pear' }];
const ASKS = expect.stringContaining('needs approval');
const FORBIDDEN = expect.stringContaining('forbids');

/** `tmp` is a folder in the real /tmp that the sandbox knows nothing of. Each row is a call and its result. */
async function tmpWorld() {
  const plays = {};
  const world = await createConnectedWorld(({ name, step, last }) => {
    const next = plays[name][step]?.[0];
    return next ? call(...(typeof next === 'function' ? next(last) : next)) : report(`Done: ${last}`);
  });
  let runs = 0;
  async function play(rows, options) {
    const name = `run${++runs}`;
    plays[name] = rows;
    const record = await world.finish(`<<${name}>>`, { mode: 'auto', onAsk: 'deny', ...options });
    expect(world.resultsOf(name)).toEqual(rows.map(([, result]) => result));
    return record;
  }
  return { ...world, plays, play, tmp: scratchFolder() };
}

test("file tools and commands have one /tmp, which is the session's", async () => {
  const { play, plays, tmp } = await tmpWorld();
  plays.child = [[read(`${tmp}/a.log`)]];
  const { dir, notes } = await play([
    [sh(`mkdir ${tmp} && echo quince > ${tmp}/a.log && ln -s ${tmp}/a.log ${tmp}/link`), '[No output.]'],
    [read(`${tmp}/a.log`), '1\tquince'],
    [read(`${tmp}/link`), '1\tquince'],
    [['Grep', { pattern: 'quince', path: '/tmp' }], `${tmp}/a.log:1:quince`],
    [['Glob', { pattern: `${tmp}/*.log`, path: tmp }], `${tmp}/a.log`],
    [delegate('child', { subagent_type: 'explore' }), expect.stringContaining('Done: 1\tquince')],
    [edit(`${tmp}/a.log`), expect.stringContaining(` in ${tmp}/a.log.`)],
    [write(`${tmp}/b.txt`), expect.stringContaining(`Created ${tmp}/b.txt`)],
    [sh('cat a.log b.txt; rg -c pear', { cwd: tmp }), 'pear\nnew\na.log:1\n'],
    [['apply_patch', { input: `*** Add File: ${tmp}/c.txt\n+plum\n*** End Patch` }], `Created ${tmp}/c.txt.`],
    [sh(`cat ${tmp}/c.txt`), 'plum\n'],
    [read(`${tmp}/absent`), expect.stringContaining(`${tmp}/absent`)],
  ]);
  const real = join(dir, 'tmp/shared', tmp.slice('/tmp'.length), 'b.txt');
  expect([existsSync(`${tmp}/b.txt`), readFileSync(real, 'utf8')]).toEqual([false, 'new\n']);
  expect(notes).toContain(`${tmp}/b.txt was written in the sandbox's /tmp, and so is ${real}.`);
});

test('the real /tmp is read where only it has the file, and written only with leave', async () => {
  const { play, tmp, path } = await tmpWorld();
  for (const name of ['given', 'other']) writeFile(`${tmp}/${name}`, 'quince\n');
  await play([
    [read(`${tmp}/given`), '1\tquince'],
    [edit(`${tmp}/given`), ASKS],
    [write(`${tmp}/given`), ASKS],
    [write(`${tmp}/other`), expect.stringContaining('Created')],
    [read(`${tmp}/other`), '1\tnew'],
    [write(path('../beside')), ASKS],
  ]);
  expect(readFileSync(`${tmp}/other`, 'utf8')).toBe('quince\n');

  const created = expect.stringContaining('Created');
  await play([[write(`${tmp}/allowed`), created]], { allow: [`Edit(${tmp}/allowed)`] });
  await play([[write(`${tmp}/yolo`), created]], { mode: 'yolo' });
  await play([[write(`${tmp}/broad`), created]], { allow: ['Edit'] });
  await play([[write(`${tmp}/manual`), ASKS]], { mode: 'manual' });
  expect(['allowed', 'yolo', 'broad'].filter((name) => existsSync(`${tmp}/${name}`))).toEqual(['allowed', 'yolo']);
});

test('rules and guards hold in that /tmp, also for the links that a command makes there', async () => {
  const { play, tmp, env, path, exists } = await tmpWorld();
  writeFile(join(env.HOME, '.ssh/id'), 'quince\n');
  const links = `ln -s ~/.ssh/id key; ln -s ~ home; ln -s ${path('.git')} git; ln -s ../../.. session`;
  await play(
    [
      [sh(`mkdir ${tmp} && cd ${tmp} && echo quince | tee secret$x open; ${links}`), 'quince\n'],
      [read(`${tmp}/key`), ASKS],
      [write(`${tmp}/home/.bashrc`), ASKS],
      [write(`${tmp}/git/hooks/pre-commit`), ASKS],
      [read(`${tmp}/session/wire.jsonl`), ASKS],
      [write(`${tmp}/session/meta.json`), ASKS],
      [read(`${tmp}/secret`), FORBIDDEN],
      [['Grep', { pattern: 'quince', path: tmp }], `${tmp}/open:1:quince`],
      [write(`${tmp}/locked/file`), FORBIDDEN],
    ],
    { deny: [`Read(${tmp}/secret)`, `Edit(${tmp}/locked)`] },
  );
  expect([existsSync(join(env.HOME, '.bashrc')), exists('.git/hooks/pre-commit')]).toEqual([false, false]);
});

test('what a sandboxed command leaves running is a task that can be stopped', async () => {
  const { play, sleep } = await tmpWorld();
  const stop = (last) => ['TaskStop', { task_id: /\bb[0-9a-f]{8}\b/.exec(last)[0] }];
  const { notes } = await play([
    [sh('echo a & wait'), 'a\n'],
    [sh(`env -i setsid ${sleep.command} >/dev/null 2>&1 &`), expect.stringContaining('task_id')],
    [['TaskList', {}], expect.stringMatching(/^b\w+ \(.*\): command, running$/)],
    [stop, expect.stringContaining('none of its processes is left')],
  ]);
  expect(notes).toEqual([]);
});
