// Each of these checks resolves to a summary, or throws what is wrong.
import { once } from 'node:events';
import { createServer } from 'node:net';
import type { Config } from '../../config/schema.ts';
import { hostAndPort } from '../../config/values.ts';
import { cannotSend, cannotServe, tracesUrl } from '../../features/telemetry/problems.ts';

const TIMEOUT_MS = 3000;

export async function checkSearch(config: Config, env: Record<string, string>): Promise<string> {
  if (!config.search) return 'no search back end';
  const { searchWeb } = await import('../../features/tools/search/search.ts');
  await searchWeb({ config, env }, 'test', 1, new AbortController().signal);
  return `${config.search.backend} answers`;
}

export async function checkMetrics({ telemetry: { prometheus } }: Config): Promise<string> {
  if (!prometheus) return 'off';
  const url = `http://${hostAndPort(prometheus)}/metrics`;
  const server = createServer();
  try {
    await once(server.listen(prometheus), 'listening');
    server.close();
    return `will be served at ${url}`;
  } catch (error) {
    const served = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) })
      .then((response) => response.text())
      .catch(() => '');
    if (served.includes('agentd_running_agents')) return `served at ${url}`;
    throw new Error(cannotServe(prometheus, error));
  }
}

export async function checkTraces({ telemetry: { otlpEndpoint, otlpHeaders } }: Config): Promise<string> {
  if (!otlpEndpoint) return 'off';
  const url = tracesUrl(otlpEndpoint);
  try {
    // An empty body is a valid export of no spans.
    const headers = { ...otlpHeaders, 'content-type': 'application/x-protobuf' };
    const { ok, status } = await fetch(url, {
      method: 'POST',
      headers,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (!ok) throw new Error(`HTTP ${status}`);
    return `${url} answers`;
  } catch (error) {
    // A refused header's value, which may be a key, would be in the message.
    throw new Error(
      cannotSend(url, (error as Error).cause ?? (error instanceof TypeError ? 'a header is not valid' : error)),
    );
  }
}
