import { once } from 'node:events';
import { createServer } from 'node:http';
import prometheus from 'prom-client';
import type { Services } from '../../runtime/turn.ts';
import { type Exporter, observe, type Observer } from './observe.ts';
import { cannotServe } from './problems.ts';

const SECONDS = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200];

export async function serveMetrics(services: Services, address: { host: string; port: number }): Promise<Exporter> {
  const registry = new prometheus.Registry();
  const observer = measure(services, [registry]);
  const server = createServer(async (request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') response.writeHead(404).end('The metrics are at /metrics.\n');
    else response.writeHead(200, { 'content-type': registry.contentType }).end(await registry.metrics());
  });
  await once(server.listen(address), 'listening').catch((error) => {
    throw new Error(cannotServe(address, error));
  });
  const stopObserving = observe(services, observer);
  return {
    async stop() {
      stopObserving();
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}

function measure({ turns }: Services, registers: prometheus.Registry[]): Observer {
  const about = (name: string, help: string, labelNames: string[] = []) => ({
    name: `agentd_${name}`,
    help,
    labelNames,
    registers,
  });
  const timed = (name: string, help: string, label: string) => {
    const histogram = new prometheus.Histogram({
      ...about(`${name}_duration_seconds`, help, [label, 'outcome']),
      buckets: SECONDS,
    });
    return (value: string) => {
      const stop = histogram.startTimer({ [label]: value });
      return (failure: string | null) => void stop({ outcome: failure ?? 'ok' });
    };
  };
  const timeTurn = timed('turn', "Agents' turns, from start to end.", 'type');
  const timeRequest = timed('request', 'Model requests, with their retries and waits.', 'model');
  const timeCall = timed('tool_call', 'Tool calls, with any wait for approval.', 'tool');
  const tokens = new prometheus.Counter(
    about('tokens_total', 'Tokens used. Cached ones are part of input.', ['model', 'kind']),
  );
  const cost = new prometheus.Counter(about('cost_total', 'Money spent, where prices are configured.', ['model']));
  const rateLimits = new prometheus.Counter(about('rate_limit_waits_total', 'Waits for a rate limit.', ['model']));
  new prometheus.Gauge({
    ...about('running_agents', 'Agents that run now.', ['activity']),
    collect() {
      this.reset();
      for (const { agent } of turns.values())
        if (agent.record.kind === 'agent') this.inc({ activity: agent.record.activity ?? 'ending' });
    },
  });
  new prometheus.Gauge({
    ...about('resident_memory_bytes', "The daemon's memory, without its workers'."),
    collect() {
      this.set(process.memoryUsage.rss());
    },
  });

  return {
    turn: (_agent, label) => timeTurn(label),
    call: (_agent, tool) => timeCall(tool),
    rateLimited: ({ record: { model } }) => rateLimits.inc({ model }),
    request({ record: { model } }) {
      const ended = timeRequest(model);
      return (failure, spend) => {
        ended(failure);
        for (const [kind, count] of Object.entries(spend?.usage ?? {})) tokens.inc({ model, kind }, count);
        if (spend?.cost) cost.inc({ model }, spend.cost);
      };
    },
  };
}
