// A step that runs a command. Only agentd puts that in a sandbox.
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Product } from '../products/product.ts';
import { median, repeat, timed } from '../support/meters.ts';
import { ANSWER, type Script } from '../support/model.ts';
import { own } from '../support/report.ts';
import { onStage } from '../support/stage.ts';
import { check, compare, gapsIn, type Scenario } from './compare.ts';

const STEPS = 60;
const WINDOW = 40;
const THINKING_MS = 150;
const TARGET = 1.7;
/** With a socket for its stdin, as Node gives it, bash would otherwise run the user's `.bashrc`. */
const BARE = '--ro-bind / / --dev /dev --unshare-pid --proc /proc bash --norc -c echo'.split(' ');

function gapsFor(product: Product, replyMs: number): Promise<number[]> {
  const script: Script = async ({ step }) => {
    if (replyMs) await sleep(replyMs);
    return step < STEPS ? [product.bash(`echo $((${step} + 1000))`)] : ANSWER;
  };
  return onStage(script, async (stage) => {
    await product.session(stage, (run) => run('<<root>>'));
    const { requests } = stage.model;
    check(!!requests[STEPS]?.last.includes(String(STEPS + 999)), product.name, 'run every command');
    return gapsIn(requests);
  });
}

export const command: Scenario = async (products) => {
  const bare = async () => check(spawnSync('bwrap', BARE).status === 0, 'bubblewrap', 'run. Put it on the PATH');
  const floor = median(await repeat(WINDOW, () => timed(bare)));
  const row = await compare(products, async (product) => ({
    instant: await gapsFor(product, 0),
    thinking: await gapsFor(product, THINKING_MS),
  }));
  return [
    own('Bare bubblewrap and bash', floor, 'ms'),
    row(
      'One step with `echo`',
      'ms',
      ({ instant }) => median(instant.slice(-WINDOW)),
      () => TARGET * floor,
    ),
    row(`The same, if the model takes ${THINKING_MS} ms`, 'ms', ({ thinking }) => median(thinking.slice(-WINDOW))),
    row("The same, for a run's first command", 'ms', ({ thinking }) => thinking[0] ?? NaN),
  ];
};
