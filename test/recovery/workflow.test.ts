// Strikes a workflow up to three times at seeded points, and resumes it until it ends.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { execaSync } from 'execa';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { occurrences, shareDaemon } from '../durability/stage.ts';
import { call } from '../support/model-server.ts';
import { scratchFolder, writeFile } from '../support/scratch.ts';
import { aStrike, checkFiles, hitsWorkers, runAndStrike, seeded, VICTIMS } from './strike.ts';

/** An undisturbed run writes a few more durable events than this, so every first strike falls inside one. */
const EVENTS_IN_A_RUN = 200;

/** Each step leaves its label at the model server, in the file of marks or with the person. No label is part of a key. */
const SCRIPT = `
const must = (value, isGood) => { if (!isGood) throw new Error('A step failed.'); return value };
const all = (values) => must(values, values.every(Boolean));
const mark = (name) => 'echo ' + name + ' >> ' + args.marks;
const work = (label, command, options, name = label) =>
  agent('<<' + name + '>> $ ' + command, { label, details: true, ...options }).then((work) => must(work, work.ok));
const run = (label, command, options, name = label) =>
  sh(mark(name) + '; ' + command, { label, ...options }).then(({ code, stdout }) => must(stdout.trim(), code === 0));

phase('Audit');
const audits = all(await parallel([
  () => work('audit-a', 'echo a').then(({ result }) => result),
  () => work('audit-b', 'echo b').then(({ result }) => result),
  () => run('count', 'echo c'),
]));

phase('Loop');
const loop = [];
for (const round of [1, 2]) {
  await run('set-' + round, 'echo ' + round + ' > ' + args.round);
  const [text, { result }] = all(await parallel([
    () => run('get-' + round, 'cat ' + args.round, {}, 'get-$(cat ' + args.round + ')'),
    () => work('same-' + round, 'cat ' + args.round, {}, 'same'),
  ]));
  loop.push(text + result);
}

phase('Fix');
const [finishers, checks] = [[], {}];
const works = all(await pipeline(
  ['x', 'y'],
  (item) => work('fix-' + item, 'echo ' + audits.join('') + ' | tee ' + item, { isolation: 'worktree' }),
  async (fixed, item) => ((checks[item] = await run('check-' + item, 'cp ' + item + ' copy-' + item + '; cat ' + item, { in: fixed })), fixed),
  (fixed, item) => work('polish-' + item, 'cat copy-' + item + ' | tee more-' + item, { resume: fixed }),
  (polished, item) => (finishers.push(item), polished),
));
// Its prompt depends on the order in which earlier steps ended.
const summary = await work('summary', 'echo done # ' + finishers.join());

phase('Land');
const answer = await ask('Land them?', { label: 'question', options: ['land', 'leave'] });
const merged = await merge(works, { label: 'merge', verify: mark('merge') });
must(merged, merged.ok);
const files = await run('list', 'git ls-files | xargs');
return { audits, loop, checks, polished: works.map(({ result }) => result), summary: summary.result, answer, landed: merged.landed.length, files };`;

const RESULT = {
  audits: ['a', 'b', 'c'],
  loop: ['11', '22'],
  checks: { x: 'abc', y: 'abc' },
  polished: ['abc', 'abc'],
  summary: 'done',
  answer: 'land',
  landed: 2,
  files: 'copy-x copy-y more-x more-y notes.txt x y',
};
const AGENTS = ['audit-a', 'audit-b', 'same-1', 'same-2', 'fix-x', 'fix-y', 'summary'];
const COMMANDS = ['count', 'set-1', 'get-1', 'set-2', 'get-2', 'check-x', 'check-y', 'list'];

const daemon = shareDaemon();

const victims = [...VICTIMS, 'its script', 'its script', 'the run', 'the run'];
const later = aStrike(EVENTS_IN_A_RUN / 4, victims);
const plans = seeded(
  10,
  fc.record({ first: aStrike(EVENTS_IN_A_RUN, victims), more: fc.array(later, { maxLength: 2 }) }),
)
  .map(({ round, first, more }) => ({ round, strikes: [first, ...more] }))
  .map((plan) => ({ ...plan, title: plan.strikes.map(({ victim, atEvent }) => `${victim} at ${atEvent}`).join(', ') }));

test('an undisturbed run takes each step once', async () => {
  const flow = await createFlow();
  const ended = await flow.stage.wait(await flow.start({ mode: 'yolo' }));
  const journals = await Promise.all((await nodesOf(ended)).map(({ id }) => daemon.events(id)));
  expect(journals.flat().length).toBeGreaterThan(EVENTS_IN_A_RUN);
  await flow.checkEnd(ended);
  expect(flow.stage.model.requests).toHaveLength((AGENTS.length + 2) * 2);
});

test.for(plans.map((plan) => [plan.round, plan.title, plan.strikes]))('round %i: %s', async ([, , strikes]) => {
  const flow = await createFlow();
  let begin = flow.start;
  // An agent keeps its host at a resume, and a thread cannot be killed alone.
  const inThreads = strikes[0].inThreads && !strikes.some(hitsWorkers);
  for (const strike of strikes) {
    const { root, acknowledged } = await runAndStrike(daemon, { ...strike, inThreads }, flow.stage, begin);
    await flow.checkStop(await flow.stage.wait(root), acknowledged);
    // A step whose worker dies has failed, and the script throws. Nothing else may fail one.
    begin = (options) => flow.resume(root, options, hitsWorkers(strike));
  }
  await flow.checkEnd(await flow.stage.wait(await begin({})));
});

async function nodesOf(root) {
  const { records } = await daemon.ask('list', { all: true });
  return records.filter(({ sessionId }) => sessionId === root.id);
}

async function createFlow() {
  const folder = scratchFolder();
  const args = { marks: join(folder, 'marks'), round: join(folder, 'round') };
  for (const path of Object.values(args)) writeFile(path, '');
  const stage = await daemon.stage((request) => reply(request, args));
  const { caller, cwd, model } = stage;
  const sh = (script) => execaSync('sh', ['-ec', script], { cwd, env: caller.env, extendEnv: false }).stdout;
  sh('git init -qb main; git config user.name Test; git config user.email test@example.invalid');
  sh('git add -A; git commit -qm Start');
  const answered = playPerson();

  const marks = () => readFileSync(args.marks, 'utf8').split('\n');
  const times = (label, list) => list.filter((each) => each === label).length;
  const paidFor = (label) => times(label, [...marks(), ...model.requests.map((each) => each.label), ...answered]);
  /** By label, what each finished step had cost when it was first seen to be finished. */
  const finished = new Map();

  return {
    stage,
    start: (options) => daemon.ask('workflow', { caller, script: { text: SCRIPT }, args, options, watch: true }),
    resume: ({ id }, options, retry) => daemon.ask('resume', { caller, id, options, retry, watch: true }),

    async checkStop(root, acknowledged) {
      expect((await daemon.ask('list')).records).toEqual([]);
      const nodes = await nodesOf(root);
      for (const node of nodes) await checkFiles(node, acknowledged);
      const steps = (await daemon.events(root.id)).filter(({ type }) => type === 'step.ended');
      // A node may have ended too late for its step to say so.
      for (const { status, label, description } of [...steps, ...nodes])
        if (status === 'completed' && !finished.has(label ?? description))
          finished.set(label ?? description, paidFor(label ?? description));
    },

    async checkEnd(root) {
      const failures = (await daemon.events(root.id)).filter(({ error, isError }) => error || isError);
      expect([root.error, root.data], JSON.stringify(failures, null, 2)).toEqual([null, RESULT]);
      expect(sh('git status --porcelain; git log --format= --name-only | xargs')).toBe(
        'copy-y more-y y copy-x more-x x notes.txt',
      );
      expect(new Map([...finished.keys()].map((label) => [label, paidFor(label)]))).toEqual(finished);
      const counts = root.workflow.phases.map(({ completed, failed, running }) => [completed, failed + running]);
      expect(counts).toEqual([3, 6, 7, 3].map((completed) => [completed, 0]));

      // A command runs once, and once more for each time that the person said so.
      for (const label of COMMANDS) {
        expect(times(label, marks()), label).toBeGreaterThan(0);
        expect(times(label, marks()), label).toBeLessThanOrEqual(1 + times(`again ${label}`, answered));
      }

      // No agent starts over: each request holds all of the one before, and no prompt twice.
      const agents = (await nodesOf(root)).filter(({ kind }) => kind === 'agent');
      expect(agents.map(({ description }) => description).toSorted()).toEqual(AGENTS.toSorted());
      for (const name of AGENTS) {
        const requests = model.requests.filter(({ label }) => label.replace('polish', 'fix') === name);
        const texts = requests.map(({ text, system }) => text.slice(system.length));
        texts.slice(1).forEach((text, place) => expect(text.slice(0, texts[place].length)).toBe(texts[place]));
        expect(occurrences(texts.at(-1), '>> $ ')).toBe(name.startsWith('fix') ? 2 : 1);
      }
      await daemon.ask('remove', { ids: [root.id], force: true });
    },
  };
}

/** An agent runs the command of its latest prompt until that gives a result, and answers with it. */
function reply(request, { round }) {
  const { messages } = request;
  const place = messages.findLastIndex(({ role, content }) => role === 'user' && content.includes('>> $ '));
  const [, name, command] = /<<(.+)>> \$ (.*)/.exec(messages[place].content);
  request.label = name === 'same' ? `same-${readFileSync(round, 'utf8').trim()}` : name;
  const result = messages.slice(place).findLast(({ role }) => role === 'tool')?.content;
  return result && !result.includes('was interrupted') ? result.trim() : call('Bash', { command });
}

/** Answers every question, and lists them. */
function playPerson() {
  const answered = [];
  let isOver = false;
  onTestFinished(() => void (isOver = true));
  async function answerAll() {
    for (const { id, summary } of (await daemon.ask('approvals')).requests) {
      const cut = /^Cut short: (.*)/.exec(summary)?.[1];
      answered.push(cut ? `again ${cut}` : summary);
      await daemon.ask('decide', { id, decision: { verdict: 'answered', answers: [cut ? 'again' : 'land'] } });
    }
  }
  // The daemon may be dead just now.
  void (async () => {
    while (!isOver)
      await answerAll()
        .catch(() => {})
        .then(() => pause(20));
  })();
  return answered;
}
