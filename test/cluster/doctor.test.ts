import { Redis } from 'ioredis';
import { expect, test } from 'vitest';
import { createClusterWorld, TOKEN } from './cluster-world.ts';

test('doctor names what would hold up a remote agent', async () => {
  const world = await createClusterWorld(() => 'Unused.', { runners: [] });
  async function finding(token = TOKEN) {
    const { stdout } = await world.cliWith({ env: { ...world.env, AGENTD_CLUSTER_TOKEN: token } }, 'doctor', '--json');
    const { status, detail } = JSON.parse(stdout).find(({ name }) => name === 'cluster');
    return `${status}: ${detail}`;
  }
  expect(await finding('')).toMatch(/^warn: Set AGENTD_CLUSTER_TOKEN/);
  expect(await finding()).toMatch(/^warn: .*has no runner/);
  await world.startRunner('one');
  expect(await finding()).toMatch(/^ok: .*ready: 1 of 1/);
  expect(await finding(`not-${TOKEN}`)).toMatch(/^warn: .*\none: other token/);
  await world.stopRedis();
  expect(await finding()).toMatch(/^warn: Redis .*ECONNREFUSED/);
});

test('a missing password is put down to Redis', async () => {
  const world = await createClusterWorld(() => 'Unused.', { runners: [] });
  const redis = new Redis(world.redisUrl);
  await redis.config('SET', 'requirepass', 'walnut').finally(() => redis.disconnect());
  await expect(world.listRunners()).rejects.toThrow(/Redis at .*NOAUTH/);
});
