// Redis holds only each runner's status, and tickets: jobs that tell a runner where to connect to the daemon.
import { createHmac } from 'node:crypto';
import { Redis } from 'ioredis';
import * as z from 'zod';
import { VERSION } from '../../shared/node/package.ts';
import type { Runner } from '../../shared/protocol/api.ts';

/** A silent runner is detected in about 12 s. A stalled ticket is never served again: the daemon issues another. */
export const LOCKS = { lockDuration: 8000, lockRenewTime: 2000, stalledInterval: 2000, maxStalledCount: 0 };

export const STATUS_RENEWED_MS = 2000;
const STATUS_PREFIX = 'agentd:runner:';
const RECONNECT_MS = 500;

/** A job's data. The job's id lets one runner connect, once. */
export interface Ticket {
  url: string;
  /** Without it, anyone who can write to Redis could make runners send the token to an address of theirs. */
  signature: string;
}

const digest = (token: string, ...parts: string[]): string =>
  createHmac('sha256', token).update(JSON.stringify(parts)).digest('hex');

export const signatureOf = (token: string, id: string, url: string): string => digest(token, 'ticket', id, url);

/** Depends on the token and the version, so that a runner never takes a job that it cannot do. */
export const queueNameOf = (token: string): string => `agentd-${digest(token, 'queue', VERSION).slice(0, 16)}`;

export const connectRedis = (url: string): Redis =>
  new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => RECONNECT_MS });

/** For messages, so it leaves out the password. */
export const redisAt = (url: string): string => `Redis at ${new URL(url).host}`;

export const unreachable = (url: string, cause: string): string => `${redisAt(url)} cannot be reached (${cause})`;

const status = z.object({
  name: z.string(),
  queue: z.string(),
  version: z.string(),
  concurrency: z.number(),
  agents: z.number(),
  isDraining: z.boolean(),
});
type RunnerStatus = z.infer<typeof status>;

export const publishStatus = (redis: Redis, id: string, shown: RunnerStatus): Promise<unknown> =>
  redis.set(STATUS_PREFIX + id, JSON.stringify(shown), 'PX', LOCKS.lockDuration);

export const withdrawStatus = (redis: Redis, id: string): Promise<unknown> => redis.del(STATUS_PREFIX + id);

export async function listRunners(redis: Redis, ownQueue: string): Promise<Runner[]> {
  const keys = new Set<string>((await redis.scanStream({ match: `${STATUS_PREFIX}*`, count: 1000 }).toArray()).flat());
  const texts = keys.size > 0 ? await redis.mget([...keys]) : [];
  return texts
    .flatMap((text) => status.safeParse(JSON.parse(text ?? 'null')).data ?? [])
    .map(({ queue, isDraining, ...runner }): Runner => {
      if (queue === ownQueue) return { ...runner, state: isDraining ? 'draining' : 'ready' };
      return { ...runner, state: runner.version === VERSION ? 'other token' : 'other version' };
    })
    .toSorted((a, b) => a.name.localeCompare(b.name));
}
