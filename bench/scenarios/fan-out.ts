// 128 subagents of 5 steps each, from one reply.
import { setTimeout as sleep } from 'node:timers/promises';
import { agentd, withDaemon } from '../products/agentd.ts';
import { KIMI, OPENCODE } from '../products/peers.ts';
import type { Product } from '../products/product.ts';
import { cpuSeconds, descendants, median, peakOf, pss, repeat, sum, upTo } from '../support/meters.ts';
import { ANSWER, type Model, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { onStage } from '../support/stage.ts';
import { check, compare, type Scenario } from './compare.ts';

export const MEMBERS = upTo(128).map((index) => `member${index}`);
const STEPS = 5;

const scriptFor =
  (product: Product, replyMs = 0): Script =>
  async ({ name, step }) => {
    if (name === 'root') return (step === 0 && product.fanOut?.(MEMBERS)) || ANSWER;
    if (name === 'warm-up') return ANSWER;
    if (replyMs) await sleep(replyMs);
    return step < STEPS - 1 ? [product.read(`${step}.txt`)] : ANSWER;
  };

/** From the parent's reply to its next request. */
function secondsOf(model: Model, product: string): number {
  const [before, after] = model.from('root');
  const isDone = (name: string) =>
    model.from(name).some(({ step, last }) => step === STEPS - 1 && last.includes('File 3 holds'));
  check(MEMBERS.every(isDone), product, 'finish every member');
  return ((after?.at ?? NaN) - (before?.repliedAt ?? NaN)) / 1000;
}

/** The most members that were between their first request and their last reply. */
function mostLive({ from }: Model): number {
  const spans = MEMBERS.map(from).map(
    (requests) => [requests[0]?.at ?? NaN, requests.at(-1)?.repliedAt ?? NaN] as const,
  );
  return Math.max(...spans.map(([at]) => spans.filter(([first, last]) => first <= at && at <= last).length));
}

/** CPU time and memory are of all its processes, from its start to its end. */
const runSwarm = (product: Product, replyMs: number, weigh: boolean) =>
  onStage(scriptFor(product, replyMs), async (stage) => {
    // The first run sets up the home.
    await product.session(stage, (run) => run('<<warm-up>>'));
    const others = new Set(descendants(process.pid));
    const memory = () =>
      weigh
        ? sum(
            descendants(process.pid)
              .filter((pid) => !others.has(pid))
              .map(pss),
          )
        : NaN;
    const cpuBefore = cpuSeconds(process.pid, 'children');
    const peak = await peakOf(
      memory,
      product.session(stage, (run) => run('<<root>>')),
    );
    return {
      seconds: secondsOf(stage.model, product.name),
      cpu: cpuSeconds(process.pid, 'children') - cpuBefore,
      peak,
      live: mostLive(stage.model),
    };
  });

/** Medians of three runs, or one if that is long. Weighing memory takes CPU, so it has a run of its own. */
async function measureSwarm(product: Product, replyMs: number) {
  const first = await runSwarm(product, replyMs, false);
  const runs = [first, ...(await repeat(first.seconds < 15 ? 2 : 0, () => runSwarm(product, replyMs, false)))];
  const { peak, live } = await runSwarm(product, replyMs, true);
  return { seconds: median(runs.map(({ seconds }) => seconds)), cpu: median(runs.map(({ cpu }) => cpu)), peak, live };
}

export const swarm: Scenario = async (products) => {
  const row = await compare(
    products.filter((product) => product.fanOut !== undefined),
    (product) => measureSwarm(product, 0),
  );
  return [
    row(
      '128 agents of 5 steps, instant model: time',
      's',
      ({ seconds }) => seconds,
      (of) => Math.min(of(KIMI), of(OPENCODE)) / 4,
    ),
    row(
      'The same: CPU',
      's',
      ({ cpu }) => cpu,
      (of) => of(KIMI) / 5,
    ),
    row(
      'The same: peak PSS',
      'MiB',
      ({ peak }) => peak,
      (of) => of(KIMI),
    ),
    row('The same: most agents live at once', '', ({ live }) => live),
  ];
};

export const wide: Scenario = async () => {
  const config = '[limits]\nmax_agents = 128';
  const products = [agentd('agentd', [], config), agentd('threads', ['--isolation', 'thread'], config)];
  const row = await compare(products, (product) => measureSwarm(product, 500));
  return [
    row(
      '128 agents at 500 ms a request, `max_agents = 128`: time',
      's',
      ({ seconds }) => seconds,
      () => 6,
    ),
    row('The same: CPU', 's', ({ cpu }) => cpu),
    row('The same: peak PSS', 'MiB', ({ peak }) => peak),
  ];
};

export const pacing: Scenario = async () => {
  const [admits, replyMs] = [16, 4000];
  const product = agentd();
  const answer = scriptFor(product, replyMs);
  let [serving, refusals] = [0, 0];
  const script: Script = async (request) => {
    if (serving >= admits) return { status: (refusals++, 429) };
    serving++;
    return Promise.resolve(answer(request)).finally(() => serving--);
  };
  const seconds = await onStage(script, async (stage) => {
    await withDaemon(stage, '', ({ cli }) => cli('run', '<<root>>'));
    return secondsOf(stage.model, product.name);
  });
  const ideal = ((MEMBERS.length / admits) * STEPS * replyMs) / 1000;
  return [
    own(`128 agents at 4 s a request, 16 admitted (ideal ${ideal} s)`, seconds, 's', ideal * 1.15),
    own('The same: refusals', refusals, '', 40),
  ];
};
