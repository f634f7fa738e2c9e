import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { withReserve } from '../../daemon/journal/full-disk.ts';
import { call, HANG } from '../support/model-server.ts';
import { writeFile } from '../support/scratch.ts';
import { until } from '../support/world.ts';
import { readJsonLines, shareDaemon, steps } from './stage.ts';

const daemon = shareDaemon();

const wireOf = ({ dir }) => join(dir, 'wire.jsonl');
const isOnDisk = ({ id }) => !readdirSync(join(daemon.home, 'running')).includes(id);
const edit = (path, change) => writeFileSync(path, change(readFileSync(path, 'utf8')));

/** Makes the next save of a file fail as on a full disk, until the result is called. */
function fillDiskFor(path) {
  writeFile(`${path}.new`, '');
  rmSync(`${path}.new`);
  symlinkSync('/dev/full', `${path}.new`);
  return () => rmSync(`${path}.new`);
}

test.runIf(existsSync('/dev/full'))(
  'a full disk fails the agent that hit it, and all is saved once there is room',
  async () => {
    const stage = await daemon.stage(
      steps({ root: [{ text: 'Half way.', calls: [['TodoList', {}]] }, HANG], other: ['Fine.'] }),
    );
    const root = await stage.start('<<root>>');
    await until(() => stage.model.requests.length === 2);
    const [freeResult, freeMeta] = ['output/result.md', 'meta.json'].map((name) => fillDiskFor(join(root.dir, name)));
    await daemon.ask('pause', { id: root.id });

    const failed = await stage.wait(root);
    expect(failed).toMatchObject({ reason: 'storage', partial: true, error: expect.stringMatching(/disk .* is full/) });
    expect((await stage.run('<<other>>')).status).toBe('completed');
    freeResult();
    freeMeta();
    await until(() => isOnDisk(root));
    expect(JSON.parse(readFileSync(join(root.dir, 'meta.json'), 'utf8'))).toMatchObject(failed);
    expect(readFileSync(join(root.dir, 'output/result.md'), 'utf8')).toBe(failed.result);
  },
);

test.runIf(existsSync('/dev/full'))(
  'the room that a daemon keeps is given up for a full disk, and only for that',
  () => {
    const isKept = () => existsSync(join(daemon.home, 'reserve'));
    expect(() => withReserve(daemon.home, () => readFileSync(daemon.home))).toThrow(/EISDIR/);
    expect(isKept()).toBe(true);
    withReserve(daemon.home, () => isKept() && writeFileSync('/dev/full', 'a lock'));
    expect(isKept()).toBe(false);
  },
);

test('a write that stops half way leaves whole lines, and the agent can be resumed', async () => {
  let isFull = true;
  const stage = await daemon.stage(({ step }) =>
    isFull ? call('TodoList', { filler: `${step}`.repeat(20_000) }) : 'Done.',
  );
  await daemon.stop();
  await daemon.start('ulimit -f 128');
  const root = await stage.run('Fill the journal.');
  expect(root).toMatchObject({ reason: 'storage', error: expect.stringContaining('cannot be written') });
  const saved = readJsonLines(wireOf(root));

  isFull = false;
  await daemon.stop();
  await daemon.start();
  expect((await stage.resume(root)).result).toBe('Done.');
  expect(readJsonLines(wireOf(root)).slice(0, saved.length)).toEqual(saved);
});

test('a torn last line is dropped, and derived files are rebuilt', async () => {
  const stage = await daemon.stage(() => 'Done.');
  const root = await stage.run('Hello.');
  await until(() => isOnDisk(root));
  const events = await daemon.events(root.id);
  appendFileSync(wireOf(root), '{"seq":99,"type":"message.assis\0\0\0');
  writeFileSync(join(root.dir, 'context.jsonl'), '{"role":');
  for (const meta of ['', '{"version":1}']) {
    writeFileSync(join(root.dir, 'meta.json'), meta);
    expect(await stage.show(root)).toEqual(root);
  }
  expect(await daemon.events(root.id)).toEqual(events);

  await stage.resume(root, 'Again.');
  expect(readJsonLines(wireOf(root)).slice(0, events.length)).toEqual(events);
  expect(readJsonLines(join(root.dir, 'context.jsonl'))).toHaveLength(6);
});

test('an ended agent whose last line is torn keeps its end, or without a record is interrupted', async () => {
  const stage = await daemon.stage(() => 'Done.');
  const [recorded, bare] = [await stage.run('Hello.'), await stage.run('Hello.')];
  await until(() => isOnDisk(recorded) && isOnDisk(bare));
  for (const agent of [recorded, bare]) edit(wireOf(agent), (text) => text.slice(0, -20));
  rmSync(join(bare.dir, 'meta.json'));

  const interrupted = { status: 'failed', reason: 'interrupted' };
  expect(await Promise.all([stage.show(bare), stage.show(bare)])).toMatchObject([interrupted, interrupted]);
  expect(await stage.resume(bare)).toMatchObject({ status: 'completed', result: 'Done.', steps: 1 });
  expect(await stage.resume(recorded, 'Again.')).toMatchObject({ status: 'completed', steps: 2 });
  const end = readJsonLines(wireOf(recorded)).find(({ type }) => type === 'turn.ended');
  expect(end).toMatchObject({ at: recorded.endedAt, outcome: { status: 'completed' }, result: 'Done.' });
});

test('a record with a missing or wrong field is rebuilt from the journal', async () => {
  const stage = await daemon.stage(() => 'Done.');
  const root = await stage.run('Hello.');
  const faults = [
    { treeUsage: undefined },
    { usage: { input: 'many' } },
    { createdAt: 'yesterday' },
    { status: 'fine' },
    { description: null },
    { notes: 'none' },
    { worktree: true },
    { kind: 'swarm' },
    { parentId: root.id },
  ];
  await until(() => isOnDisk(root));
  const path = join(root.dir, 'meta.json');
  const sound = readFileSync(path, 'utf8');
  for (const fault of faults) {
    writeFileSync(path, JSON.stringify({ ...JSON.parse(sound), ...fault }));
    expect((await daemon.ask('list', { all: true })).records).toContainEqual(root);
    await until(() => isDeepStrictEqual(JSON.parse(readFileSync(path, 'utf8')), JSON.parse(sound)));
  }
});

test('a damaged agent says what is wrong, hides no other, and can be removed', async () => {
  const stage = await daemon.stage(() => 'Done.');
  const damages = [
    [(text) => text.replace('\n', '\ngarbage\n'), /damaged line, which begins "garbage"/],
    [(text) => text.replace('\n', '\nnull\n'), /damaged line, which begins "null"/],
    [(text) => `${text}\n`, /blank line/],
    [(text) => text.slice(text.indexOf('\n') + 1), /first event is missing/],
    [() => '', /no events/],
    [(text) => text.replace('"description":', '"other":'), /no valid "description"/],
    [(text) => text.replace(/"version":\d+/, '"version":999'), /newer agentd/],
  ];
  const sound = await stage.run('Hello.');
  for (const [damage, message] of damages) {
    const agent = await stage.run('Hello.');
    await until(() => isOnDisk(agent));
    edit(wireOf(agent), damage);
    rmSync(join(agent.dir, 'meta.json'));
    const { records, problems } = await daemon.ask('list', { all: true });
    expect(records).toContainEqual(sound);
    expect(problems).toEqual([expect.stringMatching(message)]);
    await expect(stage.resume(agent)).rejects.toThrow(message);
    expect(await daemon.ask('remove', { ids: [agent.id] })).toEqual({ removed: [agent.id] });
  }
});

test('an agent that was unreadable at recovery is not stuck as running once it is repaired', async () => {
  const stage = await daemon.stage(() => (stage.model.requests.length > 1 ? 'Done.' : HANG));
  const root = await stage.start('Hello.');
  await until(() => stage.model.requests.length);
  await daemon.kill();
  appendFileSync(wireOf(root), 'garbage\n');
  await daemon.start();
  await expect(stage.show(root)).rejects.toThrow(/damaged line/);

  edit(wireOf(root), (text) => text.replace('garbage\n', ''));
  expect(await stage.show(root)).toMatchObject({ status: 'failed', reason: 'interrupted' });
  expect((await stage.resume(root)).result).toBe('Done.');
});

test('a crash just after the last event loses neither the answer nor its file', async () => {
  const stage = await daemon.stage(() => 'The answer.');
  const [unfiled, unended] = [await stage.run('Hello.'), await stage.run('Hello.')];
  await daemon.stop();
  edit(wireOf(unended), (text) => text.replace(/.*"turn.ended".*\n/, ''));
  for (const { id, dir } of [unfiled, unended]) {
    rmSync(join(dir, 'output'), { recursive: true });
    writeFileSync(join(daemon.home, 'running', id), '');
  }
  await daemon.start();
  expect(readFileSync(join(unfiled.dir, 'output/result.md'), 'utf8')).toBe('The answer.');
  expect(await stage.resume(unended)).toMatchObject({ status: 'completed', result: 'The answer.', steps: 1 });
  expect(stage.model.requests).toHaveLength(2);
});
