// For `agentd doctor`, which has no daemon to ask.
import { once } from 'node:events';
import { daemonStatus } from '../../shared/client/connect.ts';
import { unlessAborted } from '../../shared/domain/async.ts';
import { errnoOf, messageOf } from '../../shared/domain/errors.ts';
import type { Runner } from '../../shared/protocol/api.ts';
import type { ClusterSettings } from '../config/cluster.ts';
import { listenForRunners } from './listener.ts';
import { connectRedis, listRunners, queueNameOf, redisAt, unreachable } from './queue.ts';

const ANSWER_WITHIN_MS = 3000;

/** Resolves to a summary, or throws what would keep a remote agent from starting. */
export async function checkCluster(settings: ClusterSettings, home: string): Promise<string> {
  await tryListening(settings, home);
  const runners = await askForRunners(settings);
  const answers = `${redisAt(settings.redis)} answers`;
  if (runners.length === 0) throw new Error(`${answers}, but has no runner. "agentd runner --redis URL" starts one.`);
  const ready = runners.filter(({ state }) => state === 'ready').length;
  const notReady = runners.flatMap(({ name, state }) => (state === 'ready' ? [] : `${name}: ${state}`));
  const detail = [`${answers}; runners ready: ${ready} of ${runners.length}`, ...notReady].join('\n');
  if (ready === 0) throw new Error(detail);
  return detail;
}

async function tryListening(settings: ClusterSettings, home: string): Promise<void> {
  try {
    (await listenForRunners(settings, () => undefined)).close();
  } catch (error) {
    const mayBeTheDaemon = errnoOf((error as Error).cause) === 'EADDRINUSE' && (await daemonStatus(home));
    if (!mayBeTheDaemon) throw error;
  }
}

async function askForRunners({ redis: url, token }: ClusterSettings): Promise<Runner[]> {
  const redis = connectRedis(url).on('error', () => {});
  const timeout = AbortSignal.timeout(ANSWER_WITHIN_MS);
  try {
    const asking = once(redis, 'ready').then(() => listRunners(redis, queueNameOf(token)));
    return await unlessAborted(asking, timeout);
  } catch (error) {
    throw new Error(unreachable(url, timeout.aborted ? 'no answer' : messageOf(error)));
  } finally {
    redis.disconnect();
  }
}
