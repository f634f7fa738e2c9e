import { AgentdError } from '../../shared/domain/errors.ts';
import type { Config } from './schema.ts';

const SHORTEST_TOKEN = 16;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/;

export type ClusterSettings = NonNullable<Config['cluster']> & { token: string };

/** Throws unless they are complete and safe to listen with. */
export function clusterSettingsOf({ cluster, file }: Config, env: NodeJS.ProcessEnv): ClusterSettings {
  if (!cluster) {
    throw new AgentdError('config', `Runners need a [cluster] table with redis and listen. Add one to ${file}.`);
  }
  const redis = new URL(cluster.redis);
  const { advertise = cluster.listen } = cluster;
  const exposed =
    (!cluster.tlsCert && !LOOPBACK.test(cluster.listen.host) && 'listen is off loopback: set tls_cert and tls_key') ||
    (!cluster.tlsCert && !LOOPBACK.test(advertise.host) && 'advertise is off loopback: set tls_cert and tls_key') ||
    (redis.protocol === 'redis:' && !LOOPBACK.test(redis.hostname) && 'redis is off loopback: use rediss://');
  if (exposed && !cluster.allowPlaintext) {
    throw new AgentdError(
      'config',
      `In ${file}, cluster.${exposed}, or on a network that you trust set allow_plaintext = true.`,
    );
  }
  return { ...cluster, token: clusterTokenOf(env) };
}

export function clusterTokenOf(env: NodeJS.ProcessEnv): string {
  const token = env.AGENTD_CLUSTER_TOKEN?.trim() ?? '';
  if (token.length >= SHORTEST_TOKEN) return token;
  throw new AgentdError(
    'config',
    `Set AGENTD_CLUSTER_TOKEN to one secret of ${SHORTEST_TOKEN} characters or more, for clients and runners alike. \`openssl rand -hex 32\` makes one.`,
  );
}
