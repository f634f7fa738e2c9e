// The suite runs in a network namespace of its own, and gives each runner another, joined to it by a cable.
import { randomInt } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { execa, execaSync } from 'execa';
import { onTestFinished } from 'vitest';
import { until } from '../support/world.ts';

/** Where Redis and the daemon listen. */
export const HUB = '10.77.255.1';

const ip = (words: string, prefix: string[] = []) => {
  const [program, ...args] = [...prefix, 'ip', ...words.split(' ')];
  return execaSync(program, args);
};

export function openHub() {
  if (Object.keys(networkInterfaces()).some((name) => name !== 'lo' && !name.startsWith('cable'))) {
    throw new Error(
      'These tests change the network. Run them with `npm run test:cluster`, which gives them their own.',
    );
  }
  ip('link set lo up');
  ip(`address replace ${HUB}/32 dev lo`);
}

/** `enter` goes before a command that is to run there. */
export async function createMachine() {
  const holder = execa('unshare', ['--net', 'cat'], { reject: false });
  onTestFinished(() => void holder.kill());
  await until(() => readlinkSync(`/proc/${holder.pid}/ns/net`) !== readlinkSync('/proc/self/ns/net'));
  const enter = ['nsenter', `--net=/proc/${holder.pid}/ns/net`];
  const [cable, address] = [`cable${holder.pid}`, `10.${randomInt(100, 250)}.${randomInt(250)}.${randomInt(1, 250)}`];
  const mend = () => {
    ip(`link set ${cable} up`);
    ip(`route replace ${address} dev ${cable}`);
  };
  ip(`link add name ${cable} type veth peer name eth0 netns ${holder.pid}`);
  ip(`address add ${address} peer ${HUB} dev eth0`, enter);
  ip('link set eth0 up', enter);
  mend();
  // Packets vanish, and neither end is told.
  return { enter, cut: () => ip(`link set ${cable} down`), mend };
}
