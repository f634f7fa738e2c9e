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

const reading = (word: string) => `echo ${word}`;
/** Only this kind gets checkpoints, and a sandbox of its own each time. */
const writing = (word: string) => `echo ${word}; echo ${word} > out.txt`;

function gapsFor(product: Product, commandWith: typeof reading, replyMs: number): Promise<number[]> {
  const script: Script = async ({ step }) => {
    if (replyMs) await sleep(replyMs);
    return step < STEPS ? [product.bash(commandWith(`$((${step} + 1000))`))] : ANSWER;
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
  async function rowsFor(title: string, commandWith: typeof reading) {
    const row = await compare(products, async (product) => ({
      instant: await gapsFor(product, commandWith, 0),
      thinking: await gapsFor(product, commandWith, THINKING_MS),
    }));
    return [
      row(
        title,
        'ms',
        ({ instant }) => median(instant.slice(-WINDOW)),
        () => TARGET * floor,
      ),
      row(`The same, if the model takes ${THINKING_MS} ms`, 'ms', ({ thinking }) => median(thinking.slice(-WINDOW))),
      row("The same, for a run's first command", 'ms', ({ thinking }) => thinking[0] ?? NaN),
    ];
  }
  return [
    own('Bare bubblewrap and bash', floor, 'ms'),
    ...(await rowsFor('One step with `echo`', reading)),
    ...(await rowsFor('One step with a command that writes a file', writing)),
  ];
};
