import { expect, test } from 'vitest';
import { call } from '../support/model-server.ts';
import { createWorkflowWorld, REFUSAL } from './world.ts';

/** Each of these would leave a file named `pwned`, if a shell read it as syntax. */
const HOSTILE = `it's $(touch pwned) \`touch pwned\` "; touch pwned; ".txt`;

/** `roles` maps the start of a prompt's line to a function that gives the reply. The last that fits is taken. */
async function createShippedWorld(roles) {
  const world = await createWorkflowWorld('', (request) => {
    const prompt = request.messages.find(({ role, content }) => role === 'user' && roleOf(content)).content;
    const reply = roleOf(prompt)(prompt, request);
    return typeof reply === 'string' || reply.status || reply.calls ? reply : JSON.stringify(reply);
  });
  const roleOf = (prompt) => Object.entries(roles).findLast(([start]) => `\n${prompt}`.includes(`\n${start}`))?.[1];
  const caller = { cwd: world.cwd, env: world.env };
  return {
    ...world,
    named: async (name, args, options = { mode: 'yolo' }) =>
      world.wait(await world.request('workflow', { caller, script: { name }, args, options })),
    commit(files) {
      for (const [file, text] of Object.entries(files)) world.write(file, text);
      world.sh('git add --all && git commit --quiet --message=More');
    },
  };
}

const runs = (command, { step }) => (step === 0 ? call('Bash', { command }) : 'Done.');
const finding = (line, problem, severity = 'low') => ({ file: 'a.js', line, problem, severity });
/** Nobody is there to approve anything, in the mode that asks the most. */
const UNAIDED = { mode: 'manual', onAsk: 'deny' };

test('review reads a branch with its uncommitted and new files, and checks each place once', async () => {
  const world = await createShippedWorld({
    'Review a change': (prompt) => ({
      findings: prompt.includes('at logic')
        ? [finding(1, 'minor'), finding(2, 'real'), finding(3, 'imagined')]
        : [finding(2, 'real too')],
    }),
    'Check what': (prompt) => {
      const [problem, severity] = prompt.includes('imagined')
        ? ['', 'none']
        : prompt.includes('minor')
          ? ['Minor', 'low']
          : ['Both', 'high'];
      return { evidence: 'Seen', problem, severity };
    },
  });
  world.git('switch', '--quiet', '--create', 'topic');
  world.commit({ 'a.js': 'committed\n' });
  world.write('notes.txt', 'uncommitted\n');
  world.write(HOSTILE, 'new\n');

  const { data } = await world.named('review', undefined, UNAIDED);
  expect(data).toMatchObject({
    complete: true,
    reviews: 3,
    findings: [
      { line: 2, problem: 'Both', severity: 'high', confirmed: true },
      { line: 1, problem: 'Minor' },
    ],
    dismissed: [{ line: 3, problem: 'imagined', confirmed: false }],
  });
  expect(world.asked()).toHaveLength(6);
  expect(world.asked()[0]).toMatch(/\+committed[^]*\+uncommitted[^]*Read all of it: "it's/);
  expect(world.asked().filter((prompt) => /- real\n/.test(prompt) && prompt.includes('- real too'))).toHaveLength(1);

  expect((await world.named('review', { paths: HOSTILE, focus: 'speed' })).data.reviews).toBe(1);
  expect(world.asked()[6]).not.toContain('+committed');
  expect((await world.named('review', HOSTILE)).error).toMatch(/Cannot find the changes.*Not a valid object name/);
  expect(world.exists('pwned')).toBe(false);
});

test('review never passes off a failure as a clean review, and a retry pays only for what failed', async () => {
  let [isDown, findings] = [true, []];
  const world = await createShippedWorld({
    'Review a change': (prompt) => (isDown && prompt.includes('at security') ? REFUSAL : { findings }),
    'Check what': () => REFUSAL,
  });
  expect((await world.named('review')).data).toMatchObject({ reviews: 0, findings: [] });
  world.write('notes.txt', 'changed\n');
  const record = await world.named('review');
  expect(record).toMatchObject({
    status: 'failed',
    error: expect.stringMatching(/1 of 3 reviewers failed.*Not today/),
  });

  findings = [finding(1, 'real', 'medium')];
  expect((await world.named('review')).data).toMatchObject({
    complete: false,
    findings: [{ problem: 'real', severity: 'medium', confirmed: false, evidence: expect.stringContaining('failed') }],
    failed: [{ reviewer: 'security' }],
  });

  [isDown, findings] = [false, []];
  const before = world.asked().length;
  expect((await world.resume(record.id, { retry: true })).data).toMatchObject({ complete: true, findings: [] });
  expect(world.asked().length).toBe(before + 1);
});

test('review reads a long diff in parts, and refuses one that is too long', async () => {
  const world = await createShippedWorld({ 'Review a change': () => ({ findings: [] }) });
  const files = (count) => Array.from({ length: count }, (_, at) => [`f${at}`, `line of f${at}\n`.repeat(3000)]);
  world.commit(Object.fromEntries(files(2)));
  expect((await world.named('review', { base: 'HEAD~1', focus: 'speed' })).data.reviews).toBe(2);
  expect(
    world
      .asked()
      .map((prompt) => /line of (f\d)/.exec(prompt)[1])
      .toSorted(),
  ).toEqual(['f0', 'f1']);
  world.commit(Object.fromEntries(files(11)));
  expect((await world.named('review', 'HEAD~2')).error).toMatch(/11 changed files are too much.*"paths"/);
});

const attempts = (commands) => (prompt, request) =>
  runs(commands[['smallest', 'similar', 'edge', 'designs'].findIndex((word) => prompt.includes(word))], request);

test('best-of judges only the attempts that changed something and passed, and leaves the winner to merge', async () => {
  const world = await createShippedWorld({
    'Write it': attempts(['touch broken', 'echo plain > out', 'true', 'echo fine > out']),
    'Choose the best': () => ({ reason: 'Finer', winner: 4 }),
  });
  const { id, data } = await world.named('best-of', { task: 'Write it', n: 4, verify: 'test ! -e broken' });
  expect(data).toMatchObject({
    winner: data.attempts[3].id,
    reason: 'Finer',
    files: ['out'],
    attempts: [{ fault: expect.stringContaining('check') }, { fault: null }, { fault: 'It changed nothing.' }, {}],
  });
  expect(
    world
      .asked()
      .at(-1)
      .match(/<attempt .*|^\+\w+/gm),
  ).toEqual(['<attempt number="2">', '+plain', '<attempt number="4">', '+fine']);
  expect(world.exists('out')).toBe(false);
  await world.merge(id);
  expect([world.read('out'), world.exists('broken')]).toEqual(['fine\n', false]);
});

test('best-of names no winner if no attempt passes or the judge fails', async () => {
  let verdict = REFUSAL;
  const world = await createShippedWorld({
    'Write it': attempts(['echo 1 > out', 'echo 2 > out']),
    'Do nothing': () => REFUSAL,
    'Choose the best': () => verdict,
  });
  expect((await world.named('best-of', 'Do nothing')).error).toMatch(/No attempt passed.*Not today/);
  const { id, error } = await world.named('best-of', { task: 'Write it, twice', n: 2 });
  expect(error).toMatch(/The judge failed.*--retry/);
  verdict = { reason: 'Second', winner: 2 };
  expect((await world.resume(id, { retry: true })).data).toMatchObject({ reason: 'Second', verified: false });
  expect(await world.diff(id)).toEqual(['+2']);
});

const fileIn = (prompt) => JSON.parse(/in one file: (.*)/.exec(prompt)[1]);
const rewrite = (prompt, { step }, content = 'new\n') =>
  [call('Read', { path: fileIn(prompt) }), call('Write', { path: fileIn(prompt), content })][step] ?? 'Rewrote it.';

test('migrate lands a commit for each file that passes, and says what became of the others', async () => {
  let isDown = true;
  const world = await createShippedWorld({
    'Do this in one file': (prompt, request) => {
      if (fileIn(prompt) === 'down' && isDown) return REFUSAL;
      if (fileIn(prompt) === 'fine') return 'That is a comment.';
      return rewrite(prompt, request, fileIn(prompt) === 'breaks' ? 'new bug\n' : 'new\n');
    },
  });
  world.commit({ a: 'old\n', breaks: 'old\n', down: 'old\n', fine: '# old\n', [HOSTILE]: 'old\n', other: 'else\n' });
  const args = {
    task: 'Say new',
    grep: "old|'$(touch pwned)",
    verify: '! grep bug *',
    verifyEach: '! grep ^old "$file" && test -e "$file"',
  };
  const { id, data } = await world.named('migrate', args);
  expect(data).toMatchObject({
    complete: false,
    landed: ['a', HOSTILE],
    unchanged: [{ file: 'fine', reason: 'That is a comment.' }],
    left: [
      { file: 'breaks', reason: expect.stringContaining('check fails') },
      { file: 'down', reason: expect.stringContaining('Not today') },
    ],
  });
  expect([world.read('a'), world.read('breaks'), world.git('status', '--porcelain')]).toEqual(['new\n', 'old\n', '']);
  expect(world.git('ls-files')).not.toMatch(/^pwned/m);

  isDown = false;
  expect((await world.resume(id, { retry: true })).data).toMatchObject({
    landed: ['a', 'down', HOSTILE],
    left: [{ file: 'breaks' }],
  });
  expect(world.git('log', '-1', '--format=%s')).toBe('down: Say new');
});

test('without a pattern, migrate has an agent find the files, and takes only those that git tracks', async () => {
  let found = REFUSAL;
  const world = await createShippedWorld({ 'List every file': () => found, 'Do this in one file': rewrite });
  const args = { task: 'Say new', verify: 'true', branch: 'port' };
  expect((await world.named('migrate', args)).error).toMatch(/The search failed.*Not today/);
  found = { files: ['./notes.txt', 'notes.txt', '../outside', HOSTILE] };
  expect((await world.named('migrate', args)).data).toMatchObject({
    complete: false,
    landed: ['notes.txt'],
    left: [{ file: '../outside' }, { file: HOSTILE }],
  });
  expect([world.git('show', 'port:notes.txt'), world.git('status', '--porcelain')]).toEqual(['new', '']);
});

test('wrong args, and a migration that could not land, are refused before a model is asked', async () => {
  const world = await createShippedWorld({});
  world.commit({ a: 'one\n', dirty: 'x\n' });
  world.write('dirty', 'mine\n');
  const migration = { task: 'Go', verify: 'true', grep: 'one' };
  for (const [name, args, error] of [
    ['review', { bsae: 'main' }, /no arg "bsae".*--args/],
    ['review', { base: '--output=pwned' }, /"base" must name/],
    ['review', ['main'], /must be an object/],
    ['best-of', undefined, /Say in "task".*--args/],
    ['best-of', { task: 'Go', n: 100 }, /"n" must be/],
    ['best-of', { task: 'Go', check: 'npm test' }, /no arg "check"/],
    ['migrate', 'Go', /Give in "verify".*--args/],
    ['migrate', { ...migration, paths: [1] }, /"paths" must be/],
    ['migrate', { ...migration, verifyEach: 'cat {{item}}' }, /"\$file"/],
    ['migrate', { ...migration, grep: 'absent' }, /No file .* matches/],
    ['migrate', { ...migration, grep: '(' }, /Cannot list the files/],
    ['migrate', { ...migration, limit: 1 }, /2 files match.*"limit"/],
    ['migrate', { ...migration, grep: 'mine' }, /Commit or stash.*\ndirty/],
    ['migrate', { ...migration, verify: 'echo why; false' }, /fails before any change.*\nwhy/],
  ])
    expect((await world.named(name, args)).error).toMatch(error);
  expect(world.asked()).toEqual([]);
});

test.each([
  ['review', {}, 'Check'],
  ['best-of', { task: 'Go' }, 'Judge'],
  ['migrate', { task: 'Go', verify: 'npm test' }, 'Land'],
])('a dry run of %s reaches its last phase', async (name, args, last) => {
  const world = await createShippedWorld({});
  const run = await world.json('workflow', 'run', name, '--dry-run', '--args', JSON.stringify(args));
  expect([run.errors, run.steps.at(-1).phase]).toEqual([[], last]);
});
