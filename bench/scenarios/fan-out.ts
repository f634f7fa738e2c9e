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

/** CPU time and memory are of all its processes, from its start to its end. */
const runSwarm = (product: Product, replyMs: number, weigh: boolean) =>
  onStage(scriptFor(product, replyMs), async (stage) => {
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
    };
  });

export const swarm: Scenario = async (products) => {
  // Weighing memory takes CPU, so it has a run of its own.
  const row = await compare(
    products.filter((product) => product.fanOut !== undefined),
    async (product) => ({
      ...(await runSwarm(product, 0, false)),
      peak: (await runSwarm(product, 0, true)).peak,
    }),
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
      (of) => of(KIMI) / 4,
    ),
    row(
      'The same: peak PSS',
      'MiB',
      ({ peak }) => peak,
      (of) => of(KIMI),
    ),
  ];
};

export const wide: Scenario = async () => {
  const config = '[limits]\nmax_agents = 128';
  const row = await compare(
    [agentd('agentd', [], config), agentd('threads', ['--isolation', 'thread'], config)],
    async (product) => median(await repeat(3, async () => (await runSwarm(product, 500, false)).seconds)),
  );
  return [
    row(
      'The same at 500 ms a request, `max_agents = 128`',
      's',
      (seconds) => seconds,
      () => 7.5,
    ),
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
    own(`The same at 4 s a request, 16 admitted (ideal ${ideal} s)`, seconds, 's', ideal * 1.15),
    own('The same: refusals', refusals, '', 40),
  ];
};
