// What one agent waits for.
import { setTimeout as sleep } from 'node:timers/promises';
import { commandOn } from '../products/agentd.ts';
import { KIMI, OPENCODE, PI } from '../products/peers.ts';
import { PARENT } from '../products/product.ts';
import { median, repeat, upTo } from '../support/meters.ts';
import { ANSWER, type Model, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { FILES, onStage } from '../support/stage.ts';
import { check, compare, gapsIn, type Scenario } from './compare.ts';

const CHILDREN = 15;
const LAUNCHES = 7;
/** A model's time to reply, in which a product may prepare. */
const THINKING_MS = 150;
const WINDOW = 40;

export const dispatch: Scenario = async (products) => {
  const row = await compare(products, (product) => {
    const script: Script = ({ name, step }) =>
      sleep(THINKING_MS, name === 'root' && step < CHILDREN ? [product.delegate(`<<child${step}>>`)] : ANSWER);
    return onStage(script, async (stage) => {
      await product.session(stage, (run) => run(PARENT));
      const root = stage.model.from('root');
      const children = upTo(CHILDREN).flatMap((step) => stage.model.from(`child${step}`));
      check(children.length === CHILDREN, product.name, 'start every child');
      return {
        down: median(children.map(({ at }, step) => at - (root[step]?.repliedAt ?? NaN))),
        first: (children[0]?.at ?? NaN) - (root[0]?.repliedAt ?? NaN),
        up: median(children.map(({ repliedAt }, step) => (root[step + 1]?.at ?? NaN) - repliedAt)),
        root: (root[0]?.promptBytes ?? NaN) / 1000,
        child: (children[0]?.promptBytes ?? NaN) / 1000,
      };
    });
  });
  return [
    row(
      "Parent's reply to child's first request",
      'ms',
      ({ down }) => down,
      (of) => of(KIMI) / 8,
    ),
    row('The same, for the first child', 'ms', ({ first }) => first),
    row("Child's reply to parent's next request", 'ms', ({ up }) => up),
    row(
      'System prompt and tools, root',
      'kB',
      ({ root }) => root,
      () => 16,
    ),
    row(
      'System prompt and tools, child',
      'kB',
      ({ child }) => child,
      () => 8,
    ),
  ];
};

/** More children at once than there are warm workers, so that most wait for a new process. */
export const burst: Scenario = async (products) => {
  const names = upTo(8).map((index) => `child${index}`);
  const row = await compare(
    products.filter(({ name }) => name !== PI),
    (product) => {
      const script: Script = ({ name, step }) =>
        name === 'root'
          ? sleep(THINKING_MS, step ? ANSWER : names.map((child) => product.delegate(`<<${child}>>`)))
          : sleep(3000, ANSWER);
      return onStage(script, async (stage) => {
        await product.session(stage, (run) => run(PARENT));
        const { from } = stage.model;
        return Math.max(...names.map((name) => from(name)[0]?.at ?? NaN)) - (from('root')[0]?.repliedAt ?? NaN);
      });
    },
  );
  return [
    row(
      'The same, until the last of 8 children of one reply',
      'ms',
      (ms) => ms,
      (of) => of(OPENCODE),
    ),
  ];
};

export const step: Scenario = async (products) => {
  const row = await compare(products, (product) =>
    onStage(
      ({ step }) => (step < FILES ? [product.read(`${step}.txt`)] : ANSWER),
      async (stage) => {
        await product.session(stage, (run) => run('<<root>>'));
        const { requests } = stage.model;
        check(
          requests.length === FILES + 1 && !!requests.at(-1)?.last.includes(`File ${FILES - 1} holds`),
          product.name,
          'read every file',
        );
        return gapsIn(requests);
      },
    ),
  );
  const target = (of: (product: string) => number) => Math.min(of(PI), of(KIMI) / 4);
  return [
    row('One `Read` step, early in 200', 'ms', (gaps) => median(gaps.slice(0, WINDOW)), target),
    row('One `Read` step, late in 200', 'ms', (gaps) => median(gaps.slice(-WINDOW)), target),
  ];
};

export const launch: Scenario = async (products) => {
  const row = await compare(products, (product) =>
    onStage(
      () => ANSWER,
      (stage) => product.session(stage, (run) => timeLaunches(stage.model, run)),
    ),
  );
  const cold = await onStage(
    () => ANSWER,
    (stage) => {
      const cli = commandOn(stage);
      return timeLaunches(stage.model, (prompt) => cli('run', prompt).finally(() => cli('stop')));
    },
  );
  const warm = row(
    'Launch to first request, daemon up',
    'ms',
    (ms) => ms,
    (of) => of(KIMI) / 15,
  );
  return [warm, own('Launch to first request, daemon down', cold, 'ms', (warm.values[KIMI] ?? NaN) / 4)];
};

/** The first launch is left out, since it sets up the home. */
async function timeLaunches(model: Model, run: (prompt: string) => Promise<unknown>): Promise<number> {
  const times = await repeat(LAUNCHES + 1, async (round) => {
    const start = performance.now();
    await run(`<<launch${round}>>`);
    return (model.from(`launch${round}`)[0]?.at ?? NaN) - start;
  });
  return median(times.slice(1));
}
